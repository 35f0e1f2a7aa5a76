"""What follows from data or a summary: intervals, stopping rules, results and tests."""
