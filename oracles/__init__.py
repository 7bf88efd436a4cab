"""What is right: NumPy semantics, each dialect's validity rules, and limit rules."""
