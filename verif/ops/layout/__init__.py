"""Joining, reshaping, reordering and repeating tensors (see docs/operators/layout.md)."""
