"""What the transforms share: a reference in three steps, its limits, and the patterns of data."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from verif.core.answer import Expected, within
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import PATTERNS, Stream, distinct
from verif.core.dtypes import Array, Arrays
from verif.core.formats import OUTSIDE_TOSA
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.fourier import bound
from verif.ops.fourier.sums import (
    OWN_ERROR,
    Twiddles,
    complex_of,
    moduli,
    scaled,
    total,
    transformed,
    twiddles,
)
from verif.ops.kit.answers import ToleratedAnswer
from verif.ops.kit.arithmetic.half_precision import accumulation_error, f16_arithmetic
from verif.ops.kit.arithmetic.steps import flushed_to_zero
from verif.ops.kit.operands import require_within_limits
from verif.ops.kit.types import F32

Error = Callable[[Array, int], Array]
_LONGEST = 2**14
_MOST_PRODUCTS = 2**33
_IMPULSES = 6


@dataclass(frozen=True)
class Transform:
    """A fault is a copy with one step replaced."""

    lengths: Callable[[Call], Shape]
    """Those of one transform."""
    signal: Callable[..., Array]
    """From the case and its tensors' real values to complex signals, along the last axes."""
    outputs: Callable[[Case, Array], list[Array]]
    """From the whole spectra to the real values of the outputs."""
    is_inverse: Callable[[Case], bool] = lambda case: False
    scale: Callable[[Case], float] = lambda case: 1.0
    factors: Twiddles = twiddles

    def loaded(self, case: Case, operands: Arrays) -> list[Array]:
        return [case.dtype.to_real(each) for each in operands[: len(case.tensors)]]

    def spectrum(self, case: Case, signal: Array) -> Array:
        axes = len(self.lengths(case))
        sums = transformed(signal, axes, self.is_inverse(case), self.factors)
        noise = OWN_ERROR * total(moduli(signal), axes)
        parts = (np.where(np.abs(part) > noise, part, 0.0) for part in (sums.real, sums.imag))
        return scaled(complex_of(*parts), self.scale(case))

    def exact(self, case: Case, operands: Arrays) -> list[Array]:
        signal = self.signal(case, *self.loaded(case, operands))
        return self.outputs(case, self.spectrum(case, signal))

    def run(self, case: Case, operands: Arrays) -> list[Array]:
        return [case.dtype.from_real(part) for part in self.exact(case, operands)]

    def reference(self, case: Case, operands: Arrays, error: Error = bound.error) -> list[Expected]:
        axes, reals = len(self.lengths(case)), self.loaded(case, operands)
        signal = self.signal(case, *reals)
        flushed = self.signal(case, *(flushed_to_zero(case.dtype, each) for each in reals))
        errors = error(signal, axes) + total(moduli(signal - flushed), axes)
        pairs = zip(self.exact(case, operands), self._spread(case, signal, errors), strict=True)
        return [within(exact, each, case.dtype) for exact, each in pairs]

    def check_values(self, case: Case, operands: Arrays) -> None:
        reals = self.loaded(case, operands)
        # Which bins an infinity turns to NaN depends on the products that an algorithm skips.
        require(all(np.isfinite(each).all() for each in reals), "every value must be finite")
        largest = moduli(self.signal(case, *reals)).max(initial=0)
        fits = 8 * largest * math.prod(self.lengths(case)) ** 2 <= F32.highest
        require(fits, "no sum may be able to overflow float32, whatever the algorithm")

    def tolerated_answers(self) -> list[ToleratedAnswer]:
        unreduced = ToleratedAnswer(
            "unreduced_angles",
            OUTSIDE_TOSA,
            "angles of many turns are formed in float32, and the format states no accuracy",
            lambda case, operands: self.reference(case, operands, bound.with_unreduced_angles),
        )
        return [unreduced, f16_arithmetic(self._in_f16)]

    def _spread(self, case: Case, signal: Array, each_signal: Array) -> list[Array]:
        """From one number for each signal to one for each element of the outputs."""
        everywhere = np.broadcast_to(each_signal * self.scale(case), signal.shape)
        return self.outputs(case, complex_of(everywhere, everywhere))

    def _in_f16(self, case: Case, operands: Arrays) -> list[Expected]:
        lengths, signal = self.lengths(case), self.signal(case, *self.loaded(case, operands))
        sizes = self._spread(case, signal, total(moduli(signal), len(lengths)))
        return [
            within(exact, accumulation_error(exact, size, 2 * math.prod(lengths)), case.dtype)
            for exact, size in zip(self.exact(case, operands), sizes, strict=True)
        ]


def require_computable(batches: Sequence[int], lengths: Shape) -> None:
    """The reference is a direct sum, whose work grows with the square of a length."""
    require(min(lengths) > 0, "a transform's length must be positive")
    require(max(lengths) <= _LONGEST, f"a transform may have at most {_LONGEST:,} points an axis")
    require_within_limits([TensorSpec(F32, (*batches, *lengths))])
    products = math.prod((*batches, *lengths)) * sum(lengths)
    require(products <= _MOST_PRODUCTS, "the transforms may take at most 2^33 products in all")


def fill(case: Case, stream: Stream) -> Arrays:
    return [_PATTERNS[case.data](spec, stream) for spec in case.tensors]


def _impulses(spec: TensorSpec, stream: Stream) -> Array:
    """A few values among zeros, which keep the bound of a long transform tight."""
    is_kept = (stream.permutation(spec.size) < _IMPULSES).reshape(spec.shape)
    return np.where(is_kept, distinct(spec, stream), 0).astype(spec.dtype.storage)


def _positive(spec: TensorSpec, stream: Stream) -> Array:
    """The first bin then dwarfs the others."""
    return spec.dtype.from_real(stream.uniform(spec.size, 7, 8)).reshape(spec.shape)


def _times(factor: float) -> Callable[[TensorSpec, Stream], Array]:
    return lambda spec, stream: spec.dtype.from_real(
        spec.dtype.to_real(distinct(spec, stream)) * factor
    )


_PATTERNS = PATTERNS | {
    "impulses": _impulses,
    "positive": _positive,
    "huge": _times(2.0**40),
    "tiny": _times(2.0**-40),
}
