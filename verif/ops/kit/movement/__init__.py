"""The kit for operators that only move data: a `Movement` row, and `operator_of` it."""
