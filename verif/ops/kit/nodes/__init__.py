"""Nodes and case helpers that several operators share."""
