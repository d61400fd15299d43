"""Python's collector of cycles, in our own processes."""

import gc


def collect_garbage_rarely() -> None:
    """By default it walks the tables and manifests again and again, and they hold no garbage."""
    gc.set_threshold(20_000, 20, 100)
