"""The response of an operator that picks the best elements of each line."""

from collections.abc import Callable

import numpy as np

from verif.core.answer import Interval
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.ops.kit.arithmetic.response import RISING, Response
from verif.ops.reductions.lines import to_lines


def ranked(
    picks_largest: Callable[[Case], bool], count: Callable[[Case], int] = lambda case: 1
) -> Response:
    """No error may be able to change which `count` elements come first, or their order."""

    def is_certain(case: Case, limits: Interval, *parameters: Interval) -> Array:
        worst, best = limits if picks_largest(case) else (-limits.upper, -limits.lower)
        worst, best = to_lines(case, worst), to_lines(case, best)
        order = np.argsort(-worst, axis=1, kind="stable")
        worst, best = np.take_along_axis(worst, order, 1), np.take_along_axis(best, order, 1)
        is_exact = worst == best  # Between two exact elements, the rule for ties decides.
        of_inexact = _best_after(np.where(is_exact, -np.inf, best))
        rival = np.where(is_exact, of_inexact, _best_after(best))
        return np.asarray(worst > rival)[:, : count(case)]

    return RISING.requiring(is_certain, "the elements that win must be apart from the others")


def _best_after(lines: Array) -> Array:
    padded = np.pad(lines, ((0, 0), (0, 1)), constant_values=-np.inf)
    return np.maximum.accumulate(padded[:, :0:-1], axis=1)[:, ::-1]
