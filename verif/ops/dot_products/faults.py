"""Faults of multiplying, summing and scaling, and of a layer's bias, scales and activation."""

from collections.abc import Callable
from functools import partial

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Exemption, Fault, only_kernels
from verif.ops.dot_products import reference
from verif.ops.dot_products.mixed_types import UNSCALED
from verif.ops.dot_products.reference import DotProduct, Multiply, sum_scale, terms_of
from verif.ops.kit import faults as common
from verif.ops.kit.arithmetic import faults as numbers
from verif.ops.kit.arithmetic.activation import (
    activated_steps,
    activation_faults,
    activation_limits,
    activation_of,
)
from verif.ops.kit.arithmetic.exact_sums import multiply
from verif.ops.kit.arithmetic.fixed_point import round_once, round_twice, shortened, wrapped
from verif.ops.kit.arithmetic.quantization import QUANTIZED, scale_of, zero_point_of
from verif.ops.kit.arithmetic.rounding import to_top_bits
from verif.ops.kit.types import FP8, I8, I16, QI8, QI16, QU8

_BYTES = only_kernels((QI8, QU8), "it is a fault of 8-bit kernels")
_BYTE_SUMS = only_kernels((I8, QI8, QU8), "it is a fault of 8-bit kernels")
_WORDS = only_kernels((I16, QI16), "it is a fault of 16-bit kernels")


def product_faults(right: DotProduct) -> list[Fault]:
    return [
        *numbers.loading_faults(right.arithmetic),
        # TOSA's bound allows any rounding mode.
        *common.without(numbers.storing_faults(right.arithmetic), "result_chopped"),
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
        return right.fault(
            name, explanation, _has_bias, add_bias=lambda case, sums, b: sums + change(case, b)
        )

    def scales(name: str, explanation: str, change: Callable[[Array], Array]) -> Fault:
        return right.fault(
            name,
            explanation,
            _is_per_channel,
            scale=lambda case: change(sum_scale(case)),
            add_bias=lambda c, sums, values: sums + values / sum_scale(c) * change(sum_scale(c)),
        ).within(only_kernels((QI8, QI16), "only signed weights have a scale for each channel"))

    def narrow_bias(bits: int) -> Fault:
        def change(case: Case, values: Array) -> Array:
            scale = scale_of(case.operands[2])
            return np.asarray(wrapped(np.rint(values / scale), bits) * scale)

        return bias(f"bias_of_{bits}_bits", f"only the bias's low {bits} bits are read", change)

    def shifted_limits(case: Case) -> tuple[float, float]:
        offset = float(zero_point_of(case.outputs[0]) * scale_of(case.outputs[0]))
        low, high = activation_limits(case)
        return low - offset, high - offset

    return [
        bias("bias_ignored", "the bias is not added", lambda _, values: 0 * values),
        bias("bias_broadcast", "every channel gets the first one's bias", lambda _, b: b[:1]),
        bias(
            "bias_table_of_256",
            "the bias's index wraps after 256 channels",
            lambda _, values: np.resize(values[:256], len(values)),
        ),
        narrow_bias(24).within(
            only_kernels((*UNSCALED, *QUANTIZED), "a float bias has no low bits")
        ),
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
        Fault(
            "channel_multipliers_of_16_bits",
            "a table of the channels' multipliers has 16 bits",
            partial(_with_short_multiplier, right),
            _is_per_channel,
        ).within(only_kernels((QI8,), "only qi8 has a 32-bit multiplier for each channel")),
        *activation_faults(right.run),
        Fault(
            "relu_always_applied",
            "relu is applied where no activation is",
            common.misreading(right.run, activation="relu"),
            lambda case: not _is_activated(case),
        ),
        right.fault(
            "activation_before_bias",
            "the bias is added after the activation",
            lambda case: _has_bias(case) and _is_activated(case),
            add_bias=lambda case, sums, values: np.clip(sums, *activation_limits(case)) + values,
            limits=lambda case: (-np.inf, np.inf),
        ),
        right.fault(
            "activation_ignores_zero_point",
            "the activation's limits lack the output's zero point",
            _is_activated,
            limits=shifted_limits,
        ).within(numbers.ZERO_POINT_TYPES),
        Fault(
            "fed_weights_refused",
            "weights are taken only as constants",
            common.refusing,
            lambda case: not case.operands[1].constant,
        ),
    ]


def _has_bias(case: Case) -> bool:
    return len(case.operands) > 2


def _is_per_channel(case: Case) -> bool:
    return len(sum_scale(case)) > 1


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


def _with_short_multiplier(right: DotProduct, case: Case, operands: Arrays) -> Arrays:
    """The 8-bit kernel scales as the 16-bit one does."""
    steps = round_once(right.accumulators(case, operands), shortened(reference.output_factor(case)))
    return [activated_steps(case, steps)]


def _summing_faults(right: DotProduct) -> list[Fault]:
    def fault(name: str, explanation: str, wrong: Multiply, above: int = 0) -> Fault:
        return right.fault(name, explanation, lambda case: terms_of(case) > above, multiply=wrong)

    def termwise(name: str, explanation: str, wrong: Multiply, scope: Exemption) -> Fault:
        """It holds every product at once, so it is not replayed on a large layer."""
        return right.fault(name, explanation, has_few_products, multiply=wrong).within(scope)

    def first(count: Callable[[int], int]) -> Multiply:
        def wrong(a: Array, b: Array) -> Array:
            kept = count(a.shape[-1])
            return multiply(a[..., :kept], b[..., :kept, :])

        return wrong

    def accumulator(bits: int) -> Fault:
        name, explanation = f"accumulator_of_{bits}_bits", f"a sum wraps at {bits} bits"
        return fault(name, explanation, lambda a, b: wrapped(a @ b, bits))

    floats = numbers.FLOAT_TYPES
    in_tf32 = fault("factors_of_19_bits", "f32 factors keep 10 fraction bits, as in TF32", _tf32)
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
        ).within(Exemption("the bound of so long a sum in f16 admits anything", FP8)),
        fault("accumulator_not_cleared", "a sum starts from the one before it", _carried_over),
        *(accumulator(bits).within(_BYTE_SUMS) for bits in (16, 24, 31)),
        *(accumulator(bits).within(_WORDS) for bits in (32, 36)),
        termwise(
            "pairs_saturated", "each two products are summed in 16 bits", in_pairs, _BYTE_SUMS
        ),
        termwise("summed_in_f16", "the running sum is an f16", _summed_in_f16, floats),
        in_tf32.within(numbers.F32_KERNELS),
        termwise(
            "zero_weights_skipped", "a zero weight hides a NaN or an infinity", _nonzero, floats
        ),
    ]


def _fixed_point_faults(right: DotProduct) -> list[Fault]:
    def capped(case: Case) -> Array:
        return np.asarray(np.minimum(sum_scale(case), scale_of(case.outputs[0])))

    short = partial(_with_short_multiplier, right)
    return [
        right.misreading_weights(
            "weight_zero_point_ignored",
            "the zero point of the second operand is not subtracted",
            lambda case, weights: weights + zero_point_of(case.operands[1]),
            lambda case: zero_point_of(case.operands[1]).any(),
        ).within(only_kernels((QI8, QU8), "its zero point is 0")),
        right.fault(
            "factor_at_most_1",
            "a sum is only ever scaled down",
            lambda case: (capped(case) != sum_scale(case)).any(),
            scale=capped,
        ).within(numbers.QUANTIZED_TYPES),
        Fault("multiplier_of_16_bits", "a sum's multiplier has only 16 bits", short).within(
            only_kernels((QI8, QU8), "TFLite and TOSA give 16-bit values such a multiplier")
        ),
        Fault(
            "rounded_twice",
            "a scaled sum is rounded to its high word, and again by the shift",
            lambda case, operands: [reference.emulated(right, case, operands, round_twice)],
            exemptions=(Exemption("LiteRT may round twice", formats=["tflite"]),),
            report="https://github.com/tensorflow/tensorflow/issues/25087",
        ).within(_BYTES),
    ]


def has_few_products(case: Case) -> bool:
    return terms_of(case) > 0 and terms_of(case) * case.outputs[0].size <= 2**26


def _products(a: Array, b: Array, dtype: type) -> Array:
    """By row, term and column."""
    return np.asarray(a.astype(dtype)[..., None] * b.astype(dtype)[..., None, :, :])


def _carried_over(a: Array, b: Array) -> Array:
    sums = multiply(a, b)
    return np.asarray(np.cumsum(sums, axis=-1 if sums.shape[-1] > 1 else 0))


def in_pairs(a: Array, b: Array) -> Array:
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
