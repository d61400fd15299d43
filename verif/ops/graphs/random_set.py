"""The random graphs of the default suite."""

from collections.abc import Iterator

from verif.core.call import Call


def fixed_calls() -> Iterator[Call]:
    yield from ()
