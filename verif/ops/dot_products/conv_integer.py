"""conv_integer: a channels-first convolution of 8-bit values, less their zero points, in i32."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Condition, Fault
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.dot_products import convolution
from verif.ops.dot_products import integer_product as family
from verif.ops.dot_products.channels_first import as_channels_last, moved
from verif.ops.dot_products.convolution import Dense, Patches, taps_of
from verif.ops.dot_products.family import CHANNELS_MATCH
from verif.ops.dot_products.integer_product import BYTES, ZERO_POINT_SHAPE, IntegerProduct, typed
from verif.ops.dot_products.reference import Multiply
from verif.ops.kit.calls import call_of
from verif.ops.kit.faults import named
from verif.ops.kit.nodes.forms import onnx
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import PAST_COUNTERS
from verif.ops.kit.types import I8
from verif.ops.kit.windows.faults import window_faults
from verif.ops.kit.windows.gathering import Windows
from verif.ops.kit.windows.geometry import (
    Padding,
    Sliding,
    leaves_unread,
    padded_by,
    pads_of,
)
from verif.ops.kit.windows.layout import onnx_window
from verif.ops.kit.windows.reading import read_onnx_window, require_settled_padding

C = TypeVar("C", bound=Call)
_CHANNELS_MATCH = replace(CHANNELS_MATCH, formats=("onnx",))


class ConvInteger(Sliding):
    """The weights are by output channel, input channel within the group, and the kernel's axes."""

    groups: int = 1


def _as_convolution(call: C) -> C:
    """Channels-last, and without the zero points."""
    attributes = Dense(**call.attributes.stated, layout="NCHW")
    return as_channels_last(call.but(operands=call.operands[:2], attributes=attributes))


def _infer(call: Call) -> list[TensorSpec]:
    image, weights, *zeros = call.operands
    require(3 <= len(image.shape) <= 5, "the input must have from 3 to 5 axes")
    require(not weights.dynamic, "the weights must have no dynamic axis")
    output = moved(convolution.infer(len(image.shape) - 2, _as_convolution(call)), -1, 1)
    for zero, listed in zip(zeros, ((), weights.shape[:1]), strict=False):
        ZERO_POINT_SHAPE.require(zero.shape in ((), (1,), listed))
    return family.integer_output(call, output, math.prod(weights.shape[1:]))


def _convolving(patches: Patches) -> IntegerProduct:
    def contract(case: Case, multiply: Multiply, image: Array, weights: Array) -> Array:
        factors = (np.moveaxis(each, 1, -1) for each in (image, weights))
        return np.moveaxis(patches(_as_convolution(case), multiply, *factors), -1, 1)

    return IntegerProduct(contract, lambda _, x, zero: zero.reshape(-1, *(1,) * (x.ndim - 1)))


def _onnx(write: Writer[ConvInteger], *operands: Value) -> Value:
    """An `auto_pad` that works out below zero has several readings, so `pads` stands for it."""
    case, sliding = _as_convolution(write.case), write.attributes
    if sliding.padding.startswith("same") and (leaves_unread(case) > 0 or sliding.is_dilated):
        case = case.with_attributes(padding="explicit", pads=pads_of(case))
    settings = onnx_window(case) | {"group": sliding.stated.get("groups")}
    return write("ConvInteger", *operands, result=write.case.outputs[0], **settings)


def _read(node: Reading) -> Call:
    window = read_onnx_window(node, node.spec(1).shape[2:])
    operands, groups = family.read_operands(node), node.attribute("group", 1)
    call = node.call(ConvInteger, *operands, groups=groups, **window)
    require_settled_padding(node, call.attributes)
    is_named = call.attributes.padding.startswith("same")
    require(not (is_named and call.attributes.is_dilated), "it must have pads beside a dilation")
    return call


def _call(image: Shape, weights: Shape, padding: Padding = "valid", **stated: Any) -> Call:
    ones = (1,) * (len(image) - 2)
    stated = {"kernel": weights[2:], "strides": ones, "dilations": ones} | stated
    return call_of(ConvInteger, image, weights, **padded_by(padding), **stated)


def _calls(operator: Operator) -> Iterator[Call]:
    sample = _call((2, 3, 5, 6), (4, 3, 3, 2), (1, 1, 1, 0))
    terms = family.MOST_TERMS
    yield from family.value_calls(sample, _call((1, terms, 1, 1), (1, terms, 1, 1)))
    for dtype in BYTES:
        for call in (
            _call((1, 1, 1, 1), (1, 1, 1, 1)),
            _call((1, 2, 8, 9), (3, 2, 3, 4), "same", strides=(2, 3)),
            _call((1, 2, 5, 4), (3, 2, 2, 2), "same_lower"),
            _call((1, 2, 8, 12), (2, 2, 1, 2), "same", strides=(4, 5)),
            _call((1, 2, 7, 8), (2, 2, 3, 2), "same", dilations=(2, 3)),
            _call((2, 6, 4, 5), (9, 2, 2, 3), (0, 1, 2, 0), groups=3),
            _call((1, 4, 4, 5), (4, 1, 3, 3), (1, 1, 1, 1), groups=4),
            _call((2, 3, 21), (2, 3, 3), (2, 0)),
            _call((1, 2, 3, 4, 5), (3, 2, 2, 2, 3), "same", strides=(1, 2, 1)),
            _call((0, 2, 3, 3), (2, 2, 2, 2)),
            sample.with_operand(0, dynamic=(0,)),
        ):
            yield typed(call, dtype, dtype, (), ()).tagged("directed")
        yield typed(sample, dtype, dtype, (), (4,)).tagged("zero_point")
        yield typed(_call((1, 1, *PAST_COUNTERS), (1, 1, 1, 1)), dtype, dtype).tagged("long")
        legal = _call((1, 3, 2, 2), (4, 3, 2, 2)).with_outputs((1, 4, 1, 1))
        yield typed(legal, dtype, dtype, (), (3,)).breaking(ZERO_POINT_SHAPE)
        deeper = legal.with_operand(0, shape=(1, 5, 2, 2))
        yield typed(deeper, dtype, dtype).breaking(_CHANNELS_MATCH)


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    groups, depth, width, *kernel = stream.integers(5, 1, 4).tolist()
    image = (stream.integer(1, 2), groups * depth, *stream.integers(2, 4, 12).tolist())
    padding, strides = stream.choice(("same", "valid")), tuple(stream.integers(2, 1, 3).tolist())
    call = _call(image, (groups * width, depth, *kernel), padding, strides=strides, groups=groups)
    for dtype in BYTES:
        yield typed(call, dtype, stream.choice(BYTES), (), ()).variant("random", tags=("random",))


def _words(call: Call[ConvInteger]) -> tuple[str, ...]:
    groups = call.attributes.groups
    return *call.attributes.words(), f"g{groups}" * (groups > 1)


def _padded_with_stored_zero(case: Case, operands: Arrays) -> Arrays:
    patches = Patches(gather=lambda _, image, taps: Windows(image, taps, -float(operands[2])))
    return _convolving(patches).run(case, operands)


def _faults() -> Iterator[Fault]:
    of_windows = window_faults(lambda window: _convolving(Patches(window)).run)
    for fault in named(
        of_windows,
        "strides_reversed dilations_reversed odd_padding_at_start same_lower_run_as_same"
        " explicit_pads_ignored pads_in_other_order same_padding_ignores_dilation",
    ):
        yield replace(fault, applies=_on_convolution(fault))
    flipped = Patches(taps=lambda case, axis: taps_of(case, axis)[:, ::-1])
    yield Fault("kernel_flipped", "the kernel is mirrored", _convolving(flipped).run)
    yield Fault(
        "padding_ignores_zero_point",
        "a tap outside the input reads a stored 0, not the zero point",
        _padded_with_stored_zero,
        lambda case: len(case.operands) > 2,
    )


def _on_convolution(fault: Fault) -> Condition:
    return lambda case: fault.applies(_as_convolution(case))


CONV_INTEGER = family.integer_product(
    _convolving(Patches()),
    _words,
    saturating=I8,
    name="conv_integer",
    attributes=ConvInteger,
    infer=_infer,
    forms=[onnx(_onnx, BYTES).named("ConvInteger")],
    readers=[Reader("onnx", "ConvInteger", _read)],
    calls=_calls,
    random_calls=_random_calls,
).extended(
    rules=[_CHANNELS_MATCH],
    faults=list(_faults()),
    defects=[
        Defect(
            "no_zero_point_by_channel",
            "onnxruntime-unoptimized",
            "1.32",
            "ConvInteger takes only one zero point for its weights",
            lambda case: any(zero.size > 1 for zero in case.operands[3:]),
            "gap",
        )
    ],
)
