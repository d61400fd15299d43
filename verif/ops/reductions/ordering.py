"""What the operators share that pick the largest or smallest element of a line."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, Fault
from verif.core.formats import FORMATS
from verif.core.rule import require
from verif.ops.kit.arithmetic.comparing import MISRANKINGS, ignores_nan, nan_mode_faults
from verif.ops.kit.arithmetic.extrema import maximum, maximum_number, minimum, minimum_number
from verif.ops.kit.arithmetic.steps import load, store
from verif.ops.kit.nodes.forms import Form
from verif.ops.kit.operator import Operator
from verif.ops.reductions import patterns
from verif.ops.reductions.calls import call_along
from verif.ops.reductions.family import ALL_FLOATS, formats_for_axes, reduction
from verif.ops.reductions.faults import running, wrong_fold
from verif.ops.reductions.lines import Fold, matrix_shape
from verif.ops.reductions.patterns import Pattern

UP, DOWN = 1, -1
"""The direction in which the wanted element lies."""


def best(direction: int, case: Case, lines: Array) -> Array:
    is_ignoring = "nan_mode" in case.attributes.stated and ignores_nan(case) and case.dtype.is_float
    picks = {UP: (maximum, maximum_number), DOWN: (minimum, minimum_number)}[direction]
    initial = np.nan if is_ignoring else worst(direction, case.dtype)
    return picks[is_ignoring].reduce(lines, 1, initial=initial)


def worst(direction: int, dtype: DType) -> float:
    if dtype.is_float or dtype.is_quantized:
        return -direction * np.inf
    return dtype.lowest if direction == UP else dtype.highest


def with_ordered_zeros(lines: Array) -> Array:
    """For a fault: -0 lies below +0, and above every negative number."""
    return np.where((lines == 0) & np.signbit(lines), -1e-300, lines)


def require_no_nan(case: Case, operands: Arrays) -> None:
    has_nan = np.isnan(load(case.operands[0], operands[0])).any()
    require(not has_nan, "the input must have no NaN, as no format has a rule for it")


def _require_nan_mode(case: Case, operands: Arrays) -> None:
    has_nan = np.isnan(case.dtype.to_real(operands[0])).any()
    is_settled = "nan_mode" in case.attributes.stated or not has_nan
    require(is_settled, "an input with a NaN needs nan_mode, as most formats have no rule for it")


def _close(case: Case, stream: Stream) -> Array:
    """Neighbouring values of the type, each several times. Every third float line is near 0."""
    spec = case.operands[0]
    steps = stream.integers(spec.size, 0, 3).reshape(matrix_shape(case))
    if not case.dtype.is_float:
        return load(spec, int(case.dtype.highest) - 9 + steps)
    near_one = 1 + steps * 2.0**-case.dtype.fraction_bits
    zeros = np.array([-1.0, -1.0, -0.0, 0.0])[steps]
    return np.asarray(np.choose(np.arange(len(steps))[:, None] % 3, [near_one, -near_one, zeros]))


def patterns_toward(direction: int) -> dict[str, Pattern]:
    def band(low: float, high: float) -> Pattern:
        return patterns.band(low, high) if direction == UP else patterns.band(1 - high, 1 - low)

    def worst_finite(case: Case, stream: Stream) -> Array:
        end = case.dtype.lowest if direction == UP else case.dtype.highest
        stored = case.dtype.from_real(patterns.constant(end)(case, stream))
        return load(case.operands[0], stored)

    def special(case: Case, stream: Stream) -> Array:
        groups = (np.inf,), (-np.inf,), (case.dtype.highest, np.inf), (np.inf, np.inf)
        signed = [direction * np.array(group) for group in groups]
        return patterns.planted(patterns.ANYWHERE, signed)(case, stream)

    def zeros(case: Case, stream: Stream) -> Array:
        """The zeros win, in either order."""
        losers = patterns.constant(-direction)
        return patterns.planted(losers, [(0.0, -0.0), (-0.0, 0.0)])(case, stream)

    def with_nans(case: Case, stream: Stream) -> Array:
        end = np.inf if case.dtype.has_infinity else case.dtype.highest
        groups = (np.nan,), (np.nan, end, -end), (np.nan,) * 11, ()
        return patterns.planted(patterns.ONE_SIGN, groups)(case, stream)

    return {
        "distinct": patterns.ANYWHERE,
        "needle": patterns.needle(band(0.1, 0.8), band(0.85, 1)),
        "onesign": patterns.ONE_SIGN,
        "close": _close,
        "zeros": zeros,
        "extremes": patterns.planted(worst_finite),
        "special": special,
        "infinite": patterns.constant(-direction * np.inf),
        "nan": with_nans,
    }


def value_calls(operator: Operator, dtype: DType) -> Iterator[Call]:
    call = partial(call_along, operator, dtype)
    yield call((6, 13), (1,), "signs", "onesign")
    yield call((12, 21), (1,), "ties", "close")
    yield call((48, 3), (1,), "extremes", "extremes")
    if dtype.has_infinity:
        yield call((20, 5), (1,), "special", "special")
        yield call((2, 3), (1,), "special", "infinite")
    if dtype.is_float and "nan_mode" in operator.attribute_classes[0].fields():
        yield call((44, 11), (1,), "special", "nan", nan_mode="propagate")
        yield call((44, 11), (1,), "special", "nan", nan_mode="ignore")


def _comparing_faults(fold: Fold, direction: int, propagating: Collection[str]) -> Iterator[Fault]:
    def ranking_by(name: str, explanation: str, key: Fold) -> Fault:
        def wrong(case: Case, lines: Array) -> Array:
            keys = direction * key(case, lines).astype(np.float64)
            is_best = keys == keys.max(1, keepdims=True)
            return fold(case, np.where(is_best, lines, worst(direction, case.dtype)))

        return wrong_fold(name, explanation, wrong, lambda c: "nan_mode" not in c.attributes.stated)

    def seen(key: Callable[[DType, Array], Array], case: Case, lines: Array) -> Array:
        return key(case.dtype, store(case.operands[0], lines))

    yield ranking_by("comparison_reversed", "the wrong end is chosen", lambda _, lines: -lines)
    for name, explanation, scope, key in MISRANKINGS:
        yield ranking_by(name, explanation, partial(seen, key)).within(scope)
    yield wrong_fold(
        "starts_from_zero",
        "the best value so far starts at zero",
        lambda case, lines: fold(case, np.where(direction * lines < 0, 0, lines)),
    )
    if propagating:
        yield from nan_mode_faults(running(fold), propagating)


def picking(
    name: str,
    fold: Fold,
    direction: int,
    propagating: Collection[str],
    forms: Sequence[Form],
    **own: Any,
) -> Operator:
    """`propagating` are the formats in which a NaN wins. Only TOSA can ignore one.

    Without any, the operator has no `nan_mode`, and takes no NaN.
    """

    def meant_for(call: Call) -> set[str]:
        stated, formats = call.attributes.stated, set(formats_for_axes(call))
        if "nan_mode" in stated:
            formats &= {"tosa"} if ignores_nan(call) else set(propagating)
        if stated.get("index_type") == "i64":
            formats -= {"tosa"}
        return formats & {"onnx"} if stated.get("select_last") else formats

    no_rule = Exemption(
        "the format has no rule for NaN", ALL_FLOATS, set(FORMATS) - set(propagating)
    )
    return reduction(
        name,
        fold,
        forms,
        check_values=_require_nan_mode if propagating else require_no_nan,
        meant_for=meant_for,
        neutral=partial(worst, direction),
        patterns=patterns_toward(direction),
        faults=_comparing_faults(fold, direction, propagating),
        exemptions=[no_rule.of("nan_read_as_zero")],
        **own,
    )
