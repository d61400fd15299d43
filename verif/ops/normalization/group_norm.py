"""group_norm: standardizes each group of channels, then scales and shifts each channel."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import Array, DType
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.calls import call_of, input_shape, rank_of
from verif.ops.kit.nodes.forms import onnx
from verif.ops.kit.nodes.reading import Reader, Reading, Taken
from verif.ops.kit.operands import Operand
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import BF16
from verif.ops.normalization import family
from verif.ops.normalization.calls import with_constant_parameters, with_run_time_parameters
from verif.ops.normalization.faults import wrong_lines, wrong_step
from verif.ops.normalization.lines import Lines
from verif.ops.normalization.reference import Standardization, WithStash, channel_parameter

_GROUPS_DIVIDE = Rule(
    "groups must be positive, and divide the number of channels",
    ("onnx",),
    fault="groups_unchecked",
)


class GroupNorm(WithStash):
    groups: int
    """How many runs of neighbouring channels there are, each with its own statistics."""


def _lines(call: Call[GroupNorm], axes: tuple[int, ...] = (2, 3)) -> Lines:
    """The axes are the batch, the groups, a group's channels, and space."""
    batch, channels, *space = input_shape(call)
    groups = call.attributes.groups
    return Lines((batch, groups, channels // groups, math.prod(space)), axes)


_RIGHT = Standardization(_lines, channel_parameter, onnx_subtracts_last=True)


def _infer(call: Call[GroupNorm]) -> list[TensorSpec]:
    require(rank_of(call) >= 2, "the input must have at least two axes")
    channels, groups = input_shape(call)[1], call.attributes.groups
    _GROUPS_DIVIDE.require(groups > 0 and channels % groups == 0)
    family.require_channels(call, channels)
    family.require_elements(_lines(call))
    return [family.like_input(call)]


def _call(shape: Shape, groups: int, **attributes: Any) -> Call:
    call = call_of(GroupNorm, shape, shape[1:2], shape[1:2], groups=groups, **attributes)
    return with_constant_parameters(call)


def _sized(count: int, length: int) -> Call:
    """A short line has two channels of that length."""
    return _call((2, count, length if length < 40 else (length + 1) // 2), count // 2)


def _calls(dtype: DType) -> Iterator[Call]:
    legal = _call((2, 6, 4), 3).with_outputs((2, 6, 4)).in_type(dtype)
    for groups in (4, 0):
        yield legal.with_attributes(groups=groups).breaking(_GROUPS_DIVIDE)
    by_group = legal.with_operand(1, shape=(3,)).with_operand(2, shape=(3,))
    yield by_group.breaking(family.ONE_FOR_EACH_CHANNEL)
    if dtype is BF16:
        return
    rows = {
        "groups": [
            *(_call((2, 12, 3, 5), groups) for groups in (1, 2, 3, 4, 12)),
            _call((1, 96, 4, 4), 32),
        ],
        "ranks": [_call((3, 12), 2), _call((2, 4, 1, 1), 4), _call((2, 6, 2, 3, 2), 3)],
        "stash": [_call((2, 6, 5), 2, stash_type=name) for name in ("f32", "f16")],
        "runtime_parameters": [with_run_time_parameters(_call((2, 6, 3, 3), 3))],
    }
    for tag, calls in rows.items():
        yield from (call.in_type(dtype).tagged(tag) for call in calls)


def _random_call(stream: Stream) -> Call:
    batch, channels, *space = random_shape(stream, 3, 4)
    groups = stream.integer(1, 4)
    return _call((batch, channels * groups, *space), groups)


def _interleaved(call: Call[GroupNorm]) -> Lines:
    batch, groups, channels, space = _lines(call).shape
    return Lines((batch, channels, groups, space), (1, 3))


def _by_group(case: Case[GroupNorm], values: Array) -> Array:
    groups = case.attributes.groups
    return channel_parameter(case, values[:groups].repeat(len(values) // groups))


def _read_onnx(node: Reading) -> Call:
    """Before opset 21 each group has one scale and bias, and the statistics the input's type."""
    data, groups, is_old = node.spec(0), node.attribute("num_groups"), node.opset < 21

    def for_each_channel(position: int) -> Taken:
        taken = node.take(position)
        if not is_old or groups == data.shape[1]:
            return taken
        require(taken.spec.shape == (groups,), f"input {position} must have a value for each group")
        values = np.repeat(node.constant(position), data.shape[1] // groups)
        return taken._replace(spec=taken.spec.reshaped(values.shape), data=values)

    return node.call(
        GroupNorm,
        0,
        *map(for_each_channel, (1, 2)),
        groups=groups,
        epsilon=node.attribute("epsilon"),
        stash_type=str(data.dtype) if is_old else family.read_stash(node),
    )


GROUP_NORM = family.standardizing(
    "group_norm",
    _RIGHT,
    operands=[Operand("data"), Operand("scale"), Operand("bias")],
    attributes=GroupNorm,
    infer=_infer,
    forms=[
        onnx(
            "GroupNormalization",
            family.ALL_FLOATS,
            opset=21,
            num_groups=family.stated("groups"),
            epsilon=family.stated("epsilon"),
            stash_type=family.stated_stash,
        )
    ],
    readers=[Reader("onnx", "GroupNormalization", _read_onnx)],
    sized=_sized,
    own_calls=_calls,
    random_call=_random_call,
    rules=[_GROUPS_DIVIDE, family.ONE_FOR_EACH_CHANNEL],
    defects=[
        Defect(
            "no_empty_group_norm",
            "onnxruntime-unoptimized",
            "1.32",
            "it runs ONNX's function body, whose Reshape refuses an empty batch",
            lambda case: case.operands[0].size == 0,
            "gap",
            example='op = "group_norm", dtype = "f32", attributes = { groups = 1 }, '
            "inputs = [{ shape = [0, 2, 3] }, { shape = [2] }, { shape = [2] }]",
        )
    ],
    faults=[
        wrong_step(
            _RIGHT,
            "parameters_by_group",
            "the scale and bias are indexed by the group, as before ONNX's opset 21",
            parameter=_by_group,
        ),
        wrong_lines(
            _RIGHT,
            "groups_interleaved",
            "a channel's group is its index modulo the number of groups",
            _interleaved,
        ),
        wrong_lines(
            _RIGHT,
            "each_channel_alone",
            "each channel has its own statistics, as in instance_norm",
            lambda call: _lines(call, (3,)),
        ),
        wrong_lines(
            _RIGHT,
            "batch_included",
            "the batch elements share their statistics, as in batch_norm",
            lambda call: _lines(call, (0, 2, 3)),
        ),
    ],
)
