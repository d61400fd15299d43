"""Known wrong convolutions and matrix products."""
