"""Operators on boxes and sampling grids, as detectors and spatial transformers use them."""
