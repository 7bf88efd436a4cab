"""The halves of adapters that run in the worker, beside the implementation."""
