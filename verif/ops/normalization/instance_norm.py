"""instance_norm: standardizes each channel of each batch element, then scales and shifts it."""

from collections.abc import Iterator

from verif.core.call import Call
from verif.core.dtypes import DType
from verif.core.rule import Rule
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.calls import call_of, input_shape, rank_of
from verif.ops.kit.nodes.forms import onnx
from verif.ops.kit.operands import Operand
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import BF16, FLOATS
from verif.ops.normalization import family
from verif.ops.normalization.calls import with_constant_parameters, with_run_time_parameters
from verif.ops.normalization.faults import last_axis_alone, wrong_lines
from verif.ops.normalization.lines import Lines, along
from verif.ops.normalization.reference import Standardization, WithEpsilon, channel_parameter

_HAS_SPACE = Rule("the input must have at least three axes", ("onnx",), fault="rank_unchecked")


def _lines(call: Call, *further_axes: int) -> Lines:
    return along(input_shape(call), (*further_axes, *range(2, rank_of(call))))


_RIGHT = Standardization(_lines, channel_parameter)


def _infer(call: Call) -> list[TensorSpec]:
    _HAS_SPACE.require(rank_of(call) >= 3)
    family.require_channels(call, input_shape(call)[1])
    family.require_elements(_lines(call))
    return [family.like_input(call)]


def _call(shape: Shape) -> Call:
    return with_constant_parameters(call_of(WithEpsilon, shape, shape[1:2], shape[1:2]))


def _calls(dtype: DType) -> Iterator[Call]:
    yield _call((2, 3, 4, 5)).in_type(dtype).tagged("ranks")
    legal = _call((2, 3, 4)).with_outputs((2, 3, 4)).in_type(dtype)
    for position in (1, 2):
        yield legal.with_operand(position, shape=(4,)).breaking(family.ONE_FOR_EACH_CHANNEL)
    yield _call((2, 3)).with_outputs((2, 3)).in_type(dtype).breaking(_HAS_SPACE)
    if dtype is BF16:
        return
    shapes = [(1, 1, 9), (3, 2, 1, 1), (1, 17, 3, 3), (1, 3, 16, 16), (2, 2, 3, 2, 4), (0, 2, 3)]
    yield from (_call(shape).in_type(dtype).tagged("ranks") for shape in shapes)
    yield with_run_time_parameters(_call((2, 5, 6, 3))).in_type(dtype).tagged("runtime_parameters")


INSTANCE_NORM = family.standardizing(
    "instance_norm",
    _RIGHT,
    operands=[Operand("data"), Operand("scale"), Operand("bias")],
    attributes=WithEpsilon,
    infer=_infer,
    forms=[
        onnx("InstanceNormalization", types, opset=opset, epsilon=family.stated("epsilon"))
        for types, opset in ((FLOATS, 13), ([BF16], 22))
    ],
    sized=lambda count, length: _call((2, max(count // 2, 2), length)),
    own_calls=_calls,
    random_call=lambda stream: _call(random_shape(stream, 3, 5)),
    rules=[_HAS_SPACE, family.ONE_FOR_EACH_CHANNEL],
    faults=[
        last_axis_alone(_RIGHT),
        wrong_lines(
            _RIGHT,
            "batch_included",
            "the batch elements share their statistics, as in batch_norm",
            lambda call: _lines(call, 0),
        ),
        wrong_lines(
            _RIGHT,
            "channels_included",
            "the channels share their statistics, as in layer_norm",
            lambda call: _lines(call, 1),
        ),
    ],
)
