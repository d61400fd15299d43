"""The sum and the mean, their bounds, and the values for which they are defined."""

import numpy as np

from verif.core.answer import Expected, Interval
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.formats import OUTSIDE_TOSA
from verif.ops.kit.answers import ToleratedAnswer
from verif.ops.kit.arithmetic.bounds import dot_product, precision
from verif.ops.kit.arithmetic.half_precision import F16_ROUNDING
from verif.ops.kit.arithmetic.onnx_ties import has_power_of_two_scales
from verif.ops.kit.arithmetic.quantization import centred
from verif.ops.kit.types import F16, I32
from verif.ops.reductions.lines import along_lines, line_length, to_lines


def total(case: Case, lines: Array) -> Array:
    return np.asarray(lines.sum(1))


def mean(case: Case, lines: Array) -> Array:
    return divided(lines.sum(1), line_length(case))


def divided(sums: Array, count: int) -> Array:
    """Integers are rounded toward zero."""
    is_whole = sums.dtype.kind == "i"
    return np.asarray(np.sign(sums) * (abs(sums) // count) if is_whole else sums / count)


def can_overflow(dtype: DType, lines: Array) -> Array:
    """Marks the lines whose finite elements, in some order, have a partial sum outside the type."""
    above = lines.sum(1, where=(lines > 0) & (lines < np.inf))
    below = lines.sum(1, where=(lines < 0) & (lines > -np.inf))
    return np.asarray((above > dtype.highest) | (below < dtype.lowest))


def terms(case: Case, lines: Array) -> Array:
    """Adding a zero is exact."""
    return np.asarray(np.count_nonzero(lines, axis=1))


def total_error(case: Case, lines: Array) -> Array:
    return dot_product(case, np.abs(lines).sum(1), lines.shape[1], precision(case))


def mean_error(case: Case, lines: Array) -> Array:
    length = lines.shape[1]
    return dot_product(case, np.abs(lines).sum(1) / length, length + 1, precision(case))


def total_error_to_nearest(case: Case, lines: Array) -> Array:
    """Each addition may be rounded or flushed."""
    additions = np.maximum(terms(case, lines) - 1, 0)
    each = np.maximum(np.abs(lines).sum(1) * F16_ROUNDING, F16.smallest_normal)
    return np.where(additions, additions * each, 0.0)


def mean_error_to_nearest(case: Case, lines: Array) -> Array:
    """The count, its reciprocal and the product are rounded too."""
    of_sum, growth = total_error_to_nearest(case, lines), (1 + F16_ROUNDING) ** 3 - 1
    return np.asarray((of_sum + (abs(lines.sum(1)) + of_sum) * growth) / lines.shape[1])


def total_is_exact(case: Case, operands: Arrays) -> bool:
    source = case.operands[0]
    steps = np.abs(to_lines(case, centred(source, operands[0]))).sum(1)
    return has_power_of_two_scales(source) and bool((steps < 2**24).all())


def mean_is_exact(case: Case, operands: Arrays) -> bool:
    """A device may multiply by the count's reciprocal."""
    return total_is_exact(case, operands) and line_length(case).bit_count() == 1


def _either_whole_number(case: Case, operands: Arrays) -> list[Expected] | None:
    if case.dtype is not I32:
        return None
    sums, count = along_lines(total)(case, operands[0].astype(np.int64)), line_length(case)
    nominal, down, up = divided(sums, count), sums // count, -(-sums // count)
    return [Expected(I32.from_real(nominal), (Interval(I32.from_real(down), I32.from_real(up)),))]


ROUNDED_EITHER_WAY = ToleratedAnswer(
    "rounded_either_way",
    OUTSIDE_TOSA,
    "the format is silent on how an integer mean is rounded",
    _either_whole_number,
)
