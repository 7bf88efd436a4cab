"""The hook `compile_torch(module, inputs)`."""
