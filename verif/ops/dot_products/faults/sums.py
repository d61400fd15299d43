"""Faults of multiplying, summing and scaling, which every operator here can have."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Exemption, Fault
from verif.ops.dot_products.answers import fixed_point, output_factor
from verif.ops.dot_products.arrangements import matrices
from verif.ops.dot_products.faults.kit import BYTES, WORDS, with_weights
from verif.ops.dot_products.reference import DotProduct, multiply, sum_scale, terms_of
from verif.ops.kit import common_faults as common
from verif.ops.kit.arithmetic import faults as numbers
from verif.ops.kit.arithmetic.activation import activated_steps
from verif.ops.kit.arithmetic.faults import limited
from verif.ops.kit.arithmetic.fixed_point import round_once, round_twice, shortened, wrapped
from verif.ops.kit.arithmetic.quantization import scale_of, zero_point_of
from verif.ops.kit.arithmetic.rounding import to_top_bits
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.types import F32, QI8, QU8


def product_faults(right: DotProduct) -> list[Fault]:
    arithmetic = Arithmetic(right.compute)
    storing = numbers.storing_faults(arithmetic)
    del storing["result_chopped"]  # TOSA's bound allows any rounding mode.
    return [
        *numbers.loading_faults(arithmetic).values(),
        *storing.values(),
        *_summing_faults(right),
        *_fixed_point_faults(right),
        common.tail_dropped(right.run, 16),
        common.first_batch_repeated(right.run),
        common.minimum_saturated(right.run),
        common.row_counter_of_8_bits(right.run),
        common.element_counter_of_16_bits(right.run),
        common.EMPTY_TENSOR_REFUSED,
    ]


def short_multiplier(right: DotProduct, name: str, explanation: str) -> Fault:
    """The 8-bit kernel scales as the 16-bit one does."""

    def run(case: Case, operands: Arrays) -> Arrays:
        steps = round_once(right.accumulators(case, operands), shortened(output_factor(case)))
        return [activated_steps(case, steps)]

    return Fault(name, explanation, run)


def _summing_faults(right: DotProduct) -> list[Fault]:
    def fault(
        name: str, explanation: str, wrong: Callable[[Array, Array], Array], above: int = 0
    ) -> Fault:
        run = replace(right, multiply=wrong).run
        return Fault(name, explanation, run, lambda case: terms_of(case) > above)

    def first(count: Callable[[int], int]) -> Callable[[Array, Array], Array]:
        def wrong(a: Array, b: Array) -> Array:
            kept = count(a.shape[-1])
            return multiply(a[..., :kept], b[..., :kept, :])

        return wrong

    def accumulator(bits: int) -> Fault:
        name, explanation = f"accumulator_of_{bits}_bits", f"a sum wraps at {bits} bits"
        return fault(name, explanation, lambda a, b: wrapped(a @ b, bits))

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
        *(limited(accumulator(bits), BYTES) for bits in (16, 24, 31)),
        *(limited(accumulator(bits), WORDS) for bits in (32, 36)),
        limited(
            fault("pairs_saturated", "each two products are summed in 16 bits", _saturated_pairs),
            BYTES,
        ),
        limited(
            fault("summed_in_f16", "the running sum is an f16", _summed_in_f16), numbers.FLOAT_TYPES
        ),
        limited(
            fault("factors_of_19_bits", "f32 factors keep 10 fraction bits, as in TF32", _tf32),
            ((F32,), "it is a fault of f32"),
        ),
        limited(
            fault("zero_weights_skipped", "a zero weight hides a NaN or an infinity", _skipping),
            numbers.FLOAT_TYPES,
        ),
    ]


def _fixed_point_faults(right: DotProduct) -> list[Fault]:
    def weight_offset(case: Case, weights: Array) -> Array:
        return np.asarray(weights + zero_point_of(case.operands[1]))

    def capped(case: Case) -> Array:
        return np.asarray(np.minimum(sum_scale(case), scale_of(case.outputs[0])))

    return [
        limited(
            Fault(
                "weight_zero_point_ignored",
                "the zero point of the second operand is not subtracted",
                with_weights(right, weight_offset).run,
                lambda case: zero_point_of(case.operands[1]).any(),
            ),
            ((QU8,) if right.arrange is not matrices else (QI8, QU8), "its zero point is 0"),
        ),
        limited(
            Fault(
                "factor_at_most_1",
                "a sum is only ever scaled down",
                replace(right, scale=capped).run,
                lambda case: (capped(case) != sum_scale(case)).any(),
            ),
            numbers.QUANTIZED_TYPES,
        ),
        limited(
            short_multiplier(right, "multiplier_of_16_bits", "a sum's multiplier has only 16 bits"),
            ((QI8, QU8), "TFLite and TOSA give 16-bit values such a multiplier"),
        ),
        limited(
            Fault(
                "rounded_twice",
                "a scaled sum is rounded to its high word, and again by the shift",
                lambda case, operands: [fixed_point(right, case, operands, round_twice)],
                exemptions=(Exemption("LiteRT may round twice", lambda _, f: f == "tflite"),),
                report="https://github.com/tensorflow/tensorflow/issues/25087",
            ),
            BYTES,
        ),
    ]


def _products(a: Array, b: Array, dtype: type) -> Array:
    """By row, term and column."""
    return np.asarray(a.astype(dtype)[..., None] * b.astype(dtype)[..., None, :, :])


def _carried_over(a: Array, b: Array) -> Array:
    sums = multiply(a, b)
    return np.asarray(np.cumsum(sums, axis=-1 if sums.shape[-1] > 1 else 0))


def _saturated_pairs(a: Array, b: Array) -> Array:
    products = _products(a, b, np.int32)
    pairs = products[..., ::2, :]
    pairs[..., : a.shape[-1] // 2, :] += products[..., 1::2, :]
    return np.asarray(np.clip(pairs, -(2**15), 2**15 - 1).sum(axis=-2), np.float64)


def _summed_in_f16(a: Array, b: Array) -> Array:
    running = np.cumsum(_products(a, b, np.float32).astype(np.float16), axis=-2)
    return np.asarray(running[..., -1, :], np.float64)


def _tf32(a: Array, b: Array) -> Array:
    return multiply(to_top_bits(np.trunc, 11, a), to_top_bits(np.trunc, 11, b))


def _skipping(a: Array, b: Array) -> Array:
    if np.isfinite(a).all():
        return multiply(a, b)
    return np.asarray(np.where(b[..., None, :, :] == 0, 0, _products(a, b, np.float64)).sum(-2))
