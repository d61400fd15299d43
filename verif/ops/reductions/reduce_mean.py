"""reduce_mean: the mean of each line."""

from collections.abc import Callable, Iterator

import numpy as np

from verif.core.answer import Expected, Interval
from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Fault, only_kernels
from verif.core.formats import OUTSIDE_TOSA
from verif.core.graph import Value
from verif.ops.kit.answers import ToleratedAnswer
from verif.ops.kit.arithmetic.bounds import epsilon
from verif.ops.kit.arithmetic.faults import QUANTIZED_TYPES
from verif.ops.kit.arithmetic.quantization import input_step
from verif.ops.kit.nodes.forms import tosa
from verif.ops.kit.nodes.tosa_arithmetic import computed_in
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import BF16, F16, F32, I32, QI8, QI16, QU8
from verif.ops.reductions import nodes, patterns
from verif.ops.reductions.faults import wrong_fold
from verif.ops.reductions.lines import along_lines, axes_of, line_length, real_lines
from verif.ops.reductions.summing import (
    PATTERNS,
    TYPES,
    can_overflow,
    divided,
    mean,
    sum_operator,
    total,
    total_error_to_nearest,
)


def mean_error_to_nearest(case: Case, lines: Array) -> Array:
    """The count, its reciprocal and the product are rounded too."""
    of_sum, growth = total_error_to_nearest(case, lines), (1 + epsilon(case.dtype) / 2) ** 3 - 1
    return np.asarray((of_sum + (abs(lines.sum(1)) + of_sum) * growth) / lines.shape[1])


def _either_whole_number(case: Case, operands: Arrays) -> list[Expected] | None:
    if case.dtype is not I32:
        return None
    sums, count = along_lines(total)(case, operands[0].astype(np.int64)), line_length(case)
    nominal, down, up = divided(sums, count), sums // count, -(-sums // count)
    return [Expected(I32.from_real(nominal), (Interval(I32.from_real(down), I32.from_real(up)),))]


def _tosa_mean(write: Writer, data: Value) -> Value:
    summed, length = nodes.tosa_reduced(write, "REDUCE_SUM", data), line_length(write.case)
    if data.spec.dtype is I32:
        return write("INTDIV", summed, write.number(length, summed))
    return write.product(summed, write.number(1 / length, summed))


def _dividing_faults() -> Iterator[Fault]:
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


def _overflows_f16(case: Case) -> bool:
    if case.dtype is not F16:
        return False
    lines = real_lines(case, patterns.sample(PATTERNS, case))
    return line_length(case) > F16.highest or bool(can_overflow(F16, lines).any())


_F16_MEAN_OVERFLOWS = Defect(
    "f16_mean_overflows",
    "tensorflow",
    "2.20",
    "an f16 mean holds its sum and its count in f16, so it overflows where the mean does not",
    _overflows_f16,
)
_NO_RULE = "the format is silent on how an integer mean is rounded"
REDUCE_MEAN = sum_operator(
    "Mean",
    versions={F32: 1, I32: 1, QI8: 2, QU8: 1, QI16: 3},
    # In float32, or each of its steps would round to the narrow type.
    in_tosa=tosa(computed_in(F32, [F16, BF16], _tosa_mean), TYPES).unless(nodes.tosa_obstacle),
    half_errors={"tf": mean_error_to_nearest},
).extended(
    tolerated_answers=[
        ToleratedAnswer("rounded_either_way", OUTSIDE_TOSA, _NO_RULE, _either_whole_number)
    ],
    faults=_dividing_faults(),
    defects=[_F16_MEAN_OVERFLOWS],
)
