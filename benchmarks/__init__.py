"""Every figure that the docs claim. See benchmarks/README.md."""
