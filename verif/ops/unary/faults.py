"""The faults that every row gets, and the row's own mistakes as faults."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, Fault
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.faults import (
    FLOAT_TYPES,
    QUANTIZED_TYPES,
    Scope,
    limited,
    loading_faults,
    scoped,
    storing_faults,
)
from verif.ops.kit.arithmetic.rounding import rounded_to, to_top_bits
from verif.ops.kit.arithmetic.steps import Arithmetic, load
from verif.ops.kit.elementwise_faults import layout_faults
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.rules import rule_accepted
from verif.ops.kit.types import BF16, F32, QI16
from verif.ops.unary.row import Function, Illegal, Mistake, Unary, computing

F32_ONLY: Scope = ((F32,), "it is within the bound, or out of the range, of a narrower type")
_QI16_ONLY: Scope = ((QI16,), "only 16-bit quantized types need more than one table entry's bits")

WIDE_BOUND = Harmless("result_chopped", "the bound allows a whole place")
EXACT_RESULT = Harmless("result_chopped", "the result needs no rounding")
NOT_NEGATIVE = Harmless("result_in_narrow_range", "no result is negative", (QI16,))
LEVELS_OFF = Harmless(
    "infinity_saturated overflow_saturated", "the result is finite, and constant for large inputs"
)


class _StoringAsInput(Arithmetic):
    def run(self, case: Case, operands: Arrays) -> list[Array]:
        return super().run(replace(case, outputs=case.operands), operands)


def all_faults(row: Unary, right: Arithmetic, illegal: Sequence[Illegal]) -> list[Fault]:
    return [
        *layout_faults(right.run),
        *loading_faults(right).values(),
        *storing_faults(right).values(),
        *_misread_inputs(right),
        scoped(
            "output_has_input_scale",
            "the result is stored with the input's scale and zero point",
            _StoringAsInput(right.compute),
            QUANTIZED_TYPES,
        ),
        *(_fault_of(right, mistake) for mistake in row.mistakes),
        *(_accepted(each) for each in illegal if not each.advisory),
    ]


def interpolated(function: Function, spacing: float) -> Mistake:
    def wrong(x: Array, **attributes: object) -> Array:
        left = np.floor(x / spacing) * spacing
        start, end = (function(at, **attributes) for at in (left, left + spacing))
        line = start + (end - start) * (x - left) / spacing
        return np.where(np.isfinite(line), line, function(x, **attributes))

    explanation = f"a straight line joins table entries that are {spacing:g} apart"
    return Mistake("coarse_table", explanation, wrong)


def clamped_input(function: Function, limit: float, types: Scope = FLOAT_TYPES) -> Mistake:
    def wrong(x: Array, **attributes: object) -> Array:
        return function(np.clip(x, -limit, limit), **attributes)

    explanation = f"the argument is clamped to {limit:g} on either side"
    return Mistake(f"argument_clamped_at_{limit:g}", explanation, wrong, types)


def wrapped_input(function: Function, limit: int, types: Scope = FLOAT_TYPES) -> Mistake:
    def wrong(x: Array, **attributes: object) -> Array:
        is_past = np.isfinite(x) & (np.abs(x) >= limit)
        return function(np.where(is_past, (x + limit) % (2 * limit) - limit, x), **attributes)

    explanation = f"the argument goes through fixed point, which wraps at {limit}"
    return Mistake("argument_wraps", explanation, wrong, types)


def short_result(function: Function, bits: int, types: Scope = F32_ONLY) -> Mistake:
    def wrong(x: Array, **attributes: object) -> Array:
        return shortened(function(x, **attributes), bits)

    return Mistake(f"result_of_{bits}_bits", f"the result has only {bits} good bits", wrong, types)


def shortened(values: Array, bits: int) -> Array:
    return to_top_bits(np.trunc, bits, values)


def _fault_of(right: Arithmetic, mistake: Mistake) -> Fault:
    run = replace(right, compute=computing(mistake.function)).run
    return limited(Fault(mistake.name, mistake.explanation, run, mistake.applies), mistake.types)


def _accepted(illegal: Illegal) -> Fault:
    elsewhere = Exemption(
        "the rule is tested in one type of the format that states it",
        lambda dtype, format_name: (dtype, format_name) != (illegal.dtype, illegal.format),
    )
    return rule_accepted(illegal.word, illegal.rule, elsewhere)


def _misread_inputs(right: Arithmetic) -> Iterator[Fault]:
    def reading(change: Callable[[DType, Array], Array]) -> Arithmetic:
        def wrong(spec: TensorSpec, stored: Array) -> Array:
            return load(spec, change(spec.dtype, stored))

        return replace(right, load=wrong)

    for name, explanation, scope, change in _MISREAD:
        yield scoped(name, explanation, reading(change), scope)


_MISREAD: tuple[tuple[str, str, Scope, Callable[[DType, Array], Array]], ...] = (
    (
        "read_as_bf16",
        "floats are narrowed to bf16",
        FLOAT_TYPES,
        lambda dtype, x: dtype.from_real(rounded_to(BF16, dtype.to_real(x))),
    ),
    (
        "table_halves_swapped",
        "a table's index has its top bit inverted",
        QUANTIZED_TYPES,
        lambda dtype, x: x ^ np.array(2 ** (8 * x.itemsize - 1)).astype(x.dtype),
    ),
    (
        "table_index_one_low",
        "a table is read one entry too low",
        QUANTIZED_TYPES,
        lambda dtype, x: np.maximum(x.astype(int) - (128 if dtype is QI16 else 1), dtype.lowest),
    ),
    (
        "table_end_wraps",
        "the highest input reads a table's first entry",
        QUANTIZED_TYPES,
        lambda dtype, x: np.where(x == dtype.highest, dtype.lowest, x),
    ),
    (
        "lowest_input_bit_dropped",
        "the input's lowest bit is not read",
        QUANTIZED_TYPES,
        lambda dtype, x: x >> 1 << 1,
    ),
    (
        "table_not_interpolated",
        "the 7 bits below a table's index are ignored",
        _QI16_ONLY,
        lambda dtype, x: x >> 7 << 7,
    ),
)
