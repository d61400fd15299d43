"""The types and quantizations of two operands and their result, as specs without axes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from verif.core.call import Call
from verif.core.dtypes import Array, DType
from verif.core.rule import require
from verif.core.tensor import TensorSpec, tensor
from verif.ops.kit.arithmetic.quantization import (
    NO_ZERO_POINT,
    has_16_bit_zero_point,
    quantized,
    real_range,
    scale_of,
    spanning,
    with_power_of_two,
)
from verif.ops.kit.operands import or_else, shared_quantization
from verif.ops.kit.types import QI8, QI16


class Specs(NamedTuple):
    left: TensorSpec
    right: TensorSpec
    output: TensorSpec


@dataclass(frozen=True)
class Scales:
    table: Callable[[DType], Mapping[str, Specs]]
    """Those that are tested, by a word for the id. Most take the one under the empty word."""
    calibrate: Callable[[Call], Call]


Span = tuple[float, float]

_SPANS: dict[str, tuple[Span, Span]] = {
    "": ((-5, 7), (-3, 2)),
    "coarse_first": ((-5, 7), (-0.06, 0.04)),
    "coarse_second": ((-0.05, 0.07), (-3, 2)),
}
_ONE_SIDED_SPANS: dict[str, tuple[Span, Span]] = {
    "zeropoints_lowest": ((0, 7), (0, 2)),
    "zeropoints_highest": ((-5, 0), (-3, 0)),
    "zeropoints_apart": ((-5, 0), (0, 2)),
}
FINE_OUTPUT = "fine_output"


def calibrated(
    function: Callable[[Array, Array], Array],
    *rules: Callable[[Call], None],
    has_slope: bool = False,
) -> Scales:
    """Each tensor has its own scale. The output's leaves the furthest results to saturate.

    `rules` reject the scales that fixed-point kernels cannot work with.
    """

    def output(dtype: DType, left: Span, right: Span, reach: float = 0.8) -> TensorSpec:
        corners = function(np.array([*left, 0.0])[:, None], np.array([*right, 0.0]))
        return spanning(dtype, (), reach * corners.min(), reach * corners.max() or 1.0)

    def specs(dtype: DType, left: Span, right: Span, reach: float = 0.8) -> Specs:
        second = QI8 if has_slope and dtype is QI16 else dtype
        inputs = spanning(dtype, (), *left), spanning(second, (), *right)
        return Specs(*inputs, output(dtype, left, right, reach))

    @cache
    def table(dtype: DType) -> Mapping[str, Specs]:
        if not dtype.is_quantized:
            return _shared(dtype)
        spans = _SPANS | ({} if dtype is QI16 else _ONE_SIDED_SPANS)
        found = {word: specs(dtype, *pair) for word, pair in spans.items()}
        ties = Specs(*map(with_power_of_two, found[""]))
        return found | {"ties": ties, FINE_OUTPUT: specs(dtype, *_SPANS[""], reach=0.006)}

    def calibrate(call: Call) -> Call:
        if not call.dtype.is_quantized:
            return call
        left, right = input_specs(call, table(call.dtype)[""], are_alike=not has_slope)
        result = or_else(call.outputs[0], output(call.dtype, real_range(left), real_range(right)))
        NO_ZERO_POINT.require(not has_16_bit_zero_point(result))
        call = call.but(operands=(left, right), outputs=(result,))
        for rule in rules:
            rule(call)
        return call

    return Scales(table, calibrate)


@cache
def _shared(dtype: DType) -> Mapping[str, Specs]:
    found = {"": tensor(dtype, ())}
    if dtype.is_quantized and dtype is not QI16:
        found["zeropoints_lowest"] = quantized(dtype, (), 0.25, int(dtype.lowest))
        found["zeropoints_highest"] = quantized(dtype, (), 0.25, int(dtype.highest))
    return {word: Specs(spec, spec, spec) for word, spec in found.items()}


SHARED = Scales(_shared, shared_quantization)
"""For operators that pass an operand on as it is."""


def input_specs(call: Call, usual: Specs, are_alike: bool = True) -> tuple[TensorSpec, TensorSpec]:
    """If only one of two inputs that are alike states its quantization, the other takes that."""
    left, right = call.operands
    if are_alike:
        left, right = or_else(left, right), or_else(right, left)
    left, right = or_else(left, usual.left), or_else(right, usual.right)
    NO_ZERO_POINT.require(not has_16_bit_zero_point(left, right))
    # Then no product of real values overflows or underflows in float32.
    is_moderate = all(2.0**-32 <= scale_of(spec) <= 2.0**15 for spec in (left, right))
    require(is_moderate, "an input's scale must lie from 2^-32 to 2^15")
    return left, right
