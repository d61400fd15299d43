"""What the operators that pick an element share: their rules, data, calls and faults."""

from collections.abc import Callable, Collection, Iterator
from functools import partial

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Fault
from verif.core.formats import FORMATS
from verif.core.rule import require
from verif.ops.kit.arithmetic.comparing import MISRANKINGS, ignores_nan, nan_mode_faults
from verif.ops.kit.arithmetic.extrema import maximum, maximum_number, minimum, minimum_number
from verif.ops.kit.arithmetic.steps import load, store
from verif.ops.kit.operator import Operator
from verif.ops.reductions import patterns
from verif.ops.reductions.calls import call_along
from verif.ops.reductions.faults import running, wrong_fold
from verif.ops.reductions.lines import Fold, matrix_shape
from verif.ops.reductions.patterns import Pattern

UP, DOWN = 1, -1
"""The direction in which the wanted element lies."""


def best(direction: int, case: Case, lines: Array) -> Array:
    is_ignoring = ignores_nan(case) and case.dtype.is_float
    picks = {UP: (maximum, maximum_number), DOWN: (minimum, minimum_number)}[direction]
    initial = np.nan if is_ignoring else worst(direction, case.dtype)
    return picks[is_ignoring].reduce(lines, 1, initial=initial)


def worst(direction: int, dtype: DType) -> float:
    if dtype.is_float or dtype.is_quantized:
        return -direction * np.inf
    return dtype.lowest if direction == UP else dtype.highest


def formats_for_nan(call: Call, propagating: Collection[str]) -> set[str]:
    """Those that have the rule for NaN that the call states, if it states one."""
    if "nan_mode" not in call.attributes.stated:
        return set(FORMATS)
    return set(propagating) if call.attributes.nan_mode == "propagate" else {"tosa"}


def require_nan_mode(case: Case, operands: Arrays) -> None:
    is_settled = "nan_mode" in case.attributes.stated or not np.isnan(operands[0]).any()
    require(is_settled, "an input with a NaN needs nan_mode, as most formats have no rule for it")


def patterns_toward(direction: int) -> dict[str, Pattern]:
    def band(low: float, high: float) -> Pattern:
        return patterns.band(low, high) if direction == UP else patterns.band(1 - high, 1 - low)

    def worst_finite(case: Case, stream: Stream) -> Array:
        end = case.dtype.lowest if direction == UP else case.dtype.highest
        return load(case.operands[0], patterns.constant(end)(case, stream))

    def special(case: Case, stream: Stream) -> Array:
        groups = (np.inf,), (-np.inf,), (case.dtype.highest, np.inf), (np.inf, np.inf)
        signed = [direction * np.array(group) for group in groups]
        return patterns.planted(patterns.ANYWHERE, signed)(case, stream)

    nans = (np.nan,), (np.nan, np.inf, -np.inf), (np.nan,) * 11, ()
    return {
        "distinct": patterns.ANYWHERE,
        "needle": patterns.needle(band(0.1, 0.8), band(0.85, 1)),
        "onesign": patterns.ONE_SIGN,
        "close": _close,
        "extremes": patterns.planted(worst_finite),
        "special": special,
        "infinite": patterns.constant(-direction * np.inf),
        "nan": patterns.planted(patterns.ONE_SIGN, nans),
    }


def value_calls(operator: Operator, dtype: DType) -> Iterator[Call]:
    call = partial(call_along, operator, dtype)
    yield call((6, 13), (1,), "signs", "onesign")
    yield call((12, 21), (1,), "ties", "close")
    yield call((48, 3), (1,), "extremes", "extremes")
    if dtype.is_float:
        yield call((20, 5), (1,), "special", "special")
        yield call((2, 3), (1,), "special", "infinite")
        yield call((44, 11), (1,), "special", "nan", nan_mode="propagate")
        yield call((44, 11), (1,), "special", "nan", nan_mode="ignore")


def comparing_faults(fold: Fold, direction: int, propagating: Collection[str]) -> Iterator[Fault]:
    def ranking_by(name: str, explanation: str, key: Fold) -> Fault:
        def wrong(case: Case, lines: Array) -> Array:
            keys = direction * key(case, lines).astype(np.float64)
            is_best = keys == keys.max(1, keepdims=True)
            return fold(case, np.where(is_best, lines, worst(direction, case.dtype)))

        return wrong_fold(name, explanation, wrong, lambda c: "nan_mode" not in c.attributes.stated)

    def seen(key: Callable[[Array], Array], case: Case, lines: Array) -> Array:
        return key(store(case.operands[0], lines))

    yield ranking_by("comparison_reversed", "the wrong end is chosen", lambda _, lines: -lines)
    for name, explanation, scope, key in MISRANKINGS:
        yield ranking_by(name, explanation, partial(seen, key)).within(scope)
    yield wrong_fold(
        "starts_from_zero",
        "the best value so far starts at zero",
        lambda case, lines: fold(case, np.where(direction * lines < 0, 0, lines)),
    )
    yield from nan_mode_faults(running(fold), propagating)


def _close(case: Case, stream: Stream) -> Array:
    """Neighbouring values of the type, each several times. Every third float line is near 0."""
    spec = case.operands[0]
    steps = stream.integers(spec.size, 0, 3).reshape(matrix_shape(case))
    if not case.dtype.is_float:
        return load(spec, int(case.dtype.highest) - 9 + steps)
    near_one = 1 + steps * 2.0**-case.dtype.fraction_bits
    zeros = np.array([-1.0, -1.0, -0.0, 0.0])[steps]
    return np.asarray(np.choose(np.arange(len(steps))[:, None] % 3, [near_one, -near_one, zeros]))
