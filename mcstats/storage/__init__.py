"""The stored formats, their migrations, and checkpoints."""
