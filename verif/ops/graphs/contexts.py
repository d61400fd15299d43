"""Every operator in the surroundings that a model of it alone never has."""

from collections.abc import Iterator

from verif.core.call import Call


def context_calls() -> Iterator[Call]:
    yield from ()
