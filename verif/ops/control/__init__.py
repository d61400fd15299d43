"""Operators that hold subgraphs, and variables."""
