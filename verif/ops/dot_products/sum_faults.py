"""Faults of multiplying, summing and scaling, which every operator here can have."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Exemption, Fault, only_kernels
from verif.ops.dot_products.answers import fixed_point, output_factor
from verif.ops.dot_products.reference import (
    DotProduct,
    Multiply,
    multiply,
    products_of,
    sum_scale,
    terms_of,
)
from verif.ops.kit import faults as common
from verif.ops.kit.arithmetic import faults as numbers
from verif.ops.kit.arithmetic.activation import activated_steps
from verif.ops.kit.arithmetic.fixed_point import round_once, round_twice, shortened, wrapped
from verif.ops.kit.arithmetic.quantization import scale_of, zero_point_of
from verif.ops.kit.arithmetic.rounding import to_top_bits
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.types import QI8, QI16, QU8

_BYTES = only_kernels((QI8, QU8), "it is a fault of 8-bit kernels")
WORDS = only_kernels([QI16], "it is a fault of 16-bit kernels")


def product_faults(right: DotProduct) -> list[Fault]:
    arithmetic = Arithmetic(right.compute)
    return [
        *numbers.loading_faults(arithmetic),
        # TOSA's bound allows any rounding mode.
        *common.without(numbers.storing_faults(arithmetic), "result_chopped"),
        *_summing_faults(right),
        *_fixed_point_faults(right),
        common.tail_dropped(right.run, 16),
        common.first_batch_repeated(right.run),
        common.minimum_saturated(right.run),
        common.row_counter_of_8_bits(right.run),
        common.element_counter_of_16_bits(right.run),
        common.EMPTY_TENSOR_REFUSED,
    ]


def unknown_length_taken_for_1(right: DotProduct) -> Fault:
    return Fault(
        "unknown_length_taken_for_1",
        "a length that the model leaves unknown stays at 1",
        common.after(right.run, lambda _, values: values[:1]),
        lambda case: 0 in case.outputs[0].dynamic and case.outputs[0].shape[0] > 1,
        common.not_in_tosa("unknown lengths"),
    )


def short_multiplier(right: DotProduct, name: str, explanation: str) -> Fault:
    """The 8-bit kernel scales as the 16-bit one does."""

    def run(case: Case, operands: Arrays) -> Arrays:
        steps = round_once(right.accumulators(case, operands), shortened(output_factor(case)))
        return [activated_steps(case, steps)]

    return Fault(name, explanation, run)


def _summing_faults(right: DotProduct) -> list[Fault]:
    def fault(name: str, explanation: str, wrong: Multiply, above: int = 0) -> Fault:
        run = replace(right, multiply=wrong).run
        return Fault(name, explanation, run, lambda case: terms_of(case) > above)

    def termwise(name: str, explanation: str, wrong: Multiply) -> Fault:
        """It holds every product at once, so it is not replayed on a large layer."""
        run = replace(right, multiply=wrong).run
        return Fault(
            name, explanation, run, lambda case: terms_of(case) > 0 and products_of(case) <= 2**26
        )

    def first(count: Callable[[int], int]) -> Multiply:
        def wrong(a: Array, b: Array) -> Array:
            kept = count(a.shape[-1])
            return multiply(a[..., :kept], b[..., :kept, :])

        return wrong

    def accumulator(bits: int) -> Fault:
        name, explanation = f"accumulator_of_{bits}_bits", f"a sum wraps at {bits} bits"
        return fault(name, explanation, lambda a, b: wrapped(a @ b, bits))

    saturated = termwise("pairs_saturated", "each two products are summed in 16 bits", _in_pairs)
    in_f16 = termwise("summed_in_f16", "the running sum is an f16", _summed_in_f16)
    in_tf32 = fault("factors_of_19_bits", "f32 factors keep 10 fraction bits, as in TF32", _tf32)
    skipping = termwise(
        "zero_weights_skipped", "a zero weight hides a NaN or an infinity", _nonzero
    )
    return [
        fault("last_term_dropped", "a sum stops one term early", first(lambda n: n - 1)),
        fault(
            "terms_past_8_dropped",
            "terms are summed in vectors of 8, and a partial last one is left out",
            first(lambda n: n // 8 * 8),
            above=8,
        ),
        fault(
            "term_counter_of_12_bits",
            "the number of terms wraps at 4,096",
            first(lambda n: n % 2**12),
            above=2**12,
        ),
        fault("accumulator_not_cleared", "a sum starts from the one before it", _carried_over),
        *(accumulator(bits).within(_BYTES) for bits in (16, 24, 31)),
        *(accumulator(bits).within(WORDS) for bits in (32, 36)),
        saturated.within(_BYTES),
        in_f16.within(numbers.FLOAT_TYPES),
        in_tf32.within(numbers.F32_KERNELS),
        skipping.within(numbers.FLOAT_TYPES),
    ]


def _fixed_point_faults(right: DotProduct) -> list[Fault]:
    def weight_offset(case: Case, weights: Array) -> Array:
        return np.asarray(weights + zero_point_of(case.operands[1]))

    def capped(case: Case) -> Array:
        return np.asarray(np.minimum(sum_scale(case), scale_of(case.outputs[0])))

    return [
        Fault(
            "weight_zero_point_ignored",
            "the zero point of the second operand is not subtracted",
            right.with_weights(weight_offset).run,
            lambda case: zero_point_of(case.operands[1]).any(),
        ).within(only_kernels((QI8, QU8), "its zero point is 0")),
        Fault(
            "factor_at_most_1",
            "a sum is only ever scaled down",
            replace(right, scale=capped).run,
            lambda case: (capped(case) != sum_scale(case)).any(),
        ).within(numbers.QUANTIZED_TYPES),
        short_multiplier(
            right, "multiplier_of_16_bits", "a sum's multiplier has only 16 bits"
        ).within(only_kernels((QI8, QU8), "TFLite and TOSA give 16-bit values such a multiplier")),
        Fault(
            "rounded_twice",
            "a scaled sum is rounded to its high word, and again by the shift",
            lambda case, operands: [fixed_point(right, case, operands, round_twice)],
            exemptions=(Exemption("LiteRT may round twice", formats=["tflite"]),),
            report="https://github.com/tensorflow/tensorflow/issues/25087",
        ).within(_BYTES),
    ]


def _products(a: Array, b: Array, dtype: type) -> Array:
    """By row, term and column."""
    return np.asarray(a.astype(dtype)[..., None] * b.astype(dtype)[..., None, :, :])


def _carried_over(a: Array, b: Array) -> Array:
    sums = multiply(a, b)
    return np.asarray(np.cumsum(sums, axis=-1 if sums.shape[-1] > 1 else 0))


def _in_pairs(a: Array, b: Array) -> Array:
    products = _products(a, b, np.int32)
    pairs = products[..., ::2, :]
    pairs[..., : a.shape[-1] // 2, :] += products[..., 1::2, :]
    return np.asarray(np.clip(pairs, -(2**15), 2**15 - 1).sum(axis=-2), np.float64)


def _summed_in_f16(a: Array, b: Array) -> Array:
    running = np.cumsum(_products(a, b, np.float32).astype(np.float16), axis=-2)
    return np.asarray(running[..., -1, :], np.float64)


def _tf32(a: Array, b: Array) -> Array:
    return multiply(to_top_bits(np.trunc, 11, a), to_top_bits(np.trunc, 11, b))


def _nonzero(a: Array, b: Array) -> Array:
    if np.isfinite(a).all():
        return multiply(a, b)
    return np.asarray(np.where(b[..., None, :, :] == 0, 0, _products(a, b, np.float64)).sum(-2))


def unturned(values: Array) -> Array:
    """What, once transposed, is the same memory read without a transpose."""
    return values.reshape(values.mT.shape).mT
