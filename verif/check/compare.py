"""Comparing one output with its accepted values."""

from dataclasses import dataclass

import numpy as np

from verif.core.answer import Answer, Computation, Expected, Interval
from verif.core.dtypes import Array, DType
from verif.core.tensor import TensorSpec

_LEAST_QUANTIZED_SIZE = 100
"""So that a step stays a small error in a faint output."""


@dataclass(frozen=True)
class Mismatch:
    """The wrong elements of an output, and the one furthest from its accepted range."""

    output: int
    count: int
    total: int
    index: tuple[int, ...]
    actual: float
    expected: float
    accepted: tuple[tuple[float, float], ...]
    error: float
    """The largest of their errors, in ulps or steps."""
    distance: float
    """The same as a plain difference of stored values."""
    relative: float
    """The same as a share of a float's own size, or of an integer output's largest value."""
    garbage: bool
    """Whether the output is no closer to the right one than zeros would be."""
    unknown: int = 0
    """How many of them have an x or z bit. If any has, the first of those is the one shown."""

    @property
    def share(self) -> float:
        return self.count / self.total

    def __str__(self) -> str:
        ranges = " or ".join(
            _text(low) if repr(low) == repr(high) else f"[{_text(low)}, {_text(high)}]"
            for low, high in self.accepted
        )
        shown = f"; worst at {list(self.index)} is {_text(self.actual)}"
        if self.unknown:
            shown = f", {self.unknown} with x or z bits; first at {list(self.index)}"
        return (
            f"output {self.output}: {self.count} of {self.total} elements are out{shown}, "
            f"accepted {ranges}"
        )


def split_unknown(actual: Array) -> tuple[Array, Array | None]:
    """The plain values and, from a masked array, the marks of those with an x or z bit."""
    return np.asarray(actual), getattr(actual, "mask", None)


def outside(actual: Array, expected: Expected, dtype: DType) -> Array:
    """Marks the elements that lie in none of their accepted intervals."""
    actual, unknown = split_unknown(actual)
    rank = _rank(actual, dtype)
    wrong = np.ones(actual.shape, bool)
    for lower, upper in expected.accepted:
        if lower is upper:
            wrong &= rank != _rank(lower, dtype)
        else:
            wrong &= (rank < _rank(lower, dtype)) | (rank > _rank(upper, dtype))
    if dtype.is_float and wrong.any() and (is_nan := _is_nan(actual, dtype)).any():
        for lower, upper in expected.accepted:
            wrong &= ~(is_nan & (_is_nan(lower, dtype) | _is_nan(upper, dtype)))
    return wrong if unknown is None else wrong | unknown


def describe(output: int, actual: Array, answer: Answer, spec: TensorSpec) -> Mismatch | None:
    expected, dtype = answer.outputs[output], spec.dtype
    wrong = np.flatnonzero(outside(actual, expected, dtype))
    if not wrong.size:
        return None
    actual, marks = split_unknown(actual)
    unknown = wrong[:0] if marks is None else np.flatnonzero(marks)

    def at(values: Array, where: Array) -> Array:
        picked = values.reshape(-1)[where]
        return dtype.to_real(picked) if dtype.is_float else picked.astype(np.int64)

    def distance(interval: Interval) -> Array:
        value, lower, upper = (at(a, wrong).astype(np.float64) for a in (actual, *interval))
        with np.errstate(invalid="ignore"):
            gap = np.maximum(lower - value, value - upper)
        return np.where(np.isnan(gap), np.inf, gap)

    furthest = np.argmax(np.min([distance(i) for i in expected.accepted], axis=0))
    worst = unknown[:1] if unknown.size else wrong[[furthest]]
    limits = [(at(low, worst).item(), at(high, worst).item()) for low, high in expected.accepted]
    gaps = np.abs(difference(actual, expected.values, dtype))
    error = float((gaps / unit(answer, output, dtype)).reshape(-1)[wrong].max())
    largest_gap = float(gaps.reshape(-1)[wrong].max())
    if unknown.size:
        error = largest_gap = np.inf
    return Mismatch(
        output=output,
        count=wrong.size,
        total=actual.size,
        index=tuple(int(i) for i in np.unravel_index(worst[0], actual.shape)),
        actual=at(actual, worst).item(),
        expected=at(expected.values, worst).item(),
        accepted=tuple({repr(pair): pair for pair in limits}.values()),
        error=error,
        distance=largest_gap,
        relative=error / _units_in_full_size(expected.values, spec),
        garbage=bool(unknown.size) or _is_garbage(actual, expected.values, wrong, spec),
        unknown=unknown.size,
    )


def difference(actual: Array, right: Array, dtype: DType) -> Array:
    """`actual` less `right`, in float64. Infinite where they differ and either is not finite."""
    got, wanted = dtype.to_real(actual), dtype.to_real(right)
    with np.errstate(invalid="ignore"):
        gap = np.asarray(got - wanted)
    if not dtype.is_float:
        # float64 does not tell large i64 values apart.
        return np.where(gap == 0, 1.0 * (actual > right) - (actual < right), gap)
    same = (got == wanted) | (np.isnan(got) & np.isnan(wanted))
    return np.where(same, 0.0, np.where(np.isnan(gap), np.inf, gap))


def unit(answer: Answer, output: int, dtype: DType) -> Array:
    """What errors are counted in: an integer's step, or an ulp of each expected value.

    Where a value near zero has the error of larger ones, it gets the ulp of the median value.
    """
    sizes = finite_sizes(answer.outputs[output].values, dtype)
    if dtype.is_float and answer.computation is Computation.APPROXIMATED and sizes.any():
        sizes = np.maximum(sizes, np.median(sizes[sizes > 0]))
    return dtype.spacing(sizes)


def finite_sizes(values: Array, dtype: DType) -> Array:
    """Absolute values in float64, with 0 for an infinity or a NaN."""
    sizes = np.abs(dtype.to_real(values))
    return np.where(np.isfinite(sizes), sizes, 0.0)


def _units_in_full_size(right: Array, spec: TensorSpec) -> float:
    if spec.dtype.is_float:
        return float(2**spec.dtype.fraction_bits)
    largest = float(np.abs(spec.dtype.to_real(right) - spec.stored_zero).max())
    return max(largest, _LEAST_QUANTIZED_SIZE if spec.dtype.is_quantized else 1)


def _is_garbage(actual: Array, right: Array, wrong: Array, spec: TensorSpec) -> bool:
    real = spec.dtype.to_real(right).reshape(-1) - spec.stored_zero
    sizes = np.abs(real[np.isfinite(real)])
    errors = np.abs(difference(actual.reshape(-1)[wrong], right.reshape(-1)[wrong], spec.dtype))
    return bool(np.where(np.isinf(errors), sizes.max(initial=0), errors).sum() >= sizes.sum())


def _rank(values: Array, dtype: DType) -> Array:
    """Integers in the order of the values: -0 is below +0, and every NaN is beyond infinity."""
    if not dtype.is_float:
        return values
    bits = values.view(f"i{values.itemsize}")
    sign = 8 * values.itemsize - 1
    return np.asarray(bits ^ ((bits >> sign) & (2**sign - 1)))


def _is_nan(values: Array, dtype: DType) -> Array:
    return np.asarray(np.isnan(dtype.to_real(values) if dtype.is_encoded else values))


def _text(number: float) -> str:
    return f"{number:.9g}" if isinstance(number, float) else str(number)
