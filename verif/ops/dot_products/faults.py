"""Faults of multiplying, summing and scaling, and of a layer's bias, scales and activation."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Exemption, Fault, only_kernels
from verif.ops.dot_products.answers import fixed_point, output_factor
from verif.ops.dot_products.reference import DotProduct, Multiply, multiply, sum_scale, terms_of
from verif.ops.kit import faults as common
from verif.ops.kit.arithmetic import faults as numbers
from verif.ops.kit.arithmetic.activation import (
    activated_steps,
    activation_faults,
    activation_limits,
    activation_of,
)
from verif.ops.kit.arithmetic.fixed_point import round_once, round_twice, shortened, wrapped
from verif.ops.kit.arithmetic.quantization import scale_of, zero_point_of
from verif.ops.kit.arithmetic.rounding import to_top_bits
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.types import QI8, QI16, QU8

_BYTES = only_kernels((QI8, QU8), "it is a fault of 8-bit kernels")
_WORDS = only_kernels([QI16], "it is a fault of 16-bit kernels")
_PER_CHANNEL = only_kernels((QI8, QI16), "only signed weights have a scale for each channel")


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


def layer_faults(right: DotProduct) -> list[Fault]:
    """For an operator with a bias, an activation and a scale for each output channel."""

    def bias(name: str, explanation: str, change: Callable[[Case, Array], Array]) -> Fault:
        wrong = replace(right, add_bias=lambda case, sums, values: sums + change(case, values))
        return Fault(name, explanation, wrong.run, lambda case: len(case.operands) > 2)

    def scales(name: str, explanation: str, change: Callable[[Array], Array]) -> Fault:
        wrong = replace(
            right,
            scale=lambda case: change(sum_scale(case)),
            add_bias=lambda c, sums, values: sums + values / sum_scale(c) * change(sum_scale(c)),
        )
        fault = Fault(name, explanation, wrong.run, lambda case: len(sum_scale(case)) > 1)
        return fault.within(_PER_CHANNEL)

    def narrow_bias(bits: int) -> Fault:
        def change(case: Case, values: Array) -> Array:
            scale = scale_of(case.operands[2])
            return np.asarray(wrapped(np.rint(values / scale), bits) * scale)

        return bias(f"bias_of_{bits}_bits", f"only the bias's low {bits} bits are read", change)

    def clamped_first(case: Case, operands: Arrays) -> Arrays:
        wrong = replace(
            right,
            add_bias=lambda case, sums, values: np.clip(sums, *activation_limits(case)) + values,
            limits=lambda case: (-np.inf, np.inf),
        )
        return wrong.run(case, operands)

    def shifted_limits(case: Case) -> tuple[float, float]:
        offset = float(zero_point_of(case.outputs[0]) * scale_of(case.outputs[0]))
        return activation_limits(case)[0] - offset, activation_limits(case)[1] - offset

    short_multipliers = _short_multiplier(
        right, "channel_multipliers_of_16_bits", "a table of the channels' multipliers has 16 bits"
    )
    return [
        bias("bias_ignored", "the bias is not added", lambda _, values: 0 * values),
        bias("bias_broadcast", "every channel gets the first one's bias", lambda _, b: b[:1]),
        bias(
            "bias_table_of_256",
            "the bias's index wraps after 256 channels",
            lambda _, values: np.resize(values[:256], len(values)),
        ),
        narrow_bias(24).within(numbers.QUANTIZED_TYPES),
        narrow_bias(32).within(_WORDS),
        scales("one_scale_for_all_channels", "the first channel's scale is used", lambda s: s[:1]),
        scales(
            "one_shift_for_all_channels",
            "each channel has its own multiplier, but the first one's shift",
            lambda scale: np.ldexp(np.frexp(scale)[0], np.frexp(scale[0])[1]),
        ),
        scales(
            "scale_table_of_16",
            "the channels' scales repeat after 16",
            lambda scale: np.resize(scale[:16], len(scale)),
        ),
        replace(short_multipliers, applies=lambda case: len(sum_scale(case)) > 1).within(
            only_kernels((QI8,), "only qi8 has a 32-bit multiplier for each channel")
        ),
        *activation_faults(right.run),
        Fault(
            "relu_always_applied",
            "relu is applied where no activation is",
            common.misreading(right.run, activation="relu"),
            lambda case: not _is_activated(case),
        ),
        Fault(
            "activation_before_bias",
            "the bias is added after the activation",
            clamped_first,
            lambda case: len(case.operands) > 2 and _is_activated(case),
        ),
        Fault(
            "activation_ignores_zero_point",
            "the activation's limits lack the output's zero point",
            replace(right, limits=shifted_limits).run,
            _is_activated,
        ).within(numbers.ZERO_POINT_TYPES),
        Fault(
            "fed_weights_refused",
            "weights are taken only as constants",
            common.refusing,
            lambda case: not case.operands[1].constant,
        ),
    ]


def _is_activated(case: Case) -> bool:
    return activation_of(case) != "none"


def unknown_length_taken_for_1(right: DotProduct) -> Fault:
    return Fault(
        "unknown_length_taken_for_1",
        "a length that the model leaves unknown stays at 1",
        common.after(right.run, lambda _, values: values[:1]),
        lambda case: 0 in case.outputs[0].dynamic and case.outputs[0].shape[0] > 1,
        common.not_in_tosa("unknown lengths"),
    )


def _short_multiplier(right: DotProduct, name: str, explanation: str) -> Fault:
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
        return replace(fault(name, explanation, wrong), applies=_has_few_products)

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
        *(accumulator(bits).within(_WORDS) for bits in (32, 36)),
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
        _short_multiplier(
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


def _has_few_products(case: Case) -> bool:
    return terms_of(case) > 0 and terms_of(case) * case.outputs[0].size <= 2**26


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
