"""Oracles for TOSA's shape ops."""

from opconform.oracles.oracle import Oracle

ORACLES: dict[str, Oracle] = {}
