"""Ways to misread the scales and zero points of quantize and dequantize."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Fault, Implementation, only_formats
from verif.core.tensor import Quantization
from verif.ops.conversions.blocks import block_faults
from verif.ops.conversions.linear import stored_spec, with_stored
from verif.ops.kit.arithmetic.fixed_point import wrapped
from verif.ops.kit.arithmetic.rounding import to_top_bits
from verif.ops.kit.elementwise_faults import layout_faults

# Each changes the list of zero points, or that of scales.
_WRONG_ZERO_POINTS: list[tuple[str, str, Callable[[Array], Array]]] = [
    ("zero_point_ignored", "the zero point is left out", np.zeros_like),
    ("zero_point_negated", "the zero point has the wrong sign", np.negative),
    ("zero_point_of_8_bits", "the zero point is kept in a signed byte", lambda x: wrapped(x, 8)),
    ("first_zero_point_for_all", "only the scale varies along the axis", lambda x: x[:1]),
]
_WRONG_SCALES: list[tuple[str, str, Callable[[Array], Array]]] = [
    ("first_scale_for_all", "every index of the axis has the first one's scale", lambda x: x[:1]),
    ("channel_index_of_8_bits", "the index into the scales wraps at 256", lambda x: x[: 2**8]),
    ("scale_inverted", "the scale is taken for its reciprocal", np.reciprocal),
    ("scale_of_8_bits", "the scale keeps only 8 bits", partial(to_top_bits, np.floor, 8)),
    ("scale_of_16_bits", "the scale keeps only 16 bits", partial(to_top_bits, np.floor, 16)),
    (
        "scale_in_fixed_point",
        "the scale is held with 20 bits after the point",
        lambda x: np.maximum(np.rint(x * 2**20), 1) / 2**20,
    ),
]


def linear_faults(correct: Implementation) -> Iterator[Fault]:
    def fault(name: str, text: str, **misread: Any) -> Fault:
        read: Callable[[Case], Case] = partial(_as_read, **misread)
        return Fault(name, text, lambda c, x: correct(read(c), x), lambda c: read(c) != c)

    yield from (fault(name, text, zero_points=wrong) for name, text, wrong in _WRONG_ZERO_POINTS)
    yield from (fault(name, text, scales=wrong) for name, text, wrong in _WRONG_SCALES)
    yield fault("axis_taken_as_first", "the scales always run along the first axis", axis=0)
    yield fault("axis_taken_as_last", "the scales always run along the last axis", axis=-1)
    in_onnx = only_formats(["onnx"], "the format has no such node with blocks")
    yield from (each.within(in_onnx) for each in block_faults(correct))
    yield from layout_faults(correct)


def _as_read(
    case: Case,
    scales: Callable[[Array], Array] = np.asarray,
    zero_points: Callable[[Array], Array] = np.asarray,
    axis: int | None = None,
) -> Case:
    """A list that is too short for the axis repeats."""
    shape, right = stored_spec(case).shape, stored_spec(case).quantization
    assert right
    axis = right.axis if axis is None or right.axis is None else axis % len(shape)
    lists = scales(np.array(right.scale)), zero_points(np.array(right.zero_point))
    count = math.prod(replace(right, axis=axis).parameter_shape(shape))
    scale, zero = (tuple(np.resize(x, count).tolist()) for x in lists)
    return with_stored(case, Quantization(scale, zero, axis, right.block_size))
