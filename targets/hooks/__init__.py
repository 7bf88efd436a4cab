"""Targets that are one function: of a user's module, or of a built-in target. Each hook has a folder."""
