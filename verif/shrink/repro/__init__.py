"""Writing `repro.py`, which shows a failure without opverif."""
