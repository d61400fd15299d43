"""What the integer kernels share. All is in int64."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.rule import require
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.fixed_point import (
    Emulation,
    Rounding,
    factor_of,
    litert_answers,
    require_factors,
    wrapped,
)
from verif.ops.stateful.layer import Constant, as_outputs

Compute = Callable[[Case, Arrays], Sequence[Expected] | None]
_OVERFLOW = "the sums, shifted left as their scales demand, must fit in 32 bits"


def ratio(first: float, second: float, divisor: float) -> float:
    """first * second / divisor, as the kernels form it in float32."""
    with np.errstate(over="ignore"):
        return float(np.float32(first) * np.float32(second) / np.float32(divisor))


def require_room(factor: float, largest_sum: float) -> None:
    """A factor of a half or more begins with a left shift."""
    require_factors(factor, below=max(0.5, min(2**30 / largest_sum, 2**7)))


def rescaled(sums: Array, factor: float, rounding: Rounding) -> Array:
    """A sum past 32 bits wraps, as it does in the kernels. Some published models have such."""
    fixed, sums = factor_of(factor), wrapped(sums, 32)
    left_shift = 31 - int(fixed.shift)
    require(left_shift <= 0 or int(np.abs(sums).max()) << left_shift < 2**31, _OVERFLOW)
    return rounding(sums, fixed)


def times_weights(steps: Array, weights: Constant) -> Array:
    return np.asarray(steps @ weights.stored.astype(np.int64).T)


def in_litert(emulate: Emulation) -> list[FormatAnswer]:
    """With either rounding. `emulate` gives the stored sequence of all invocations."""
    return [replace(each, compute=_by_invocation(each.compute)) for each in litert_answers(emulate)]


def in_tflite_micro(emulate: Emulation) -> Compute:
    """Its usual build rounds twice."""
    return in_litert(emulate)[0].compute


def _by_invocation(whole: Compute) -> Compute:
    def compute(case: Case, operands: Arrays) -> list[Expected] | None:
        found = whole(case, operands)
        return [Expected(each) for each in as_outputs(case, found[0].values)] if found else None

    return compute
