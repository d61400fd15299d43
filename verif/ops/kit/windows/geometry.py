"""Where a window's taps fall. Tensors are batch, spatial axes, channels.

A case states its window in the attributes `kernel`, `strides`, `dilations` (optional), `padding`
and, if that is `explicit`, `pads`: before and after for each spatial axis in turn.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.tensor import Shape, shape_name

Attributes = Mapping[str, Any]
Padding = str | tuple[int, ...]
"""`valid`, `same`, `same_lower`, or explicit pads."""
OUTSIDE = -1
"""In a table of taps, one that reads padding."""


class Axis(NamedTuple):
    length: int
    kernel: int
    stride: int
    dilation: int
    before: int
    after: int
    places: int
    """How many times the window is placed."""

    @property
    def span(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    @property
    def overhang(self) -> int:
        """How far the last window reaches past the end; negative if it leaves elements unread."""
        return (self.places - 1) * self.stride + self.span - self.before - self.length

    def positions(self) -> Array:
        """By placement and tap. Those in the padding are below 0, or `length` and above."""
        starts = np.arange(self.places)[:, None] * self.stride - self.before
        return np.asarray(starts + np.arange(self.kernel) * self.dilation)

    def taps(self) -> Array:
        positions = self.positions()
        return np.where((positions >= 0) & (positions < self.length), positions, OUTSIDE)


Window = tuple[Axis, ...]


def window_attributes(
    kernel: Shape, strides: Shape, padding: Padding, dilations: Shape | None = None
) -> dict[str, Any]:
    return {
        "kernel": kernel,
        "strides": strides,
        **({} if dilations is None else {"dilations": dilations}),
        **(
            {"padding": padding}
            if isinstance(padding, str)
            else {"padding": "explicit", "pads": padding}
        ),
    }


def window_words(attributes: Attributes) -> tuple[str, ...]:
    """For a case's id."""
    dilations = attributes.get("dilations", ())
    pads = ".".join(map(str, attributes.get("pads", ()))).replace("-", "m")
    return (
        f"k{shape_name(attributes['kernel'])}",
        f"s{shape_name(attributes['strides'])}",
        f"d{shape_name(dilations)}" if set(dilations) - {1} else "",
        f"pad{pads}" if pads else attributes["padding"].replace("_", ""),
    )


def window_over(lengths: Shape, attributes: Attributes, counts: Shape | None = None) -> Window:
    """Without `counts`, as many placements as fit; a count below 1 means that none does."""
    dilations = attributes.get("dilations", (1,) * len(lengths))
    axes = []
    for index, length in enumerate(lengths):
        sizes = attributes["kernel"][index], attributes["strides"][index], dilations[index]
        axis = Axis(length, *sizes, before=0, after=0, places=0)
        before, after = _pads(axis, attributes, index)
        count = (
            counts[index] if counts else (length + before + after - axis.span) // axis.stride + 1
        )
        axes.append(axis._replace(before=before, after=after, places=count))
    return tuple(axes)


def is_transposed(case: Case) -> bool:
    """Whether the window slides over the output, and each placement is an input element."""
    return "output_size" in case.attributes


def is_dilated(case: Case) -> bool:
    return any(dilation > 1 for dilation in case.attributes.get("dilations", ()))


def window_of(case: Case) -> Window:
    lengths, counts = case.operands[0].shape[1:-1], case.outputs[0].shape[1:-1]
    if is_transposed(case):
        lengths, counts = counts, lengths
    return window_over(lengths, case.attributes, counts)


def leaves_unread(case: Case) -> int:
    """The most elements that lie past the last window of an axis."""
    return max(-axis.overhang for axis in window_of(case))


def gathered(values: Array, taps: Sequence[Array], fill: float = 0) -> Array:
    """By batch, output position on each axis, tap (all axes' in row-major order) and channel.

    `taps` has a table for each spatial axis, by output position and tap.
    """
    batch, *lengths, channels = values.shape
    pixels, rank = math.prod(lengths), len(lengths)
    index = np.zeros((), np.int64)
    for axis, (length, table) in enumerate(zip(lengths, taps, strict=True)):
        shape = [1] * (2 * rank)
        shape[axis], shape[rank + axis] = table.shape
        # So far below zero that no other axis brings the index back.
        index = index * length + np.where(table == OUTSIDE, -pixels, table).reshape(shape)
    index = np.maximum(index, OUTSIDE).reshape(*index.shape[:rank], -1)
    padding = np.full((batch, 1, channels), fill, values.dtype)
    rows = np.concatenate([values.reshape(batch, pixels, channels), padding], axis=1)
    return np.asarray(rows.take(index, axis=1))


def _pads(axis: Axis, attributes: Attributes, index: int) -> tuple[int, int]:
    padding = attributes["padding"]
    if padding == "valid":
        return 0, 0
    if padding == "explicit":
        return attributes["pads"][2 * index], attributes["pads"][2 * index + 1]
    total = max(axis._replace(places=-(-axis.length // axis.stride)).overhang, 0)
    smaller, larger = total // 2, total - total // 2
    return (smaller, larger) if padding == "same" else (larger, smaller)
