"""Between number types and scales (see docs/operators/conversions.md)."""
