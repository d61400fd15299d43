"""Cases from the calls that users state in a cases file (see docs/your-own-cases.md)."""
