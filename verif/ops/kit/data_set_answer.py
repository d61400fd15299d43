"""What TOSA accepts for a data set: its `tosa_reference_check_dotproduct`, as an answer."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from verif.core.answer import VARIANCE_PER_ROUNDING, Expected, Statistics
from verif.core.case import Case
from verif.core.data import DATA_SETS
from verif.core.dtypes import Array, Arrays, DType
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.bounds import no_further_than
from verif.ops.kit.arithmetic.rounding import rounded_to
from verif.ops.kit.data_sets import MIN_DOT_PRODUCTS

_UNBIASED_SETS = DATA_SETS[3:]


def data_set_answer(
    fill: Callable[[Case], Arrays], reference: Callable[[Case, Arrays], Sequence[Expected] | None]
) -> FormatAnswer:
    """`fill` gives a data set's operands. On any others, TOSA demands no statistics."""

    def compute(case: Case, operands: Arrays) -> Sequence[Expected] | None:
        if case.data not in DATA_SETS or sum(s.size for s in case.outputs) < MIN_DOT_PRODUCTS:
            return None
        is_intact = all(map(np.array_equal, fill(case), operands))
        return reference(case, operands) if is_intact else None

    source = "TOSA's check of a data set: each element's error, and their variance and bias"
    return FormatAnswer("tosa_data_set", "tosa", source, compute, replaces_primary=True)


def sizes_of(case: Case, operands: Arrays, has_local_bound: bool = True) -> list[Array]:
    """The operands from which the check computes its bound."""
    least = case.operands[0].dtype.smallest_normal
    pairs = zip(case.tensors, operands, strict=False)
    first, *others = (np.maximum(np.abs(spec.dtype.to_real(x)), least) for spec, x in pairs)
    return [first if has_local_bound else np.full(first.shape, first.max()), *others]


def checked(case: Case, exact: Array, bound: Array, terms: int, accumulator: DType) -> Expected:
    """One output. `bound` is the result for `sizes_of` the operands, which are all finite."""
    dtype = case.outputs[0].dtype
    rounding = 2.0 ** (-1 - dtype.fraction_bits)
    spare_bits = accumulator.fraction_bits - dtype.fraction_bits
    # The last is the bias's. One that is absent counts as zero, and so as the least normal number.
    roundings = math.ceil(terms / math.sqrt(2**spare_bits)) + 1
    may_overflow = ~np.isfinite(rounded_to(dtype, bound * (1 + 2 * roundings * rounding)))
    unit = np.maximum(bound * rounding, dtype.smallest_normal)

    expected = no_further_than(2 * roundings * unit, exact, dtype)
    lowest, highest, nan = dtype.from_real([-np.inf, np.inf, np.nan])
    expected = expected.also(may_overflow, lowest, highest).also(may_overflow, nan, nan)
    variance = VARIANCE_PER_ROUNDING * roundings
    bias = math.sqrt(10 * variance / exact.size) if case.data in _UNBIASED_SETS else None
    statistics = Statistics(exact, np.where(may_overflow, np.inf, unit), variance, bias)
    return replace(expected, statistics=statistics)
