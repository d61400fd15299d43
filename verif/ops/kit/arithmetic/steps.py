"""A reference in three steps: load the operands as real numbers, compute, and store."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from verif.core.answer import FLOAT32_ROUNDING, Expected, within
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.bounds import Accuracy, no_error, no_further_than
from verif.ops.kit.arithmetic.quantization import centred, scale_of, zero_point_of
from verif.ops.kit.slabs import Result, in_slabs


def load(spec: TensorSpec, stored: Array) -> Array:
    """Floats and quantized values become float64, and plain integers int64."""
    if spec.quantization and spec.dtype.is_fp8:  # It has scales, but no zero point.
        return np.asarray(spec.dtype.to_real(stored) * scale_of(spec))
    if spec.quantization:
        return np.asarray(centred(spec, stored) * scale_of(spec))
    if spec.dtype.is_float:
        return spec.dtype.to_real(stored)
    return stored if spec.dtype is DType.BOOL else stored.astype(np.int64)


def store(spec: TensorSpec, real: Array) -> Array:
    """Rounds once. An integer result that leaves its type wraps; a quantized one saturates."""
    if spec.quantization:
        return in_slabs(partial(_quantized, spec.dtype), real, scale_of(spec), zero_point_of(spec))
    return spec.dtype.from_real(real) if spec.dtype.is_float else real.astype(spec.dtype.storage)


def accept(spec: TensorSpec, exact: Array, distance: ArrayLike) -> Expected:
    """What may be stored for a result within `distance` of `exact`."""
    if spec.dtype.is_float:
        return no_further_than(distance, exact, spec.dtype)
    if not spec.quantization:
        return Expected(store(spec, exact))

    def on_scale(exact: Array, distance: Array, scale: Array, zero_point: Array) -> Expected:
        position = exact / scale + zero_point
        # Float32 rounds the scale's reciprocal, the product, and the sum with the zero point.
        roundings = 3 * FLOAT32_ROUNDING * (np.abs(position) + np.abs(zero_point))
        error = np.where(np.isfinite(exact), distance, 0.0) / scale + roundings
        nearest = _quantized(spec.dtype, exact, scale, zero_point)
        return Expected(nearest, within(position, error, spec.dtype).intervals)

    return in_slabs(on_scale, exact, distance, scale_of(spec), zero_point_of(spec))


def _quantized(dtype: DType, real: Array, scale: Array, zero_point: Array) -> Array:
    steps = np.nan_to_num(np.clip(real / scale, -(2**20), 2**20))
    return dtype.from_real(DType.I32.from_real(steps) + zero_point)


@dataclass(frozen=True)
class Arithmetic:
    """An operator with one output. A fault is a copy with one step replaced."""

    compute: Callable[..., Array]
    """From the case and the operands' real values to the exact result."""
    accuracy: Accuracy = no_error
    refine: Callable[..., Expected] | None = None
    """From the case, what `accuracy` accepts and the real operands to what special values need."""
    load: Callable[[TensorSpec, Array], Array] = load
    store: Callable[[TensorSpec, Array], Array] = store
    is_elementwise: bool = False
    """Whether no step goes by axes, so that a large tensor can be worked on in slabs."""

    def run(self, case: Case, operands: Arrays) -> list[Array]:
        (exact,) = self.real_results(case, operands)
        return [np.asarray(self.store(case.outputs[0], exact))]

    def real_results(self, case: Case, operands: Arrays) -> list[Array]:
        return [self._over(self._exact, case, operands)]

    def loaded(self, case: Case, operands: Arrays) -> list[Array]:
        return [self.load(*pair) for pair in zip(case.operands, operands, strict=True)]

    def reference(self, case: Case, operands: Arrays) -> list[Expected]:
        return [self._over(self._with_flushing, case, operands)]

    def _over(self, step: Callable[[Case, Arrays], Result], case: Case, operands: Arrays) -> Result:
        if self.is_elementwise and not any(
            spec.quantization and spec.quantization.axis is not None
            for spec in (*case.operands, *case.outputs)
        ):
            return in_slabs(lambda *slabs: step(case, slabs), *operands)
        return step(case, operands)

    def _exact(self, case: Case, operands: Arrays) -> Array:
        return np.asarray(self.compute(case, *self.loaded(case, operands)))

    def _with_flushing(self, case: Case, operands: Arrays) -> Expected:
        reals = self.loaded(case, operands)
        flushed = [flushed_to_zero(s.dtype, x) for s, x in zip(case.operands, reals, strict=True)]
        with np.errstate(all="ignore"):
            expected = self._expected(case, reals)
            if any(a is not b for a, b in zip(reals, flushed, strict=True)):
                expected = either(expected, self._expected(case, flushed))
        return expected

    def _expected(self, case: Case, reals: Arrays) -> Expected:
        exact = np.asarray(self.compute(case, *reals))
        expected = accept(case.outputs[0], exact, self.accuracy(case, exact, *reals))
        return self.refine(case, expected, *reals) if self.refine else expected


def either(expected: Expected, other: Expected) -> Expected:
    """Each element may also be what `other` accepts for it."""
    return Expected(expected.values, (*expected.accepted, *other.accepted))


def flushed_to_zero(dtype: DType, real: Array) -> Array:
    """The same array unless it has subnormals, which arithmetic may read as zeros."""
    if not dtype.is_float or dtype.is_fp8:
        return real
    is_tiny = (np.abs(real) < dtype.smallest_normal) & (real != 0)
    return np.where(is_tiny, np.copysign(0.0, real), real) if is_tiny.any() else real
