"""The faults of every unary operator, and the kinds of wrong function that several have."""

from collections.abc import Callable

import numpy as np

from verif.core.dtypes import Array, DType
from verif.core.fault import Condition, Exemption, Fault, only_kernels
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES, QUANTIZED_TYPES, elementwise_faults
from verif.ops.kit.arithmetic.rounding import rounded_to, to_top_bits
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.faults import Change, before
from verif.ops.kit.types import BF16, F16, F32, QI16
from verif.ops.unary.accuracy import Function, applied

F32_ONLY = only_kernels([F32], "it is within the bound, or out of the range, of a narrower type")
_QI16_ONLY = only_kernels(
    [QI16], "only 16-bit quantized types need more than one table entry's bits"
)

WIDE_BOUND = Exemption("the bound allows a whole place").of("result_chopped")
EXACT_RESULT = Exemption("the result needs no rounding").of("result_chopped")
NOT_NEGATIVE = Exemption("no result is negative", [QI16]).of("result_in_narrow_range")
LEVELS_OFF = Exemption("the result is finite, and constant for large inputs").of(
    "infinity_saturated overflow_saturated"
)
LARGEST_OVERFLOWS = Exemption("the largest float's result is infinite too").of("infinity_saturated")
WIDE_BOUND_IN_F16 = Exemption("the bound is wider than what bf16 loses", [F16]).of("read_as_bf16")
WIDE_BOUND_IN_BF16 = Exemption("the bound of bf16 is wider", [BF16])
NO_OVERFLOW = Exemption("no result is infinite").of("overflow_saturated")


def common_faults(right: Arithmetic) -> list[Fault]:
    def reading(name: str, how: str, change: Change, scope: Exemption = QUANTIZED_TYPES) -> Fault:
        return Fault(name, how, before(right.run, change)).within(scope)

    def narrowed(dtype: DType, x: Array) -> Array:
        return dtype.from_real(rounded_to(BF16, dtype.to_real(x)))

    def one_low(dtype: DType, x: Array) -> Array:
        return np.asarray(np.maximum(x.astype(int) - (128 if dtype is QI16 else 1), dtype.lowest))

    return [
        *elementwise_faults(right),
        reading("read_as_bf16", "floats are narrowed to bf16", narrowed, FLOAT_TYPES).within(
            Exemption("the input is bf16 already", [BF16])
        ),
        reading(
            "table_halves_swapped",
            "a table's index has its top bit inverted",
            lambda dtype, x: x ^ np.array(2 ** (dtype.bits - 1)).astype(x.dtype),
        ),
        reading("table_index_one_low", "a table is read one entry too low", one_low),
        reading(
            "table_end_wraps",
            "the highest input reads a table's first entry",
            lambda dtype, x: np.where(x == dtype.highest, dtype.lowest, x),
        ),
        reading(
            "lowest_input_bit_dropped",
            "the input's lowest bit is not read",
            lambda _, x: x >> 1 << 1,
        ),
        reading(
            "table_not_interpolated",
            "the 7 bits below a table's index are ignored",
            lambda _, x: x >> 7 << 7,
            _QI16_ONLY,
        ),
        Fault(
            "output_has_input_scale",
            "the result is stored with the input's scale and zero point",
            lambda case, operands: right.run(case.but(outputs=case.operands), operands),
        ).within(QUANTIZED_TYPES),
    ]


def computing(
    name: str,
    explanation: str,
    function: Function,
    *scope: Exemption,
    applies: Condition = lambda case: True,
) -> Fault:
    """Another function is computed, and is stored as it should be."""
    wrong = Arithmetic(applied(function), is_elementwise=True)
    return Fault(name, explanation, wrong.run, applies, scope)


def misreading(name: str, explanation: str, function: Function, **read_as: object) -> Fault:
    """Those attributes have these values, whatever the call says."""
    return computing(
        name,
        explanation,
        lambda x, **attributes: function(x, **attributes | read_as),
        applies=lambda case: any(getattr(case.attributes, k) != v for k, v in read_as.items()),
    )


def in_f32(name: str, explanation: str, function: Function) -> Fault:
    """The same, where only f32 is wide enough to show it."""
    return computing(name, explanation, function, F32_ONLY)


def _on_input(change: Callable[[Array], Array], function: Function) -> Function:
    return lambda x, **attributes: function(change(x), **attributes)


def clamped_input(function: Function, limit: float, scope: Exemption = FLOAT_TYPES) -> Fault:
    wrong = _on_input(lambda x: np.clip(x, -limit, limit), function)
    explanation = f"the argument is clamped to {limit:g} on either side"
    return computing(f"argument_clamped_at_{limit:g}", explanation, wrong, scope)


def wrapped_input(function: Function, limit: int, scope: Exemption = FLOAT_TYPES) -> Fault:
    def wrapped(x: Array) -> Array:
        is_past = np.isfinite(x) & (np.abs(x) >= limit)
        return np.where(is_past, (x + limit) % (2 * limit) - limit, x)

    explanation = f"the argument goes through fixed point, which wraps at {limit}"
    return computing("argument_wraps", explanation, _on_input(wrapped, function), scope)


def pole_faults(function: Function) -> list[Fault]:
    """Of a function that is infinite at zero."""
    unsigned = _on_input(np.abs, function)
    finite = _on_input(lambda x: np.where(x == 0, 2.0**-14, x), function)
    return [
        computing("sign_ignored", "the input's sign is not read", unsigned, FLOAT_TYPES),
        computing("zero_is_finite", "zero is replaced by a small number", finite, FLOAT_TYPES),
    ]


def interpolated(function: Function, spacing: float) -> Fault:
    def wrong(x: Array, **attributes: object) -> Array:
        left = np.floor(x / spacing) * spacing
        start, end = (function(at, **attributes) for at in (left, left + spacing))
        line = start + (end - start) * (x - left) / spacing
        return np.where(np.isfinite(line), line, function(x, **attributes))

    explanation = f"a straight line joins table entries that are {spacing:g} apart"
    return computing("coarse_table", explanation, wrong)


def short_result(function: Function, bits: int) -> Fault:
    def wrong(x: Array, **attributes: object) -> Array:
        return to_top_bits(np.trunc, bits, function(x, **attributes))

    return in_f32(f"result_of_{bits}_bits", f"the result has only {bits} good bits", wrong)


def coarse_kernels(function: Function, spacing: float, bits: int) -> list[Fault]:
    """A narrow argument, a table with entries that far apart, and a result of so few bits."""
    return [
        wrapped_input(function, 128),
        interpolated(function, spacing),
        short_result(function, bits),
    ]


def one_newton_step(root: int, seed_bits: int, scope: Exemption) -> Fault:
    """Towards x^(-1/root)."""

    def wrong(x: Array) -> Array:
        exact = 1 / (np.sqrt(x) if root == 2 else x)
        seed = to_top_bits(np.trunc, seed_bits, exact)
        better = seed * (1 + (1 - x * seed * (seed if root == 2 else 1)) / root)
        return np.where(np.isfinite(better), better, exact)

    explanation = f"a {seed_bits}-bit estimate gets only one of Newton's steps"
    return computing(f"one_step_from_{seed_bits}_bits", explanation, wrong, scope)
