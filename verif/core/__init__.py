"""The vocabulary that every other layer shares. Needs NumPy and nothing else."""
