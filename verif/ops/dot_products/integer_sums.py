"""i8 and i16: TOSA's own operator, whose sums are not scaled and whose zero points are operands.

The family takes such a call as one whose factors are quantized with a scale of 1.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, TypeVar

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream, extremes
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Fault, only_kernels
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Quantization, TensorSpec
from verif.ops.dot_products.mixed_types import UNSCALED
from verif.ops.dot_products.reference import DotProduct, Multiply, sum_limit, terms_of
from verif.ops.dot_products.translation import Translation
from verif.ops.kit.arithmetic.fixed_point import wrapped
from verif.ops.kit.arithmetic.quantization import saturated
from verif.ops.kit.calls import attribute_word
from verif.ops.kit.faults import refusing
from verif.ops.kit.nodes.tosa_arithmetic import tosa_zero_points
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import I4, I8, I16

C = TypeVar("C", bound=Call)
ZERO_POINTS = ("input_zp", "weight_zp")
UNSHIFTED_NIBBLES = Rule(
    "i4 weights must have the zero point 0",
    ("tosa",),
    word="shifted",
    fault="zero_point_of_i4_accepted",
    types=[I8],
)
UNSHIFTED_WORDS = Rule(
    "an i16 factor must have the zero point 0",
    ("tosa",),
    word="shifted",
    fault="zero_point_of_i16_accepted",
    types=[I16],
)
_LARGE = 0.6
"""Of its range, the least that a factor of an aligned product has."""


class TosaZeroPoints(Attributes):
    input_zp: tuple[int, ...] | None = None
    """For an i8 input: its zero point, as a list of one number. Unstated, it is 0."""
    weight_zp: tuple[int, ...] | None = None
    """The same for an i8 second operand."""
    fed: tuple[Literal["input_zp", "weight_zp"], ...] | None = None
    """The zero points that the model takes at run time, which needs EXT-DYNAMIC."""

    @property
    def run_time_inputs(self) -> tuple[str, ...]:
        return self.fed or ()


def _is_unscaled(call: Call) -> bool:
    return call.dtype in UNSCALED


def _as_quantized(call: C) -> C:
    if not _is_unscaled(call):
        return call
    factors = (
        replace(spec, quantization=Quantization((1.0,), getattr(call.attributes, name) or (0,)))
        for spec, name in zip(call.tensors, ZERO_POINTS, strict=False)
    )
    # `fed` would take the last operands for its own.
    return call.but(operands=(*factors, *call.tensors[2:])).with_attributes(fed=None)


_TRANSLATION = Translation(
    _is_unscaled,
    _as_quantized,
    lambda case, operands: operands[: len(case.tensors)],
    lambda case, values: values,
    lambda case, expected: expected,
)


def zero_point_operands(write: Writer, *factors: Value) -> list[Value]:
    """For a TOSA node, in any type."""
    if not _is_unscaled(write.case):
        return tosa_zero_points(write, *(each.spec for each in factors))
    specs = _as_quantized(write.case).operands[:2]
    constants = zip(ZERO_POINTS, tosa_zero_points(write, *specs), strict=True)
    return [write.run_time.get(name, constant) for name, constant in constants]


def _infer(operator: Operator, call: Call[TosaZeroPoints]) -> Sequence[TensorSpec]:
    for spec, name in zip(call.tensors, ZERO_POINTS, strict=False):
        if (zero := getattr(call.attributes, name)) is None:
            continue
        require(_is_unscaled(call), f"{name} is for i8 and i16")
        require(len(zero) == 1, f"{name} must be a list of one number")
        UNSHIFTED_WORDS.require(spec.dtype is not I16 or zero == (0,))
        UNSHIFTED_NIBBLES.require(spec.dtype is not I4 or zero == (0,))
        require(I8.lowest <= zero[0] <= I8.highest, "a zero point must fit the type")
        require(spec.dtype is I8 or name not in call.parameters, "only i8 has a fed zero point")
    if _is_unscaled(call):
        require(not any(s.quantization for s in call.operands), "a plain integer has no scale")
    return operator.infer(_as_quantized(call))


def _lowest(spec: TensorSpec) -> int:
    """TOSA's int4 is symmetric."""
    return int(spec.dtype.lowest) + (spec.dtype is I4)


def _check_values(operator: Operator, case: Case, operands: Arrays) -> None:
    if _is_unscaled(case):
        fits = (operands[1] >= _lowest(case.operands[1])).all()
        require(fits, "TOSA's 4-bit weights must lie from -7 to 7")
    operator.check_values(case, operands)


def _fill(operator: Operator, case: Case, stream: Stream) -> Arrays:
    """Over the whole of each type, unless a sum could then overflow."""
    if not _is_unscaled(case):
        return operator.fill(case, stream)
    inner = _as_quantized(case)
    data, weights, *bias = inner.operands
    ranges: list[tuple[float, float]] = [
        (_lowest(spec) - spec.stored_zero, spec.dtype.highest - spec.stored_zero)
        for spec in (data, weights)
    ]
    if case.data in ("aligned", "opposed"):
        (_, top), (low, high) = ranges
        of_weights = (_LARGE * high, high) if case.data == "aligned" else (low, _LARGE * low)
        ranges = [(_LARGE * top, top), of_weights]
    limit = int(sum_limit(inner).item()) - 1
    room = limit // 2 if bias else limit
    largest = terms_of(inner) * math.prod(max(-low, high) for low, high in ranges)
    divisor = math.sqrt(max(largest / room, 1))

    def factor(spec: TensorSpec, low: float, high: float) -> Array:
        if case.data == "extremes":
            return np.maximum(extremes(spec, stream), _lowest(spec))
        steps = stream.integers(spec.size, int(low / divisor), int(high / divisor))
        return saturated(spec, steps.reshape(spec.shape))

    return [
        factor(data, *ranges[0]),
        factor(weights, *ranges[1]),
        *(stream.integers(spec.size, -room, room).astype(spec.dtype.storage) for spec in bias),
    ]


def _words(operator: Operator, call: Call[TosaZeroPoints]) -> Iterator[str]:
    yield from operator.words(_as_quantized(call))
    for name in ZERO_POINTS:
        if (zero := getattr(call.attributes, name)) is not None:
            yield "fed" * (name in call.parameters) + attribute_word(name, zero)


def _faults(right: DotProduct) -> list[Fault]:
    """On translated calls."""

    def uncentred(case: Case, multiply: Multiply, data: Array, weights: Array) -> Array:
        return right.contract(case, multiply, data + case.operands[0].stored_zero, weights)

    def in_bytes(a: Array, b: Array) -> Array:
        return np.asarray(wrapped(a, 8) @ wrapped(b, 8))

    of_i8 = only_kernels([I8], "it is a fault of TOSA's i8 kernels")
    return [
        right.fault(
            "input_zp_ignored",
            "the operand `input_zp` is not subtracted",
            lambda case: case.operands[0].stored_zero,
            contract=uncentred,
        ).within(of_i8),
        right.misreading_weights(
            "weight_zp_ignored",
            "the operand `weight_zp` is not subtracted",
            lambda case, weights: weights + case.operands[1].stored_zero,
            lambda case: case.operands[1].stored_zero,
        ).within(of_i8),
        right.fault(
            "centred_factors_of_8_bits",
            "a factor less its zero point is kept in 8 bits, though it needs 9",
            bool,
            multiply=in_bytes,
        ).within(of_i8),
        right.fault(
            "summed_in_f32",
            "an integer sum goes through a float32",
            bool,
            multiply=lambda a, b: (a @ b).astype(np.float32).astype(np.float64),
        ).within(only_kernels(UNSCALED, "only an unscaled sum shows its lowest bits")),
    ]


_FED_REFUSED = Fault(
    "fed_zero_point_refused",
    "zero points are taken only as constants",
    refusing,
    lambda case: case.parameters,
    (only_kernels([I8], "only i8 is tested with zero points at run time"),),
)


def with_integer_sums(operator: Operator, right: DotProduct) -> Operator:
    """For a finished operator, whose attributes are `TosaZeroPoints`."""
    has_nibbles = I4 in operator.operands[1].types_for(I8)
    translated = _TRANSLATION.of(operator.extended(faults=_faults(right)))
    return translated.extended(
        check_values=partial(_check_values, translated),
        parameters=dict.fromkeys(ZERO_POINTS, (I8,)),
        infer=partial(_infer, operator),
        calibrate=lambda call: call if _is_unscaled(call) else operator.calibrate(call),
        fill=partial(_fill, operator),
        words=partial(_words, operator),
        rules=[UNSHIFTED_WORDS, *[UNSHIFTED_NIBBLES] * has_nibbles],
        faults=[_FED_REFUSED],
    )
