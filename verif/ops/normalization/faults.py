"""Wrong ways to standardize."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Condition, Fault, Implementation, only_kernels
from verif.ops.kit import faults as common
from verif.ops.kit.arithmetic.faults import F32_KERNELS
from verif.ops.kit.arithmetic.rounding import rounded_to, to_top_bits
from verif.ops.kit.calls import input_shape
from verif.ops.kit.generic_faults import generic_faults
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F16, F32
from verif.ops.normalization.lines import Lines, along, means, sums
from verif.ops.normalization.reference import BIAS, Standardization, zero_means

F16_KERNELS = only_kernels([F16], "it is a fault of f16")
_VECTOR = 8


def wrong_step(
    right: Standardization,
    name: str,
    explanation: str,
    applies: Condition = lambda case: True,
    **steps: Any,
) -> Fault:
    return Fault(name, explanation, replace(right, **steps).run, applies)


def wrong_lines(
    right: Standardization, name: str, explanation: str, lines: Callable[[Call], Lines]
) -> Fault:
    """Further outputs would change their shape, so only calls without them reach it."""

    def applies(case: Case) -> bool:
        is_plain = len(case.outputs) == 1 and not right.takes_statistics(case)
        return is_plain and lines(case) != right.lines(case)

    return wrong_step(right, name, explanation, applies, lines=lines)


def last_axis_alone(right: Standardization) -> Fault:
    return wrong_lines(
        right,
        "last_axis_alone",
        "the statistics are taken along the last axis only",
        lambda call: along(input_shape(call), [-1]),
    )


def layout_faults(operator: Operator) -> list[Fault]:
    """The generic ones. Only f32 has a case past 65,536 elements, which keeps the suite small."""
    return [
        fault.within(F32_KERNELS) if fault.name == "element_counter_of_16_bits" else fault
        for fault in generic_faults(operator)
        # More precision than a call asks for is within its bound.
        if fault.name != "stash_type_ignored"
    ]


def input_faults(correct: Implementation) -> list[Fault]:
    narrowed = common.before(correct, lambda _, x: x.astype(np.float16).astype(x.dtype))
    return [
        *common.named(common.float_edge_faults(correct), "nan_read_as_zero infinity_saturated"),
        Fault("f32_read_as_f16", "f32 inputs are narrowed to f16", narrowed).within(F32_KERNELS),
    ]


def sums_in_f16(matrix: Array) -> Array:
    running = np.cumsum(matrix.astype(np.float16), 1, np.float16)
    return np.asarray(running[:, -1:], np.float64)


def without_tail(matrix: Array) -> Array:
    length = matrix.shape[1]
    return matrix[:, : length // _VECTOR * _VECTOR or length]


def statistics_faults(right: Standardization) -> Iterator[Fault]:
    def fault(name: str, explanation: str, **steps: Any) -> Fault:
        def applies(case: Case) -> bool:
            return not right.takes_statistics(case)

        return wrong_step(right, name, explanation, applies, **steps)

    def summing(name: str, explanation: str, add: Callable[[Array], Array]) -> Fault:
        def variance(data: Array, mean: Array) -> Array:
            return np.asarray(add(np.square(data - mean)) / data.shape[1])

        return fault(name, explanation, variance=variance)

    def by_mean_of_squares(data: Array, mean: Array) -> Array:
        mean_square = rounded_to(F32, means(rounded_to(F32, np.square(data))))
        return np.asarray(mean_square - rounded_to(F32, np.square(rounded_to(F32, mean))))

    yield summing(
        "unbiased_variance",
        "the sum of squares is divided by one less than the count",
        lambda squares: sums(squares) * squares.shape[1] / np.float64(squares.shape[1] - 1),
    )
    yield summing(
        "sum_not_cleared",
        "each line's sum of squares starts from the one before",
        lambda squares: sums(squares).cumsum(0),
    )
    yield summing(
        "tail_left_out_of_sum",
        f"squares are summed in vectors of {_VECTOR}, and a partial last one is left out",
        lambda squares: sums(without_tail(squares)),
    )
    yield summing("sum_in_f16", "the squares are accumulated in f16", sums_in_f16).within(
        F16_KERNELS
    )
    yield summing(
        "squares_overflow_f16",
        "each square is held in f16, and overflows from 256 on",
        lambda squares: sums(np.where(squares > F16.highest, np.inf, squares)),
    ).within(F16_KERNELS)
    if not right.is_centred:
        yield fault("mean_subtracted", "the mean is subtracted, as in layer_norm", mean=means)
        return
    yield fault("mean_not_subtracted", "the mean is taken to be zero", mean=zero_means)
    yield fault(
        "variance_about_zero",
        "the mean of the squares is taken for the variance",
        variance=lambda data, mean: means(np.square(data)),
    )
    yield fault(
        "variance_cancels",
        "the variance is E[x^2] - E[x]^2 in float32, which a large mean leaves no digits",
        variance=by_mean_of_squares,
    ).within(only_kernels([F32, F16], "bf16 holds no mean that is large enough beside its spread"))


def root_faults(right: Standardization) -> Iterator[Fault]:
    yield wrong_step(
        right,
        "root_omitted",
        "the elements are divided by the variance",
        invert=lambda variance, epsilon: 1 / (variance + epsilon),
    )
    yield wrong_step(
        right,
        "inverse_root_of_12_bits",
        "the processor's estimate of the inverse root is used without a Newton step",
        invert=lambda variance, epsilon: to_top_bits(np.rint, 12, right.invert(variance, epsilon)),
    ).within(F32_KERNELS)


def epsilon_faults(right: Standardization) -> Iterator[Fault]:
    yield wrong_step(
        right,
        "epsilon_outside_root",
        "epsilon is added to the deviation, not to the variance",
        invert=lambda variance, epsilon: 1 / (np.sqrt(variance) + epsilon),
    )
    yield wrong_step(
        right,
        "epsilon_as_floor",
        "the larger of the variance and epsilon is taken, not their sum",
        invert=lambda variance, epsilon: 1 / np.sqrt(np.maximum(variance, epsilon)),
    )
    yield wrong_step(
        right,
        "epsilon_omitted",
        "no epsilon is added",
        invert=lambda variance, epsilon: 1 / np.sqrt(variance),
    )
    yield wrong_step(
        right,
        "constant_line_gives_nan",
        "a line whose variance is zero gives NaN, though epsilon should prevent it",
        invert=lambda variance, epsilon: np.where(
            variance == 0, np.nan, right.invert(variance, epsilon)
        ),
    )


def scale_faults(right: Standardization) -> Iterator[Fault]:
    yield wrong_step(
        right, "scale_ignored", "the scale is not applied", affine=lambda x, scale, bias: x + bias
    )
    yield wrong_step(
        right,
        "first_parameter_for_all",
        "the first scale and bias serve every element",
        parameter=lambda case, values: values.ravel()[:1],
    )
    yield wrong_step(
        right,
        "parameters_by_flat_index",
        "the scale and bias are indexed by the element's offset, modulo their size",
        parameter=lambda case, values: np.resize(values, input_shape(case)),
    )


def bias_faults(right: Standardization) -> Iterator[Fault]:
    def fault(name: str, explanation: str, affine: Callable[[Array, Array, Array], Array]) -> Fault:
        return wrong_step(
            right, name, explanation, lambda case: len(case.operands) > BIAS, affine=affine
        )

    yield fault("bias_ignored", "the bias is not added", lambda x, scale, bias: x * scale)
    yield fault(
        "scale_and_bias_exchanged",
        "the bias multiplies, and the scale is added",
        lambda x, scale, bias: x * bias + scale,
    )
    yield fault(
        "bias_before_scale",
        "the bias is added before the scale is applied",
        lambda x, scale, bias: (x + bias) * scale,
    )
