"""What is estimated, whatever the design."""
