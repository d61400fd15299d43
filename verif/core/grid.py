"""Choosing combinations of arguments where the full product would be too large."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import Any

from verif.core.data import Stream

Row = dict[str, Any]


def full_grid(**choices: Sequence[Any]) -> Iterator[Row]:
    return (dict(zip(choices, values, strict=True)) for values in product(*choices.values()))


def pairwise(
    choices: Mapping[str, Sequence[Any]], allowed: Callable[[Row], bool] = lambda row: True
) -> list[Row]:
    """A few allowed rows that hold every pair of values that any allowed row holds.

    This walks the full product, so keep that to some thousands. The result is always the same, but
    any edit of the choices gives other rows, and so other ids. To add a value to a released grid,
    call this once more, with that value as its argument's only choice.
    """
    names = list(choices)
    candidates = []
    for picks in product(*(range(len(values)) for values in choices.values())):
        row = {name: choices[name][pick] for name, pick in zip(names, picks, strict=True)}
        if allowed(row):
            candidates.append((row, frozenset(combinations(enumerate(picks), 2))))
    # Shuffled, so that ties do not all go to each argument's first value.
    candidates = [candidates[i] for i in Stream(0, "pairwise").permutation(len(candidates))]

    rows: list[Row] = []
    covered: set[Any] = set()
    pairs_per_row = len(names) * (len(names) - 1) // 2
    for wanted in range(pairs_per_row, 0, -1):
        candidates = [(row, pairs - covered) for row, pairs in candidates if pairs - covered]
        for row, pairs in candidates:
            if len(pairs) >= wanted and len(pairs - covered) >= wanted:
                rows.append(row)
                covered |= pairs
    return rows
