"""Convolutions and matrix products (see docs/operators/dot_products.md)."""
