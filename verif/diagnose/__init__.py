"""Replaying fault catalogues: what a suite catches, and what explains a device's failures."""
