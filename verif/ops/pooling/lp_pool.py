"""lp_pool: the p-norm of each window, over one to three spatial axes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Exemption, Fault, only_formats, only_types
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.kit import faults as common
from verif.ops.kit.arithmetic import elementary
from verif.ops.kit.arithmetic.activation import ACTIVATIONS, clamped
from verif.ops.kit.arithmetic.bounds import Accuracy, epsilon, from_float32
from verif.ops.kit.arithmetic.half_precision import accumulation_error, f16_arithmetic
from verif.ops.kit.arithmetic.response import BY_SIZE
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import PAST_COUNTERS
from verif.ops.kit.types import F32, FLOATS
from verif.ops.pooling import lean_calls, reference
from verif.ops.pooling.channels_first import as_channels_first, in_either_layout
from verif.ops.pooling.family import ACTIVATION_FAULTS, pooling
from verif.ops.pooling.forms import named_padding_only, onnx_pool, tflite_l2_pool
from verif.ops.pooling.readers import onnx_readers, tflite_reader
from verif.ops.pooling.reference import TAPS, Pool, Pooling, window_size

_HIGHEST_P = 24
"""Float32 holds the sum of any window's powers of the usual values."""
_VALUES = (
    *(lean_calls.SMALL._replace(tag="special", data=data) for data in ("infinities", "nan")),
    lean_calls.Row("long", PAST_COUNTERS, PAST_COUNTERS, channels=1, data="needles"),
)


class Norm(Pool):
    p: int = 2
    is_averaged: bool = False
    """TFLite's L2 pool: before the root, the sum is divided by the taps inside the image."""


def _infer(call: Call[Norm]) -> list[TensorSpec]:
    axes, pool = len(call.operands[0].shape) - 2, call.attributes
    require(1 <= axes <= 3, "the input must have 3, 4 or 5 axes")
    require(1 <= pool.p <= _HIGHEST_P, f"p must lie from 1 to {_HIGHEST_P}")
    is_l2 = pool.p == 2 and axes == 2
    require(is_l2 or not pool.is_averaged, "is_averaged needs a p of 2, and two spatial axes")
    require(pool.is_averaged or pool.activation == "none", "an activation needs is_averaged")
    return reference.infer(call, axes)


def _powers(case: Case[Norm], values: Array) -> Array:
    return np.asarray(reduce(np.multiply, [np.abs(values)] * case.attributes.p))


def _in_order(terms: Array) -> Array:
    """Unlike `sum`, this adds in one order on every processor."""
    return np.asarray(terms.cumsum(TAPS).take(-1, TAPS))


def _root(case: Case[Norm], sums: Array, counts: Array) -> Array:
    p = case.attributes.p
    sums = sums / counts if case.attributes.is_averaged else sums
    if p <= 2:
        return np.asarray(np.sqrt(sums)) if p == 2 else sums
    return elementary.power(sums, np.asarray(1 / p))


NORM = Pooling(
    fold=lambda case, taps: _in_order(_powers(case, taps)), neutral=lambda case: 0.0, divide=_root
)


def _check_values(case: Case[Norm], operands: Arrays) -> None:
    real = case.dtype.to_real(operands[0])
    finite = np.where(np.isfinite(real), real, 0.0)
    with np.errstate(over="ignore"):
        largest = NORM.folded(case, finite).max(initial=0)
        least = _powers(case, finite[finite != 0]).min(initial=1)
    require(largest <= F32.highest / 2, "a window's powers must add up to less than 2^127")
    require(least >= 2.0**-1000, "the power of an element must be 0 or at least 2^-1000")


def _norms(case: Case, image: Array) -> Array:
    return NORM.divided(case, NORM.folded(case, image))


def _powers_sum_and_root(case: Case[Norm], exact: Array, image: Array) -> Array:
    """The family's page derives it, from TOSA's rules for POW and for a dot product."""
    taps, p = window_size(case), case.attributes.p
    size = np.where(np.isfinite(exact) & (exact > 0), exact, 1.0)
    of_sum = taps + 5 + 15 * elementary.log(np.asarray(float(taps)))
    rounded = epsilon(F32) * size * (8 + 16 * np.abs(elementary.log(size)) + of_sum / p)
    kept = np.maximum(NORM.folded(case, image) - 2 * taps * F32.smallest_normal, 0)
    return np.where(exact == 0, 0.0, rounded + exact - NORM.divided(case, kept))


def _f16_error(case: Case, exact: Array, image: Array) -> Array:
    return accumulation_error(exact, exact, window_size(case))


def _norms_within(accuracy: Accuracy, case: Case, operands: Arrays) -> Sequence[Expected]:
    return [clamped(case, each) for each in Arithmetic(_norms, accuracy).reference(case, operands)]


def _calls(operator: Operator) -> Iterator[Call]:
    yield from lean_calls.table_calls(operator, 2)
    for dtype in operator.types:
        others = [
            *(row.call(operator, dtype, 2) for row in _VALUES),
            *(lean_calls.PADDED.call(operator, dtype, axes, p=3) for axes in (1, 3)),
            *(lean_calls.SMALL.call(operator, dtype, 2, p=p) for p in (1, 2, 5, _HIGHEST_P)),
            *(lean_calls.WHOLE.call(operator, dtype, n, is_global=True, p=n) for n in (1, 3)),
        ]
        yield from (as_channels_first(call).tagged("nchw") for call in others)
    yield from _averaged_calls(operator)


def _averaged_calls(operator: Operator) -> Iterator[Call]:
    def averaged(row: lean_calls.Row, **others: object) -> Call:
        return row.call(operator, F32, 2, is_averaged=True, **others)

    small = lean_calls.SMALL
    yield from map(averaged, (lean_calls.SAME, *lean_calls.LONG, *lean_calls.NAMED_PADDINGS))
    yield from map(averaged, _VALUES)
    yield from (averaged(small._replace(data="bands"), activation=name) for name in ACTIVATIONS)
    yield averaged(small._replace(tag="dynamic", batch=3)).with_dynamic(0).variant("dynamic")


def _own_faults() -> Iterator[Fault]:
    def is_averaged(case: Case[Norm]) -> bool:
        return case.attributes.is_averaged

    def signed_powers(case: Case[Norm], taps: Array) -> Array:
        return _in_order(_powers(case, taps) * np.sign(taps))

    in_onnx = only_formats(["onnx"], "TFLite's pool has a p of 2, and is averaged")
    in_tflite = only_formats(["tflite"], "only TFLite's pool is averaged")
    in_f32 = only_types([F32], "TFLite's pool is in f32")
    yield NORM.fault("root_omitted", "the sum of the powers is the result", divide=None)
    yield NORM.fault(
        "absolute_value_omitted",
        "an odd power keeps the element's sign",
        lambda case: case.attributes.p % 2,
        fold=signed_powers,
    ).within(in_onnx)
    yield Fault(
        "p_ignored",
        "p is always taken to be 2",
        common.misreading(NORM.run, p=2),
        lambda case: case.attributes.p != 2,
    ).within(in_onnx)
    yield Fault(
        "norm_averaged",
        "the sum is divided by the number of taps, as in TFLite's L2 pool",
        common.misreading(NORM.run, is_averaged=True),
        lambda case: not is_averaged(case),
    ).within(in_onnx)
    yield Fault(
        "division_omitted",
        "the sum is not divided, as in ONNX's LpPool",
        common.misreading(NORM.run, is_averaged=False),
        is_averaged,
    ).within(in_tflite, in_f32)
    yield NORM.fault(
        "padding_always_counted",
        "the divisor counts padding though it is to be left out",
        is_averaged,
        count=lambda case, axis: np.full(axis.places, axis.kernel),
    ).within(in_tflite, in_f32)


_CHANNELS_LAST = pooling(
    "lp_pool",
    NORM,
    lambda call: call,
    attributes=Norm,
    check_values=_check_values,
    meant_for=lambda call: ["tflite"] if call.attributes.is_averaged else ["onnx"],
    reference=partial(_norms_within, from_float32(_powers_sum_and_root)),
    response=replace(BY_SIZE, terms=window_size),
    computation=Computation.ROUNDED,
    tolerated_answers=[f16_arithmetic(partial(_norms_within, _f16_error))],
    forms=[tflite_l2_pool(), onnx_pool("LpPool", FLOATS)],
).extended(
    infer=_infer,
    calls=_calls,
    random_calls=lambda operator, stream: lean_calls.random_calls(
        operator, stream, stream.integer(1, 3)
    ),
    readers=[*onnx_readers("LpPool", None), tflite_reader("L2_POOL_2D", is_averaged=True)],
    faults=_own_faults(),
    exemptions=[
        named_padding_only("tflite"),
        Exemption("only TFLite fuses an activation", formats=["onnx"]).of(ACTIVATION_FAULTS),
    ],
)
LP_POOL = in_either_layout(replace(_CHANNELS_LAST, rules=[reference.NO_CROPPING]), NORM.run)
