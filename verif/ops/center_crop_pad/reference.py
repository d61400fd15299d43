"""CenterCropPad, step by step: find the output's shape, centre the overlap, and copy it."""

from collections.abc import Callable, Sequence
from operator import lt
from typing import NamedTuple

import numpy as np

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.tensor import Shape
from verif.ops.kit.shapes import counted_forward

Offset = Callable[[int, int], int]
"""A position on an axis, from its length and its target."""


class Overlap(NamedTuple):
    """On one axis, `kept` elements move from position `source` to position `destination`."""

    source: int
    destination: int
    kept: int


def resolve_axes(axes: Sequence[int] | None, rank: int) -> list[int]:
    if axes is None:
        return list(range(rank))
    return [counted_forward(axis, rank) for axis in axes]


def output_shape(shape: Shape, axes: Sequence[int], targets: Sequence[int]) -> Shape:
    lengths = dict(zip(axes, targets, strict=True))
    return tuple(lengths.get(axis, length) for axis, length in enumerate(shape))


def crop_start(length: int, target: int) -> int:
    """An odd element is removed at the end."""
    return max(length - target, 0) // 2


def pad_before(length: int, target: int) -> int:
    """An odd element is added at the end."""
    return max(target - length, 0) // 2


def overlaps(
    shape: Shape, targets: Shape, crop: Offset = crop_start, pad: Offset = pad_before
) -> list[Overlap]:
    return [
        Overlap(crop(length, target), pad(length, target), min(length, target))
        for length, target in zip(shape, targets, strict=True)
    ]


def place(data: Array, spans: Sequence[Overlap], shape: Shape, fill: int) -> Array:
    result = np.full(shape, fill, data.dtype)
    source = tuple(slice(span.source, span.source + span.kept) for span in spans)
    destination = tuple(slice(span.destination, span.destination + span.kept) for span in spans)
    result[destination] = data[source]
    return result


def crops(case: Case) -> bool:
    return any(map(lt, case.outputs[0].shape, case.operands[0].shape))


def pads(case: Case) -> bool:
    return any(map(lt, case.operands[0].shape, case.outputs[0].shape))


def centred(case: Case, operands: Arrays) -> Arrays:
    data = operands[0]
    axes = resolve_axes(case.attributes.get("axes"), data.ndim)
    shape = output_shape(data.shape, axes, case.attributes["shape"])
    fill = case.operands[0].stored_zero
    return [place(data, overlaps(data.shape, shape), shape, fill)]


def primary_answer(case: Case, operands: Arrays) -> list[Expected]:
    return [Expected(centred(case, operands)[0])]
