"""Reading files of output: bytes, then a `Sheet` of raw cells, then columns of numbers."""
