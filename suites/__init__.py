"""The properties, as pytest tests; stored fixtures and known failures."""
