"""What an estimate is of, and how a user says which one is meant."""
