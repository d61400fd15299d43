"""The formats' own arithmetic. Integer sums are scaled bit for bit as LiteRT and TOSA do it."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.ops.dot_products.reference import DotProduct, sum_scale, terms_of
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.kit.arithmetic.activation import activated_steps, stored_limits
from verif.ops.kit.arithmetic.fixed_point import (
    Factor,
    Rounding,
    factor_of,
    litert_answers,
    optimized_answer,
    round_once,
    shortened,
    tosa_answer,
)
from verif.ops.kit.arithmetic.half_precision import accumulation_error, f16_arithmetic
from verif.ops.kit.arithmetic.onnx_ties import has_power_of_two_scales, onnx_ties
from verif.ops.kit.arithmetic.quantization import scale_of
from verif.ops.kit.arithmetic.rounding import rounded_away
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.types import F32, QI16
from verif.ops.kit.windows.geometry import Sliding, window_of


def output_factor(case: Case) -> Factor:
    """As LiteRT's kernels work it out, and as the TOSA model's RESCALE has it."""
    factor = factor_of(sum_scale(case) / scale_of(case.outputs[0]))
    return shortened(factor) if case.dtype is QI16 else factor


def integer_parameters(case: Case) -> dict[str, int | tuple[int, ...]]:
    """What hardware would be programmed with, beyond the attributes."""
    if case.expects_refusal:
        return {}
    numbers: dict[str, ArrayLike] = {}
    if isinstance(case.attributes, Sliding):
        numbers["window.pads"] = [(axis.before, axis.after) for axis in window_of(case)]
    if case.dtype.is_quantized:
        numbers["tosa.multiplier"], numbers["tosa.shift"] = output_factor(case)
        numbers["activation.limits"] = stored_limits(case)
    return {name: tuple(np.ravel(each).astype(int).tolist()) for name, each in numbers.items()}


def fixed_point(product: DotProduct, case: Case, operands: Arrays, rounding: Rounding) -> Array:
    if case.dtype is QI16:  # Both builds of LiteRT round a 64-bit sum once.
        rounding = round_once
    return activated_steps(
        case, rounding(product.accumulators(case, operands), output_factor(case))
    )


def fixed_point_answers(product: DotProduct) -> tuple[FormatAnswer, ...]:
    emulate = partial(fixed_point, product)
    return (*litert_answers(emulate), optimized_answer(emulate), tosa_answer(emulate))


def fully_connected_answers(product: DotProduct) -> tuple[FormatAnswer, ...]:
    """Its reference kernels scale in float64, and its other kernels in fixed point."""

    def compute(case: Case, operands: Arrays) -> list[Expected] | None:
        if not case.dtype.is_quantized:
            return None
        steps = product.accumulators(case, operands) * (sum_scale(case) / scale_of(case.outputs[0]))
        nearest = rounded_away(steps)
        return [Expected(activated_steps(case, nearest.astype(np.int64)))]

    double, single, *others = fixed_point_answers(product)
    source = "LiteRT's reference kernel, which scales in float64"
    return (
        FormatAnswer("litert", "tflite", source, compute, emulates_witness=True),
        replace(double, name="litert_double", emulates_witness=False),
        replace(single, emulates_witness=False),
        *others,
    )


def onnx_answer(product: DotProduct) -> FormatAnswer:
    arithmetic = Arithmetic(product.compute)

    def is_exact_in_float32(case: Case, operands: Arrays) -> ArrayLike:
        if not has_power_of_two_scales(*case.operands):
            return False
        units = product.magnitudes(case, *arithmetic.loaded(case, operands)) / sum_scale(case)
        return np.asarray(units <= 2 ** (F32.fraction_bits + 1))

    return onnx_ties(product.reference, arithmetic.real_results, is_exact_in_float32)


def f16_answer(product: DotProduct) -> ToleratedAnswer:
    def error(case: Case, exact: Array, *reals: Array) -> Array:
        return accumulation_error(exact, product.magnitudes(case, *reals), terms_of(case))

    return f16_arithmetic(partial(product.accepted_within, error))
