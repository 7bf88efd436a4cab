"""Limit rules: what a validator or partitioner must accept and must reject."""
