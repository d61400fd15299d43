"""Reducing a failing case on a live device (see docs/shrink.md)."""
