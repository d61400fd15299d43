"""The verdicts of a check, in each form that people and CI systems read."""
