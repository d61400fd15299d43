"""Split, step by step: find the axis, find each part's length and start, and copy."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.ops.kit.shapes import counted_forward

INFERRED = -1
"""The size that stands for whatever the other sizes leave."""


def resolve_axis(axis: int | None, rank: int) -> int:
    if axis is None:
        return 0
    return counted_forward(axis, rank)


def lengths_by_count(length: int, count: int) -> list[int]:
    """Equal parts, rounded up, with the shortfall taken from the last."""
    chunk = -(-length // count)
    return [chunk] * (count - 1) + [length - chunk * (count - 1)]


def lengths_by_sizes(length: int, sizes: Sequence[int]) -> list[int]:
    rest = length - sum(size for size in sizes if size != INFERRED)
    return [rest if size == INFERRED else size for size in sizes]


def lengths_by_indices(length: int, indices: Sequence[int]) -> list[int]:
    """Each index is where a new part starts."""
    return [end - start for start, end in pairwise((0, *indices, length))]


def part_lengths(length: int, attributes: Mapping[str, Any]) -> list[int]:
    if "sizes" in attributes:
        return lengths_by_sizes(length, attributes["sizes"])
    if "indices" in attributes:
        return lengths_by_indices(length, attributes["indices"])
    return lengths_by_count(length, attributes["count"])


def part_starts(lengths: Sequence[int]) -> list[int]:
    return list(accumulate(lengths[:-1], initial=0))


def take_parts(data: Array, axis: int, lengths: Sequence[int]) -> Arrays:
    return [
        data[(*[slice(None)] * axis, slice(start, start + length))].copy()
        for start, length in zip(part_starts(lengths), lengths, strict=True)
    ]


def axis_of(case: Case) -> int:
    return resolve_axis(case.attributes.get("axis"), len(case.operands[0].shape))


def lengths_of(case: Case) -> list[int]:
    return part_lengths(case.operands[0].shape[axis_of(case)], case.attributes)


def is_uneven(case: Case) -> bool:
    if case.expects_refusal or "count" not in case.attributes:
        return False
    return len(set(lengths_of(case))) > 1


def parts(case: Case, operands: Arrays) -> Arrays:
    return take_parts(operands[0], axis_of(case), lengths_of(case))


def primary_answer(case: Case, operands: Arrays) -> list[Expected]:
    return [Expected(part) for part in parts(case, operands)]
