"""Translations of a case into the forms that several implementations read."""
