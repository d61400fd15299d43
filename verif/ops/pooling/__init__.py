"""Average and maximum pooling (see docs/operators/pooling.md)."""
