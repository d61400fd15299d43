"""mean_variance_norm: subtracts the mean and divides by the deviation, along any axes."""

from collections.abc import Iterator

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.calls import call_of, input_shape
from verif.ops.kit.nodes.forms import onnx
from verif.ops.kit.operands import Operand
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import F32
from verif.ops.normalization import family
from verif.ops.normalization.faults import last_axis_alone, wrong_step
from verif.ops.normalization.lines import Lines, along
from verif.ops.normalization.reference import Standardization

_FUNCTION_EPSILON = 1e-9
"""ONNX's function body adds it to the deviation. Its formula does not."""


class MeanVarianceNorm(Attributes):
    axes: tuple[int, ...] = (0, 2, 3)
    """Those that are normalized together. Negative ones count from the end."""


def _lines(call: Call[MeanVarianceNorm]) -> Lines:
    return along(input_shape(call), call.attributes.axes)


_RIGHT = Standardization(_lines, deviation_slack=_FUNCTION_EPSILON, onnx_subtracts_last=True)


def _infer(call: Call[MeanVarianceNorm]) -> list[TensorSpec]:
    axes = call.attributes.axes
    require(axes, "axes must not be empty")
    family.require_axes(call, *axes)
    lines = _lines(call)
    require(len(lines.axes) == len(axes), "no axis may be listed twice")
    require(lines.length > 1, "the axes that are normalized must hold at least two elements")
    return [family.like_input(call)]


def _call(shape: Shape, axes: tuple[int, ...] | None = None) -> Call:
    return call_of(MeanVarianceNorm, shape, axes=axes)


def _calls(dtype: DType) -> Iterator[Call]:
    shape = (2, 3, 4, 5)
    yield _call(shape, (1, 2)).in_type(dtype).tagged("axes")
    yield _call((3, 4), (2,)).with_outputs((3, 4)).in_type(dtype).breaking(family.AXIS_IN_RANGE)
    lists = [None, (0, 2, 3), (2, 3), (1, 2, 3), (0, 1, 2, 3), (1,), (-1,), (3, 0), (-3, -1)]
    calls = [_call(shape, axes) for axes in lists]
    calls += [_call((9,), (0,)), _call((7, 3), (0,)), _call((2, 3, 2, 4, 3), (0, 2, 3, 4))]
    yield from (call.in_type(dtype).tagged("axes") for call in calls)


def _random_call(stream: Stream) -> Call:
    shape = tuple(length + 1 for length in random_shape(stream))
    axes = stream.permutation(len(shape))[: stream.integer(1, len(shape))]
    return _call(shape, tuple(axes.tolist()))


MEAN_VARIANCE_NORM = family.standardizing(
    "mean_variance_norm",
    _RIGHT,
    operands=[Operand("data")],
    attributes=MeanVarianceNorm,
    infer=_infer,
    # ONNX's function body adds a float32 constant, so a model in another type is invalid.
    # ONNX's checker rejects a model that leaves the axes out.
    forms=[onnx("MeanVarianceNormalization", [F32], axes=lambda case: case.attributes.axes)],
    sized=lambda count, length: _call((2, count, 1, length if length < 40 else (length + 1) // 2)),
    own_calls=_calls,
    random_call=_random_call,
    rules=[family.AXIS_IN_RANGE],
    faults=[
        last_axis_alone(_RIGHT),
        wrong_step(
            _RIGHT,
            "epsilon_added",
            "1e-5 is added to the variance, as the other normalizations do",
            invert=lambda variance, epsilon: 1 / np.sqrt(variance + 1e-5),
        ),
    ],
)
