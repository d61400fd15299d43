"""The formats' own arithmetic. Integer sums are scaled bit for bit as LiteRT and TOSA do it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.ops.dot_products.reference import DotProduct, sum_factor, sum_scale, terms_of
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
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.types import F32, QI16

LitertAnswers = Callable[[DotProduct, type], Sequence[FormatAnswer]]
"""For the precision in which the input's scale is multiplied by the weights'."""
_LONGEST_SHIFT = 62


def output_factor(case: Case, precision: type = np.float64) -> Factor:
    """As LiteRT's kernels work it out, and as the TOSA model's RESCALE has it."""
    multiplier, shift = factor_of(sum_factor(case, precision))
    # Past the longest shift, every 32-bit sum rounds to zero.
    factor = Factor(multiplier * (shift <= _LONGEST_SHIFT), np.minimum(shift, _LONGEST_SHIFT))
    return shortened(factor) if case.dtype is QI16 else factor


def integer_parameters(case: Case) -> dict[str, tuple[int, ...]]:
    if case.expects_refusal or not case.dtype.is_quantized:
        return {}
    names = "tosa.multiplier", "tosa.shift", "activation.limits"
    numbers = *output_factor(case), stored_limits(case)
    return {name: tuple(each.tolist()) for name, each in zip(names, numbers, strict=True)}


def fixed_point(
    product: DotProduct,
    case: Case,
    operands: Arrays,
    rounding: Rounding,
    precision: type = np.float64,
) -> Array:
    if case.dtype is QI16:  # Both builds of LiteRT round a 64-bit sum once.
        rounding = round_once
    factor = output_factor(case, precision)
    return activated_steps(case, rounding(product.accumulators(case, operands), factor))


def fixed_point_answers(product: DotProduct, precision: type) -> list[FormatAnswer]:
    emulate = partial(fixed_point, product, precision=precision)
    return [*litert_answers(emulate), optimized_answer(emulate)]


def integer_answers(product: DotProduct, litert: LitertAnswers) -> list[FormatAnswer]:
    """With one weight scale, LiteRT's kernels and releases differ on the precision."""

    def where_it_differs(usual: FormatAnswer, own: FormatAnswer) -> FormatAnswer:
        def compute(case: Case, operands: Arrays) -> Sequence[Expected] | None:
            scales = sum_scale(case)
            if len(scales) > 1 or scales == scales.astype(np.float32):
                return None
            if (narrow := own.compute(case, operands)) is None:
                return None
            (wide,) = usual.compute(case, operands) or ()
            return None if np.array_equal(narrow[0].accepted, wide.accepted) else narrow

        source = f"{own.source}, and a float32 product of scales"
        return replace(own, name=f"{own.name}_f32", source=source, compute=compute)

    in_float64 = litert(product, np.float64)
    in_float32 = map(where_it_differs, in_float64, litert(product, np.float32))
    return [*in_float64, *in_float32, tosa_answer(partial(fixed_point, product))]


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
