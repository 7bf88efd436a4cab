"""The case as plain data, its traits and its file format."""
