"""LiteRT's integer kernels for the functions that it does not tabulate per model, bit for bit."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic import elementary
from verif.ops.kit.arithmetic.fixed_point import (
    Factor,
    Rounding,
    factor_of,
    litert_answers,
    shift_rounding_away,
)
from verif.ops.kit.arithmetic.gemmlowp import (
    exp_of_negative,
    leading_zeros,
    times,
    two_over_one_plus,
)
from verif.ops.kit.arithmetic.quantization import centred, saturated, scale_of
from verif.ops.kit.types import QI8, QI16
from verif.ops.unary.row import FixedPoint

Kernel = Callable[[Case, Array], Array | None]
"""From the stored input, in int64, to the stored output; None where another kernel runs."""
Compute = Callable[[Case, Arrays], Sequence[Expected] | None]

# Bit i says that entry i of LiteRT's table is one above the rounded sigmoid.
_RAISED_ENTRIES = 1 << 255 | 0x800011009020440005C0467BAEFA7BD110
_Q3 = 2.0**-12
_ALMOST_ONE = 2**15 - 1


def with_16_bit_kernel(tables: FixedPoint, kernel: Kernel) -> FixedPoint:
    return _overriding(tables, _on_16_bits(kernel))


def with_rsqrt_kernel(tables: FixedPoint) -> FixedPoint:
    """LiteRT runs it on 8 bits only. TensorFlow Lite Micro runs it on 16 too, and has no table."""
    twice, once = litert_answers(partial(_rsqrt, QI8))
    micro_twice, micro_once = litert_answers(partial(_rsqrt, QI16))
    micro = (
        FormatAnswer(name, "tflite", f"TensorFlow Lite Micro's fixed point, {how}", like.compute)
        for name, how, like in (
            ("micro", "with double rounding", micro_twice),
            ("micro_single", "with single rounding", micro_once),
        )
    )
    return _overriding(tables, twice.compute, once, *micro)


def _overriding(tables: FixedPoint, own: Compute, *further: FormatAnswer) -> FixedPoint:
    """LiteRT's answer comes from a table only where `own` has none."""
    litert, *others = tables.answers
    either = replace(
        litert,
        source="LiteRT's table, or its fixed point with double rounding",
        compute=lambda case, operands: own(case, operands) or litert.compute(case, operands),
    )
    return replace(tables, answers=(either, *further, *others))


def optimized_answer(kernel: Kernel) -> FormatAnswer:
    source = "LiteRT's optimized kernel: gemmlowp's 16-bit fixed point"
    return FormatAnswer("litert_optimized", "tflite", source, _on_16_bits(kernel))


def _on_16_bits(kernel: Kernel) -> Compute:
    def compute(case: Case, operands: Arrays) -> list[Expected] | None:
        values = kernel(case, operands[0].astype(np.int64)) if case.dtype is QI16 else None
        return None if values is None else [Expected(np.asarray(values, QI16.storage))]

    return compute


def sigmoid_16(case: Case, stored: Array) -> Array:
    position = _in_table(case, stored)
    upper = _sigmoid_between_entries(position, 9, _ALMOST_ONE << 10)
    return np.asarray((np.where(position >= 0, upper, 2**25 - 1 - upper) + 2**9) >> 10)


def tanh_16(case: Case, stored: Array) -> Array:
    """2 sigmoid(2x) - 1."""
    position = _in_table(case, stored)
    upper = _sigmoid_between_entries(position, 8, (2**16 - 1) << 8) - 2**23
    return np.asarray((np.where(position >= 0, upper, -1 - upper) + 2**7) >> 8)


def _in_table(case: Case, stored: Array) -> Array:
    """The input in units of 2^-12 / 3, by a truncated multiplier of 15 bits."""
    factor, shift = float(scale_of(case.operands[0])) * 3 / _Q3, 0
    while factor * 2**shift <= _ALMOST_ONE / 2:
        shift += 1
    return np.asarray((stored * int(factor * 2**shift) + 2**shift // 2) >> shift)


def _sigmoid_between_entries(position: Array, bits: int, past_the_end: int) -> Array:
    table = _sigmoid_table()
    index, offset = np.divmod(np.abs(position), 2**bits)
    entry = np.minimum(index, len(table) - 2)
    line = (table[entry] << bits) + offset * (table[entry + 1] - table[entry])
    return np.where(index > entry, past_the_end, line)


@cache
def _sigmoid_table() -> Array:
    """Of i / 24, with 16 fraction bits."""
    rounded = np.rint(2**16 / (1 + elementary.exp(np.arange(256) / -24))).astype(np.int64)
    return np.asarray(rounded + [_RAISED_ENTRIES >> index & 1 for index in range(256)])


def gemmlowp_sigmoid(case: Case, stored: Array) -> Array | None:
    if scale_of(case.operands[0]) != _Q3:
        return None
    exps = exp_of_negative(-np.abs(stored), 3, bits=15)
    upper = np.minimum(two_over_one_plus(exps, bits=15) << 1, _ALMOST_ONE)
    return np.where(stored == 0, 2**14, np.where(stored > 0, upper, _ALMOST_ONE - upper))


def gemmlowp_tanh(case: Case, stored: Array) -> Array | None:
    factor = float(scale_of(case.operands[0])) / _Q3
    if factor not in (1, 2):
        return None
    x = np.clip(stored * int(factor), -_ALMOST_ONE - 1, _ALMOST_ONE)
    exps = exp_of_negative(-np.abs(x), 4, bits=15)
    size = np.minimum((two_over_one_plus(exps, bits=15) - 2**13) << 2, _ALMOST_ONE)
    return np.asarray(np.sign(x) * size)


def _rsqrt(dtype: DType, case: Case, operands: Arrays, rounding: Rounding) -> Array | None:
    """Five of Newton's steps in Q3, then a root with 20 fraction bits, and the output's factor."""
    if case.dtype is not dtype:
        return None
    (source,), (output,) = case.operands, case.outputs
    steps = centred(source, operands[0])
    pairs = (leading_zeros(steps) - 1) // 2 - 1
    half = shift_rounding_away(steps << 2 * pairs >> 1, 1)
    root = np.full_like(steps, 2**28)
    for _ in range(5):
        cube = times(times(root, root), root) << 6
        root = (times(3 * 2**27, root) - times(half, cube)) << 3
    root = times(root, round(2**31 * math.sqrt(0.5)))
    root = np.where(steps == 1, 2**31 - 1, root << np.maximum(pairs - 11, 0))
    fine = rounding(np.asarray(1), Factor(root, 22 - np.minimum(pairs, 11)))
    divisor = np.sqrt(np.float32(scale_of(source))) * np.float32(scale_of(output))
    multiplier, shift = factor_of(1 / float(divisor))
    return saturated(output, rounding(fine, Factor(multiplier, shift + 20)))
