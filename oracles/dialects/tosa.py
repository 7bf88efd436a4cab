"""TOSA's rules."""

from opconform.oracles.rules import Rule, Stance

STANCES: dict[Rule, Stance] = {}
