"""The kinds of result, their tables, and the names of their estimates."""
