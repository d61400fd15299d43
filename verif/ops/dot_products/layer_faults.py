"""Faults of the bias, the activation and the channels' scales."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Fault, only_kernels
from verif.ops.dot_products.reference import DotProduct, sum_scale
from verif.ops.dot_products.sum_faults import WORDS, short_multiplier
from verif.ops.kit import faults as common
from verif.ops.kit.arithmetic import faults as numbers
from verif.ops.kit.arithmetic.activation import activation_faults, activation_limits, activation_of
from verif.ops.kit.arithmetic.fixed_point import wrapped
from verif.ops.kit.arithmetic.quantization import scale_of, zero_point_of
from verif.ops.kit.types import QI8, QI16

_PER_CHANNEL = only_kernels((QI8, QI16), "only signed weights have a scale for each channel")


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

    short_multipliers = short_multiplier(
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
        narrow_bias(32).within(WORDS),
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
