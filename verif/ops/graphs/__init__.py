"""Graphs: several operators in one model (see docs/graphs.md).

This family finds the others' operators by name, in the registry.
"""
