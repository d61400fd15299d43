"""Random graphs, composed from the operators' own random calls and inference."""
