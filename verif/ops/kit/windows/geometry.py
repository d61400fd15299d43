"""Where a window's taps fall. Tensors are batch, spatial axes, channels."""

from typing import Any, Literal, NamedTuple

import numpy as np

from verif.core.attributes import Attributes, filled_in
from verif.core.call import Call
from verif.core.dtypes import Array
from verif.core.tensor import Shape, shape_name
from verif.ops.kit.calls import numbers_word

Padding = str | tuple[int, ...]
"""`valid`, `same`, `same_lower`, or explicit pads."""
OUTSIDE = -1
"""In a table of taps, one that reads padding."""


class Sliding(Attributes):
    """Of an operator that slides a window over an image."""

    kernel: Shape
    """The number of taps on each spatial axis, outermost first."""
    strides: Shape = (1, 1)
    dilations: Shape = (1, 1)
    """The distance between taps."""
    padding: Literal["valid", "same", "same_lower", "explicit"] = filled_in("valid")
    """`same` puts an odd element of padding after the image, and `same_lower` before it."""
    pads: Shape | None = None
    """With explicit padding: before and after, for each spatial axis in turn."""

    @property
    def is_transposed(self) -> bool:
        """Whether the window slides over the output, and each placement is an input element."""
        return False

    @property
    def is_dilated(self) -> bool:
        return any(dilation > 1 for dilation in self.dilations)

    def words(self) -> tuple[str, ...]:
        """For a case's id. A refusal of a step of 0 is named for the window that it spoils."""
        return (
            f"k{shape_name(self.kernel)}",
            f"s{shape_name(tuple(n or 1 for n in self.strides))}",
            f"d{shape_name(self.dilations)}" if self.is_dilated else "",
            f"pad{numbers_word(self.pads)}" if self.pads else self.padding.replace("_", ""),
        )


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


def padded_by(padding: Padding) -> dict[str, Any]:
    """The attributes that state it."""
    if isinstance(padding, str):
        return {"padding": padding}
    return {"padding": "explicit", "pads": padding}


def window_over(lengths: Shape, sliding: Sliding, counts: Shape | None = None) -> Window:
    """Without `counts`, as many placements as fit; a count below 1 means that none does."""
    axes = []
    for index, length in enumerate(lengths):
        stride, dilation = sliding.strides[index], sliding.dilations[index]
        axis = Axis(length, sliding.kernel[index], stride, dilation, before=0, after=0, places=0)
        before = after = 0
        if sliding.padding == "explicit":
            assert sliding.pads is not None
            before, after = sliding.pads[2 * index : 2 * index + 2]
        elif sliding.padding != "valid":
            total = max(axis._replace(places=-(-length // stride)).overhang, 0)
            before = total // 2 if sliding.padding == "same" else total - total // 2
            after = total - before
        count = counts[index] if counts else (length + before + after - axis.span) // stride + 1
        axes.append(axis._replace(before=before, after=after, places=count))
    return tuple(axes)


def window_of(call: Call[Sliding]) -> Window:
    lengths, counts = call.operands[0].shape[1:-1], call.outputs[0].shape[1:-1]
    if call.attributes.is_transposed:
        lengths, counts = counts, lengths
    return window_over(lengths, call.attributes, counts)


def leaves_unread(call: Call[Sliding]) -> int:
    """The most elements that lie past the last window of an axis."""
    return max(-axis.overhang for axis in window_of(call))


def pads_of(call: Call[Sliding]) -> Shape:
    """As the attribute `pads` has them, for any kind of padding."""
    return tuple(amount for axis in window_of(call) for amount in (axis.before, axis.after))
