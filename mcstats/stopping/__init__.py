"""When a run may stop."""
