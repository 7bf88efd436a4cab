"""Hypothesis strategies and boundary sweeps."""
