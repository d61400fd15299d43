"""Cases from the layers of a user's model (see docs/your-model.md)."""
