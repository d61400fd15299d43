"""Operators that work along axes (see docs/operators/reductions.md)."""
