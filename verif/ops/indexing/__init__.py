"""Slicing, padding, gathering and scattering (see docs/operators/indexing.md)."""
