"""rms_norm: divides by the root of the mean square over the last axes, then scales."""

from collections.abc import Iterator
from typing import Any

from verif.core.call import Call
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.tensor import Shape
from verif.ops.kit.calls import call_of
from verif.ops.kit.operands import Operand
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import BF16
from verif.ops.normalization import family
from verif.ops.normalization.calls import with_constant_parameters, with_run_time_parameters
from verif.ops.normalization.faults import wrong_step
from verif.ops.normalization.lines import sums
from verif.ops.normalization.reference import Standardization, zero_means
from verif.ops.normalization.trailing import (
    Trailing,
    checked_result,
    over_trailing_axes,
    trailing_lines,
)

_RIGHT = Standardization(trailing_lines, mean=zero_means)


def _call(shape: Shape, scale: Shape | None = None, **attributes: Any) -> Call:
    scale = shape[attributes.get("axis", -1) :] if scale is None else scale
    return with_constant_parameters(call_of(Trailing, shape, scale, **attributes))


def _calls(dtype: DType) -> Iterator[Call]:
    shape = (2, 3, 4, 5)
    yield _call(shape, (4, 1), axis=2).in_type(dtype).tagged("broadcast")
    legal = _call((3, 4)).with_outputs((3, 4)).in_type(dtype)
    for axis in (2, -3):
        yield legal.with_attributes(axis=axis).breaking(family.AXIS_IN_RANGE)
    yield legal.with_operand(1, shape=(3,)).breaking(family.PARAMETERS_BROADCAST)
    if dtype is BF16:
        return
    rows = {
        "axes": [_call(shape, axis=axis) for axis in (0, 1, 2, 3, -1, -2, -4)],
        "lengths": [_call((7,)), _call((5, 1)), _call((0, 5)), _call((1, 2, 4096))],
        "broadcast": [_call(shape, (1,)), _call(shape, (3, 1, 5)), _call(shape, shape)],
        "stash": [_call((5, 12), stash_type=name) for name in ("f32", "f16", "bf16")],
        "runtime_parameters": [with_run_time_parameters(_call((3, 5, 24)))],
    }
    for tag, calls in rows.items():
        yield from (call.in_type(dtype).tagged(tag) for call in calls)


def _random_call(stream: Stream) -> Call:
    shape = random_shape(stream)
    return _call(shape, axis=stream.integer(-len(shape), len(shape) - 1))


RMS_NORM = over_trailing_axes(
    "rms_norm",
    _RIGHT,
    operands=[Operand("data"), Operand("scale")],
    attributes=Trailing,
    infer=lambda call: [checked_result(call)],
    onnx_op="RMSNormalization",
    opset=23,
    call=_call,
    own_calls=_calls,
    random_call=_random_call,
    faults=[
        wrong_step(
            _RIGHT,
            "one_added_to_scale",
            "the factor is 1 plus the scale, as some language models store it",
            affine=lambda x, scale, bias: x * (1 + scale),
        ),
        wrong_step(
            _RIGHT,
            "sum_not_divided",
            "the sum of the squares is taken for their mean",
            variance=lambda data, mean: sums(data * data),
        ),
    ],
)
