"""From an operator's tables to a witnessed suite on disk."""
