"""Workers, environments, verdicts, search, shrinking, known failures and results."""
