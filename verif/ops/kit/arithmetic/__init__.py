"""What operators that compute share: their steps, bounds, fixed point and faults."""
