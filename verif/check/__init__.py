"""Judging a device's outputs against a case's answers."""
