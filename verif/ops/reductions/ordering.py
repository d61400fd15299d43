"""What the operators that pick an element share: their data, cases and faults of comparing."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, DType
from verif.core.fault import Exemption, Fault, only_types
from verif.ops.kit.arithmetic.comparing import MISRANKINGS, ignores_nan, nan_mode_faults
from verif.ops.kit.arithmetic.extrema import maximum, maximum_number, minimum, minimum_number
from verif.ops.kit.arithmetic.steps import load, store
from verif.ops.kit.faults import has_exempt_type
from verif.ops.reductions import faults, patterns
from verif.ops.reductions.cases import case_of
from verif.ops.reductions.lines import line_count, line_length
from verif.ops.reductions.row import Pattern, Reduction

UP, DOWN = 1, -1
"""The direction in which the wanted element lies."""


def best(direction: int, case: Case, lines: Array) -> Array:
    is_ignoring = ignores_nan(case)
    picks = {UP: (maximum, maximum_number), DOWN: (minimum, minimum_number)}[direction]
    initial = np.nan if is_ignoring else worst(direction, case.dtype)
    return picks[is_ignoring].reduce(lines, 1, initial=initial)


def worst(direction: int, dtype: DType) -> float:
    if dtype.is_float or dtype.is_quantized:
        return -direction * np.inf
    return dtype.lowest if direction == UP else dtype.highest


def patterns_toward(direction: int) -> dict[str, Pattern]:
    def band(low: float, high: float) -> Pattern:
        return patterns.band(low, high) if direction == UP else patterns.band(1 - high, 1 - low)

    def worst_finite(case: Case, stream: Stream) -> Array:
        end = case.dtype.lowest if direction == UP else case.dtype.highest
        return load(case.operands[0], patterns.constant(end)(case, stream))

    def infinities(case: Case) -> list[Array]:
        groups = (np.inf,), (-np.inf,), (case.dtype.highest, np.inf), (np.inf, np.inf)
        return [direction * np.array(group) for group in groups]

    nans = patterns.groups_of((np.nan,), (np.nan, np.inf, -np.inf), (np.nan,) * 11, ())
    return {
        "distinct": patterns.ANYWHERE,
        "needle": patterns.needle(band(0.1, 0.8), band(0.85, 1)),
        "onesign": patterns.ONE_SIGN,
        "close": _close,
        "extremes": patterns.planted(worst_finite, patterns.edges),
        "special": patterns.planted(patterns.ANYWHERE, infinities),
        "infinite": patterns.constant(-direction * np.inf),
        "nan": patterns.planted(patterns.ONE_SIGN, nans),
    }


def value_cases(row: Reduction, dtype: DType, nan_formats: tuple[str, ...]) -> Iterator[Case]:
    case = partial(case_of, row, dtype)
    yield case((6, 13), (1,), "signs", "onesign")
    yield case((12, 21), (1,), "ties", "close")
    yield case((48, 3), (1,), "extremes", "extremes")
    if dtype.is_float:
        yield case((20, 5), (1,), "special", "special")
        yield case((2, 3), (1,), "special", "infinite")
        for mode, formats in (("propagate", nan_formats), ("ignore", ("tosa",))):
            yield case((44, 11), (1,), "special", "nan", nan_mode=mode, meant_for=formats)


def comparing_faults(
    row: Reduction, direction: int, nan_formats: tuple[str, ...]
) -> Iterator[Fault]:
    def ranking_by(
        name: str, explanation: str, key: Callable[[Case, Array], Array], *exempt: Exemption
    ) -> Fault:
        def fold(case: Case, lines: Array) -> Array:
            keys = direction * key(case, lines).astype(np.float64)
            is_best = keys == keys.max(1, keepdims=True)
            return row.fold(case, np.where(is_best, lines, row.neutral(case.dtype)))

        def applies(case: Case) -> bool:
            return case.data != "nan" and not has_exempt_type(case, *exempt)

        return faults.wrong_fold(name, explanation, fold, applies, *exempt)

    def seen(key: Callable[[Array], Array], case: Case, lines: Array) -> Array:
        return key(store(case.operands[0], lines))

    yield ranking_by("comparison_reversed", "the wrong end is chosen", lambda _, lines: -lines)
    for name, explanation, scope, key in MISRANKINGS:
        yield ranking_by(name, explanation, partial(seen, key), only_types(*scope))
    yield faults.wrong_fold(
        "starts_from_zero",
        "the best value so far starts at zero",
        lambda case, lines: row.fold(case, np.where(direction * lines < 0, 0, lines)),
    )
    yield from nan_mode_faults(faults.running(row.fold), nan_formats)


def _close(case: Case, stream: Stream) -> Array:
    """Neighbouring values of the type, each several times. Every third float line is near 0."""
    spec, size = case.operands[0], (line_count(case), line_length(case))
    steps = stream.integers(spec.size, 0, 3).reshape(size)
    if not case.dtype.is_float:
        return load(spec, int(case.dtype.highest) - 9 + steps)
    near_one = 1 + steps * 2.0**-case.dtype.fraction_bits
    zeros = np.array([-1.0, -1.0, -0.0, 0.0])[steps]
    return np.asarray(np.choose(np.arange(size[0])[:, None] % 3, [near_one, -near_one, zeros]))
