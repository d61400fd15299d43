"""One tolerance for a whole tensor, for harnesses that cannot hold a bound per element."""

from collections.abc import Sequence
from decimal import ROUND_CEILING, Context
from typing import NamedTuple

import numpy as np

from verif.core.answer import Expected
from verif.core.dtypes import Array, DType
from verif.export.layout import LeftOut

SEVERAL_RESULTS = "several distinct results are correct, and the layout holds one"
# A harness may do its comparison in f16.
_MARGIN = 1 + 2.0**-9
_THREE_DIGITS = Context(prec=3, rounding=ROUND_CEILING)


class Tolerance(NamedTuple):
    """An element may be off by `absolute` plus `relative` times its unit. One of them is zero."""

    absolute: float
    relative: float


def reach(centre: Array, accepted: Sequence[Expected], dtype: DType) -> Array:
    """How far from each finite real `centre` the intervals that hold it extend.

    Overflow and flushing count as far as the last normal number, beyond which they begin.
    """
    furthest = np.zeros(centre.shape)
    rounded = dtype.to_real(dtype.from_real(centre))
    finite = np.where(np.isfinite(centre), centre, np.nan)
    for interval in (each for expected in accepted for each in expected.accepted):
        lower, upper = map(dtype.to_real, interval)
        below = finite - np.maximum(lower, dtype.lowest)
        above = np.minimum(upper, dtype.highest) - finite
        if dtype.is_float:
            below = np.where(lower == 0, finite - dtype.smallest_normal, below)
            above = np.where(upper == 0, -dtype.smallest_normal - finite, above)
        holds = (lower <= rounded) & (rounded <= upper)
        furthest = np.fmax(furthest, np.where(holds, np.maximum(below, above), 0))
    return furthest


def tightest(centre: Array, needed: Array, unit: Array, spacing: Array) -> Tolerance:
    """Of the two tolerances that cover `needed` everywhere, the smaller at the typical element."""
    if not (inexact := needed > 0).any():
        return Tolerance(0, 0)
    typical = np.isfinite(centre) & (centre != 0)
    typical = typical if typical.any() else inexact
    choices = [Tolerance(_round_up(needed.max()), 0)]
    if unit[inexact].all():
        choices.append(Tolerance(0, _round_up((needed[inexact] / unit[inexact]).max())))

    def allowed(choice: Tolerance) -> Array:
        return np.asarray(choice.absolute + choice.relative * unit[typical])

    best = min(choices, key=lambda choice: float(np.median(allowed(choice))))
    sharp = np.maximum(4 * np.maximum(needed, spacing), np.abs(centre) / 100)
    if np.mean(allowed(best) > sharp[typical]) > 0.5:
        raise LeftOut("one tolerance for all elements would leave most of them untested")
    return best


def _round_up(number: float) -> float:
    return float(_THREE_DIGITS.create_decimal_from_float(float(number) * _MARGIN))
