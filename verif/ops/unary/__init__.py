"""Elementwise operators of one input (see docs/operators/unary.md)."""
