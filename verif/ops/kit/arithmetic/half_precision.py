"""f16 arithmetic that rounds every step, in the formats that do not say how wide a sum is."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from verif.core.answer import Expected, within
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.formats import OUTSIDE_TOSA
from verif.ops.kit.answers import ToleratedAnswer

F16_ROUNDING = 2.0**-11
"""The largest relative error of one f16 operation."""
_OTHER_ROUNDINGS = 3
"""Besides one for each term: a bias, or a count, its reciprocal and the product with it."""
_LARGEST_SHARE = 2.0**-5


def accumulation_error(
    exact: Array, magnitude: ArrayLike, terms: ArrayLike, dtype: DType = DType.F16
) -> Array:
    """How far off a sum of `terms` may be in any order, where their sizes add up to `magnitude`.

    This is the bound of Higham's "Accuracy and Stability of Numerical Algorithms", section 4.2,
    about half of what TOSA allows an f16 accumulator. For a long sum it would admit anything, so
    it ends at 1/32 of the terms' sizes and of the results' sizes, whichever is less.
    """
    count = np.maximum(terms, 1)
    sizes = np.where(np.isfinite(exact), magnitude, 0.0)
    each = 2.0 ** (-1 - dtype.fraction_bits) * np.maximum(sizes, dtype.smallest_normal)
    largest = np.abs(exact[np.abs(exact) <= dtype.highest]).max(initial=0)
    # A lone result may cancel by chance. Terms of random signs usually leave this much.
    usual = sizes / np.sqrt(count)
    ceiling = _LARGEST_SHARE * np.minimum(sizes, np.maximum(largest, usual))
    return np.asarray(np.minimum((count + _OTHER_ROUNDINGS) * each, ceiling))


def accumulated_in_f16(exact: Array, magnitude: ArrayLike, terms: ArrayLike) -> Expected:
    """For a mean, `magnitude` is the mean of the sizes. For a product, it is the result's size."""
    return within(exact, accumulation_error(exact, magnitude, terms), DType.F16)


def f16_arithmetic(
    compute: Callable[[Case, Arrays], Sequence[Expected] | None], dtype: DType = DType.F16
) -> ToleratedAnswer:
    """`compute` is only asked about cases with a result of that 16-bit type."""
    return ToleratedAnswer(
        f"{dtype}_arithmetic",
        OUTSIDE_TOSA,
        f"every step is rounded to {dtype}, and the format asks for nothing wider",
        lambda case, operands: compute(case, operands) if case.outputs[0].dtype is dtype else None,
    )
