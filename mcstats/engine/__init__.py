"""The one loop, which runs blocks of draws until a rule says stop."""
