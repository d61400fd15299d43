"""layer_norm: standardizes over the last axes, then scales and shifts each element."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Arrays, DType
from verif.core.fault import Fault
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.calls import call_of, input_shape
from verif.ops.kit.operands import Operand
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import BF16, F16, F32
from verif.ops.normalization import family
from verif.ops.normalization.calls import with_constant_parameters, with_run_time_parameters
from verif.ops.normalization.faults import wrong_lines
from verif.ops.normalization.lines import along
from verif.ops.normalization.reference import Reported, Standardization, stash_of
from verif.ops.normalization.trailing import (
    Trailing,
    checked_result,
    over_trailing_axes,
    trailing_lines,
)


class LayerNorm(Trailing):
    output_count: Literal[1, 2, 3] = 1
    """The second output is the mean, and the third the inverse deviation, in the stash type."""


def _reported(case: Case[LayerNorm], reals: Arrays) -> list[Reported]:
    return [Reported("mean"), Reported("inverse_deviation")][: case.attributes.output_count - 1]


_RIGHT = Standardization(trailing_lines, reported=_reported, onnx_subtracts_last=True)


def _infer(call: Call[LayerNorm]) -> list[TensorSpec]:
    require(stash_of(call) is not F16, "stash_type must be f32 or bf16")
    result, lines = checked_result(call), _RIGHT.lines(call)
    statistic = TensorSpec(
        stash_of(call),
        tuple(1 if axis in lines.axes else length for axis, length in enumerate(result.shape)),
        dynamic=tuple(axis for axis in result.dynamic if axis not in lines.axes),
    )
    return [result, statistic, statistic][: call.attributes.output_count]


def _call(shape: Shape, *parameters: Shape, **attributes: Any) -> Call:
    """Unless given, the scale and the bias have the shape of the normalized axes."""
    parameters = parameters or (shape[attributes.get("axis", -1) :],) * 2
    return with_constant_parameters(call_of(LayerNorm, shape, *parameters, **attributes))


def _calls(dtype: DType) -> Iterator[Call]:
    shape = (2, 3, 4, 5)
    rows = {
        "axes": [_call(shape, axis=axis) for axis in (0, 1, 2, 3, -1, -2, -4)],
        "lengths": [_call((7,)), _call((5, 1)), _call((0, 5))],
        "no_bias": [_call((5, 21), (21,)), _call(shape, (4, 5), axis=2)],
        "broadcast": [
            _call(shape, (4, 1), (5,), axis=2),
            _call(shape, (1,), (1,)),
            _call(shape, (2, 1, 1, 5), (3, 1, 5)),
            _call(shape, shape, shape),
        ],
        "statistics": [
            _call((5, 12), output_count=2),
            _call(shape, axis=1, output_count=3),
            *(
                _call((6, 13), output_count=3).but(data=data)
                for data in ("faint", "offset", "constant", "special")
            ),
        ],
        "stash": [_call((5, 12), stash_type="f32"), _call((5, 12), stash_type="bf16")],
        "runtime_parameters": [with_run_time_parameters(_call((3, 5, 24)))],
    }
    for tag, calls in rows.items():
        yield from (call.in_type(dtype).tagged(tag) for call in calls)
    if dtype is F32:
        yield _call((5, 12), stash_type="bf16", output_count=3).tagged("stash")
    legal = _call((3, 4)).with_outputs((3, 4)).in_type(dtype)
    for axis in (2, -3) if dtype is not BF16 else (2,):
        yield legal.with_attributes(axis=axis).breaking(family.AXIS_IN_RANGE)
    yield legal.with_operand(1, shape=(3,)).breaking(family.PARAMETERS_BROADCAST)
    yield legal.with_operand(2, shape=(5,)).breaking(family.PARAMETERS_BROADCAST)


def _random_call(stream: Stream) -> Call:
    shape = random_shape(stream)
    axis = stream.integer(-len(shape), len(shape) - 1)
    return _call(shape, axis=axis, output_count=stream.integer(1, 3))


def _reporting(name: str, explanation: str, *wrong: Reported) -> Fault:
    run = replace(_RIGHT, reported=lambda case, reals: wrong).run
    return Fault(name, explanation, run, lambda case: len(case.outputs) == 3)


LAYER_NORM = over_trailing_axes(
    "layer_norm",
    _RIGHT,
    operands=[Operand("data"), Operand("scale"), Operand("bias", count="optional")],
    attributes=LayerNorm,
    infer=_infer,
    onnx_op="LayerNormalization",
    opset=17,
    call=_call,
    own_calls=_calls,
    random_call=_random_call,
    faults=[
        wrong_lines(
            _RIGHT,
            "later_axes_left_out",
            "only the given axis is normalized, without those after it",
            lambda call: along(input_shape(call), [call.attributes.axis]),
        ),
        _reporting(
            "variance_reported",
            "the third output is the variance, not the inverse deviation",
            Reported("mean"),
            Reported("variance"),
        ),
        _reporting(
            "statistics_exchanged",
            "the mean and the inverse deviation change places",
            Reported("inverse_deviation"),
            Reported("mean"),
        ),
    ],
)
