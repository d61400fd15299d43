"""The disk format: reading, writing and verifying suites (see docs/suite-format.md)."""
