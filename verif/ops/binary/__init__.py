"""Elementwise operators of two or more operands (see docs/operators/binary.md)."""
