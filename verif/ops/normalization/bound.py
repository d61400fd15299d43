"""The error analysis, which docs/operators/normalization.md derives."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Expected, between
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.ops.kit.answers import ToleratedAnswer
from verif.ops.kit.arithmetic.bounds import finite_sizes, precision
from verif.ops.kit.arithmetic.half_precision import accumulated_in_f16, f16_arithmetic
from verif.ops.kit.arithmetic.steps import either, flushed_to_zero
from verif.ops.kit.calls import input_shape
from verif.ops.kit.types import F32
from verif.ops.normalization.lines import means
from verif.ops.normalization.reference import (
    Stages,
    Standardization,
    Statistic,
    WithStash,
    epsilon_of,
    loaded,
    stash_of,
)

INVERSE_ROOT_ERROR = 6 * FLOAT32_ROUNDING
"""Relative: two ulps for the root or the inverse root, and one for a reciprocal."""
_STEPS_AFTER_THE_SUMS = 4
"""In f16 arithmetic: a subtraction, a root, a division and the scale."""


def sum_error(terms: int) -> float:
    """Relative to the sum of the terms' sizes: TOSA's limit for a float32 dot product."""
    return 2 * (terms + 1) * FLOAT32_ROUNDING


def with_last_rounding(case: Case, exact: Array, error: Array) -> Array:
    """From a float32 result's error to the distance of a stored one, which may be narrower."""
    if not _narrow_rounding(precision(case)):
        return error
    return np.asarray(error + case.dtype.spacing(np.abs(exact) + error) / 2)


def also_nan(expected: Expected, where: Array, dtype: DType) -> Expected:
    nan = dtype.from_real(np.nan)
    return expected.also(where, nan, nan)


def also_anything(expected: Expected, where: Array, dtype: DType) -> Expected:
    """For the elements whose divisor rounding can bring to zero, or below."""
    numbers = expected.also(where, dtype.from_real(-np.inf), dtype.from_real(np.inf))
    return also_nan(numbers, where, dtype)


class _Limits(NamedTuple):
    low: Array
    high: Array


class _Errors(NamedTuple):
    """Absolute, for each line."""

    mean: Array
    variance: Array


_Analysis = Callable[[Standardization, Case, Stages], _Errors]


def reference(right: Standardization, case: Case, operands: Arrays) -> list[Expected]:
    return _with_flushing(_errors_of_sound_methods, right, case, operands)


def tolerated_answers(right: Standardization, has_stash: bool) -> list[ToleratedAnswer]:
    mean_of_squares = ToleratedAnswer(
        "mean_of_squares",
        ("onnx",),
        "the variance is E[x^2] - E[x]^2, as in ONNX's function bodies, and a large mean cancels",
        partial(_by_mean_of_squares, right),
    )
    answers = [mean_of_squares] if right.onnx_subtracts_last else []
    return answers if has_stash else [*answers, f16_arithmetic(partial(_in_f16, right))]


def _by_mean_of_squares(
    right: Standardization, case: Case, operands: Arrays
) -> list[Expected] | None:
    with np.errstate(all="ignore"):
        stages = right.stages(case, loaded(case, operands))
        sound = _errors_of_sound_methods(right, case, stages)
        cancelling = _errors_of_mean_of_squares(right, case, stages)
    if not (cancelling.variance > sound.variance).any():
        return None
    return _with_flushing(_errors_of_mean_of_squares, right, case, operands)


def _in_f16(right: Standardization, case: Case, operands: Arrays) -> list[Expected] | None:
    if len(case.outputs) > 1:  # In training, ONNX asks for float32 statistics.
        return None
    restored = partial(right.lines(case).restored, shape=input_shape(case))
    with np.errstate(all="ignore"):
        stages = right.stages(case, loaded(case, operands))
        sizes, terms = finite_sizes(stages.data), _STEPS_AFTER_THE_SUMS
        if right.takes_statistics(case):
            sizes = sizes + np.abs(stages.mean)
        else:
            sizes, terms = sizes + means(sizes), terms + sizes.shape[1]
        magnitude = finite_sizes(sizes * stages.inverse_deviation * stages.scale) + abs(stages.bias)
        return [accumulated_in_f16(restored(stages.result), restored(magnitude), terms)]


def _rounding(dtype: DType) -> float:
    return 2.0 ** (-1 - dtype.fraction_bits)


def _narrow_rounding(dtype: DType) -> float:
    """That of storing a float32 value in the type."""
    return 0.0 if dtype is F32 else _rounding(dtype)


def _mean_error(case: Case, stages: Stages) -> float:
    """Relative. A narrow stash type rounds the terms, and the mean."""
    return sum_error(stages.data.shape[1]) + 2 * _narrow_rounding(stash_of(case))


def _errors_of_sound_methods(right: Standardization, case: Case, stages: Stages) -> _Errors:
    """Two passes, or Welford's updates, in any order."""
    of_mean = np.zeros_like(stages.mean)
    if right.takes_statistics(case):
        return _Errors(of_mean, of_mean)
    stash, relative = stash_of(case), _mean_error(case, stages)
    variance = finite_sizes(stages.variance)
    if right.is_centred:
        of_mean = relative * means(finite_sizes(stages.data)) + stash.smallest_normal
    of_cast = _narrow_rounding(stash) * np.sqrt(variance + np.square(finite_sizes(stages.mean)))
    drift = of_mean + of_cast
    of_squares = (relative + 4 * _rounding(stash)) * variance + stash.smallest_normal
    return _Errors(of_mean, of_squares + drift * (2 * np.sqrt(variance) + drift))


def _errors_of_mean_of_squares(right: Standardization, case: Case, stages: Stages) -> _Errors:
    sound, stash = _errors_of_sound_methods(right, case, stages), stash_of(case)
    mean_square = finite_sizes(stages.variance + np.square(stages.mean))
    cancelled = 1.5 * (_mean_error(case, stages) + 4 * _rounding(stash)) * mean_square
    return sound._replace(variance=np.maximum(sound.variance, cancelled))


def _with_flushing(
    analysis: _Analysis, right: Standardization, case: Case, operands: Arrays
) -> list[Expected]:
    reals = loaded(case, operands)
    flushed = [flushed_to_zero(s.dtype, x) for s, x in zip(case.operands, reals, strict=True)]
    with np.errstate(all="ignore"):
        outputs = _accepted(analysis, right, case, reals)
        if any(a is not b for a, b in zip(reals, flushed, strict=True)):
            return list(map(either, outputs, _accepted(analysis, right, case, flushed)))
    return outputs


def _accepted(
    analysis: _Analysis, right: Standardization, case: Case, reals: Arrays
) -> list[Expected]:
    stages = right.stages(case, reals)
    errors = analysis(right, case, stages)
    inverse = _inverse_deviation_limits(right, case, stages, errors)
    # The radicand may be zero. If it is surely negative, the lower limit is NaN.
    is_open = np.isinf(inverse.high) & ~np.isnan(inverse.low)

    restored = partial(right.lines(case).restored, shape=input_shape(case))
    limits = _Limits(*map(restored, _result_limits(case, stages, errors, inverse)))
    result = _between(restored(stages.result), limits, case.dtype)
    everywhere = restored(np.broadcast_to(is_open, stages.data.shape))
    outputs = [also_anything(result, everywhere, case.dtype)]

    statistics: dict[Statistic, _Limits] = {
        "mean": _around(stages.mean, errors.mean),
        "variance": _around(stages.variance, errors.variance),
        "inverse_deviation": inverse,
    }
    # Welford's update subtracts an infinite mean from itself.
    may_be_nan = {"mean": np.isinf(stages.mean), "inverse_deviation": is_open}
    for spec, each in zip(case.outputs[1:], right.reported(case, reals), strict=True):
        column = getattr(stages, each.statistic)
        exact, ends = each.of(column), [each.of(end) for end in statistics[each.statistic]]
        sizes = np.abs(each.kept) + np.abs(each.weight * column.ravel())
        error = 3 * FLOAT32_ROUNDING * finite_sizes(sizes)
        low, high = np.min(ends, 0) - error, np.max(ends, 0) + error
        limits = _Limits(low.reshape(spec.shape), high.reshape(spec.shape))
        expected = _between(exact.reshape(spec.shape), limits, spec.dtype)
        if each.statistic in may_be_nan:
            where = may_be_nan[each.statistic].reshape(spec.shape)
            expected = also_nan(expected, where, spec.dtype)
        outputs.append(expected)
    return outputs


def _inverse_deviation_limits(
    right: Standardization, case: Case, stages: Stages, errors: _Errors
) -> _Limits:
    stash, epsilon = stash_of(case), epsilon_of(case)
    added = 2 * _rounding(stash) * (finite_sizes(stages.variance) + abs(epsilon))
    radicand = _around(stages.variance + epsilon, errors.variance + added + stash.smallest_normal)
    relative = INVERSE_ROOT_ERROR + 2 * _narrow_rounding(stash)
    return _Limits(
        (1 - relative) / (np.sqrt(radicand.high) + right.deviation_slack),
        (1 + relative) / np.sqrt(np.maximum(radicand.low, 0.0)),
    )


def _result_limits(case: Case, stages: Stages, errors: _Errors, inverse: _Limits) -> _Limits:
    narrow = _narrow_rounding(stash_of(case))
    # A kernel may multiply the element and the mean by the factor, and subtract last.
    folding = (3 * FLOAT32_ROUNDING + 2 * narrow) * (np.abs(stages.data) + np.abs(stages.mean))
    centred = _around(stages.data - stages.mean, errors.mean + finite_sizes(folding))
    corners = [end * factor * stages.scale for end in centred for factor in inverse]
    low, high = np.min(corners, 0), np.max(corners, 0)

    relative, underflow = 4 * FLOAT32_ROUNDING + narrow, F32.smallest_normal
    if isinstance(case.attributes, WithStash):
        # The standardized value is cast to the input's type, in which it is then scaled.
        relative += 2 * _narrow_rounding(case.dtype)
        underflow = max(case.dtype.smallest_normal, stash_of(case).smallest_normal)
        low = np.where(low < case.dtype.lowest, -np.inf, low)
        high = np.where(high > case.dtype.highest, np.inf, high)
    size = np.maximum(finite_sizes(low), finite_sizes(high))
    flushed = underflow * (1 + np.abs(stages.scale))
    of_flushing = np.where((low < flushed) & (high > -flushed), np.minimum(size, flushed), 0.0)
    error = relative * size + 2 * FLOAT32_ROUNDING * np.abs(stages.bias) + of_flushing
    return _Limits(low + stages.bias - error, high + stages.bias + error)


def _around(exact: Array, error: Array) -> _Limits:
    return _Limits(exact - error, exact + error)


def _between(exact: Array, limits: _Limits, dtype: DType) -> Expected:
    is_bounded = np.isfinite(exact) & ~np.isnan(limits.low) & ~np.isnan(limits.high)
    low, high = (np.where(is_bounded, end, exact) for end in limits)
    return between(exact, low, high, dtype)
