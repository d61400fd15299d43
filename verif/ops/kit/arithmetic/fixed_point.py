"""Multiplying integers by a real factor, bit for bit as LiteRT and TOSA do. All is in int64."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from verif.core.answer import Expected, Interval
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.rule import require
from verif.ops.kit.answers import FormatAnswer


class Factor(NamedTuple):
    """multiplier / 2**shift. LiteRT's own shift is 31 - shift."""

    multiplier: Array
    shift: Array


Rounding = Callable[[Array, Factor], Array]
Emulation = Callable[[Case, Arrays, Rounding], Array | None]
"""From stored operands to the stored output; None where the kernel is not of this kind."""


def factor_of(real: ArrayLike) -> Factor:
    """The nearest factor with a multiplier in [2^30, 2^31)."""
    fraction, exponent = np.frexp(np.asarray(real, np.float64))
    multiplier = np.floor(fraction * 2**31 + 0.5).astype(np.int64)
    carry = multiplier >> 31
    return Factor(multiplier >> carry, 31 - exponent - carry)


def require_factors(*reals: ArrayLike, below: float = 2**15) -> None:
    """For the factors that a call's scales come to. Smaller ones need a shift past TOSA's 62."""
    is_held = all(np.all((np.asarray(x) >= 2.0**-32) & (np.asarray(x) < below)) for x in reals)
    require(is_held, "the scales must not be so far apart that fixed point cannot hold their ratio")


def shortened(factor: Factor) -> Factor:
    """With the 16-bit multiplier that goes with a 48-bit accumulator."""
    return Factor(np.minimum((factor.multiplier + 2**15) >> 16, 2**15 - 1), factor.shift - 16)


def round_once(values: Array, factor: Factor) -> Array:
    """Ties go up. This is TOSA's SINGLE_ROUND."""
    half = np.int64(1) << (factor.shift - 1)
    return np.asarray((values * factor.multiplier + half) >> factor.shift)


def round_twice(values: Array, factor: Factor) -> Array:
    """To the product's high word with ties up, then by the remaining shift with ties away."""
    first = np.minimum(factor.shift, 31)
    high = round_once(values, Factor(factor.multiplier, first))
    return shift_rounding_away(high, factor.shift - first)


def round_twice_upward(values: Array, factor: Factor) -> Array:
    """As a rounding multiply and a rounding shift instruction do: ties go up both times."""
    first = np.minimum(factor.shift, 31)
    high, rest = round_once(values, Factor(factor.multiplier, first)), factor.shift - first
    return np.asarray((high + ((np.int64(1) << rest) >> 1)) >> rest)


def shift_rounding_away(values: Array, shift: ArrayLike) -> Array:
    half = (np.int64(1) << np.asarray(shift)) >> 1
    return np.asarray(np.sign(values) * ((np.abs(values) + half) >> shift))


def wrapped(values: Array, bits: int) -> Array:
    """What a signed field of that width keeps."""
    return np.asarray((values + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1))


def litert_answers(emulate: Emulation) -> tuple[FormatAnswer, ...]:
    """LiteRT is built with either rounding. Its reference kernels must match one bit for bit."""
    return tuple(
        FormatAnswer(name, "tflite", source, _computing(emulate, rounding), emulates_witness=True)
        for name, source, rounding in (
            ("litert", "LiteRT's fixed point, with double rounding", round_twice),
            ("litert_single", "LiteRT's fixed point, with single rounding", round_once),
        )
    )


def _has_8_bits(case: Case) -> bool:
    return case.dtype in (DType.QI8, DType.QU8)


def optimized_answer(
    emulate: Emulation, applies: Callable[[Case], bool] = _has_8_bits
) -> FormatAnswer:
    """For 32-bit sums. A kernel's vector loop and its tail need not round alike."""

    def compute(case: Case, operands: Arrays) -> list[Expected] | None:
        if not applies(case):
            return None
        roundings = round_twice, round_once, round_twice_upward
        results = np.array([emulate(case, operands, rounding) for rounding in roundings])
        ordered = np.sort(results, 0)
        return [Expected(results[0, ...], (Interval(ordered[0, ...], ordered[-1, ...]),))]

    source = "any of the roundings that LiteRT's optimized kernels mix"
    return FormatAnswer("litert_optimized", "tflite", source, compute)


def tosa_answer(emulate: Emulation) -> FormatAnswer:
    """For a TOSA model that does what `emulate` does with single rounding."""
    compute = _computing(emulate, round_once)
    return FormatAnswer("tosa", "tosa", "TOSA 1.0's integer arithmetic", compute, True)


def _computing(
    emulate: Emulation, rounding: Rounding
) -> Callable[[Case, Arrays], list[Expected] | None]:
    def compute(case: Case, operands: Arrays) -> list[Expected] | None:
        values = emulate(case, operands, rounding) if case.dtype.is_quantized else None
        return None if values is None else [Expected(values)]

    return compute
