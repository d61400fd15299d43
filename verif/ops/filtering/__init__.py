"""Operators whose output has a length that depends on the values of their inputs."""
