"""Conformance vectors for ML operators, and a judge of the devices that run them."""

__version__ = "0.5.0"
