"""Faults of accumulating and dividing."""

from collections.abc import Callable, Iterator

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Fault, only_kernels
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES, QUANTIZED_TYPES, ZERO_POINT_TYPES
from verif.ops.kit.arithmetic.fixed_point import wrapped
from verif.ops.kit.arithmetic.quantization import QUANTIZED, input_step, scale_of, zero_point_of
from verif.ops.kit.types import I32
from verif.ops.reductions.faults import (
    SINGLE_ELEMENT_COPIED,
    carried_over,
    first_counted_twice,
    wrong_fold,
)
from verif.ops.reductions.lines import Fold, axes_of, line_length
from verif.ops.reductions.reduce_sum_mean.reference import divided, mean


def accumulating_faults(fold: Fold) -> Iterator[Fault]:
    def summing(name: str, explanation: str, add: Fold) -> Fault:
        return wrong_fold(name, explanation, lambda case, x: fold(case, add(case, x)[:, None]))

    def wrapping(bits: int) -> Fault:
        def add(case: Case, lines: Array) -> Array:
            kept = wrapped(np.rint(lines.sum(1) / input_step(case)).astype(np.int64), bits)
            return np.asarray(kept * input_step(case) if case.dtype.is_quantized else kept)

        fault = summing(f"accumulator_of_{bits}_bits", f"the sum wraps at {bits} bits", add)
        return fault.within(only_kernels((I32, *QUANTIZED), "floats have no integer accumulator"))

    yield carried_over(fold, np.add)
    yield first_counted_twice(fold)
    yield SINGLE_ELEMENT_COPIED
    yield from map(wrapping, (16, 24))
    yield summing(
        "accumulator_of_f16",
        "each partial sum is rounded to f16",
        lambda case, lines: lines.astype(np.float16).cumsum(1)[:, -1].astype(np.float64),
    ).within(FLOAT_TYPES)
    yield summing(
        "zero_point_subtracted_once",
        "the input's zero point is taken from the sum once, not once for each element",
        lambda case, lines: (
            lines.sum(1) + (lines.shape[1] - 1) * zero_point_of(case.operands[0]) * input_step(case)
        ),
    ).within(ZERO_POINT_TYPES)
    yield wrong_fold(
        "rescaling_omitted",
        "the output is taken to have the input's scale",
        lambda case, lines: fold(case, lines) * scale_of(case.outputs[0]) / input_step(case),
    ).within(QUANTIZED_TYPES)


def dividing_faults() -> Iterator[Fault]:
    def dividing_by(name: str, explanation: str, count: Callable[[Case], int]) -> Fault:
        return wrong_fold(
            name,
            explanation,
            lambda case, lines: divided(lines.sum(1), count(case)),
            lambda case: count(case) != line_length(case),
        )

    yield dividing_by("division_omitted", "the sum is not divided", lambda case: 1)
    yield dividing_by(
        "divided_by_one_axis",
        "the divisor is the length of the last reduced axis alone",
        lambda case: case.operands[0].shape[axes_of(case)[-1]] if axes_of(case) else 1,
    )
    yield dividing_by(
        "divided_by_power_of_two",
        "the division is a shift",
        lambda case: 1 << (line_length(case) - 1).bit_length(),
    )
    yield dividing_by(
        "divisor_of_8_bits", "the divisor wraps at 256", lambda case: line_length(case) % 2**8 or 1
    )
    yield wrong_fold(
        "reciprocal_of_12_bits",
        "the sum is multiplied by a reciprocal with 12 bits after the point",
        lambda case, lines: lines.sum(1) * round(2**12 / lines.shape[1]) / 2**12,
    )
    yield wrong_fold(
        "mean_rounded_before_rescaling",
        "the mean is rounded to the input's scale first",
        lambda case, lines: np.rint(mean(case, lines) / input_step(case)) * input_step(case),
    ).within(QUANTIZED_TYPES)
    yield wrong_fold(
        "integer_mean_floored",
        "an integer mean is rounded down instead of toward zero",
        lambda case, lines: lines.sum(1) // lines.shape[1],
    ).within(only_kernels([I32], "other types round to nearest"))
