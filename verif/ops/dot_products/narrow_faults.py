"""Faults of reading fp8 values and 4-bit weights."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, Fault, only_kernels
from verif.core.tensor import TensorSpec
from verif.ops.dot_products.mixed_types import has_4_bit_weights
from verif.ops.dot_products.reference import DotProduct
from verif.ops.kit.arithmetic.steps import load
from verif.ops.kit.types import FP8, QI16

_E4M3, _E5M2 = FP8
_TOP_OF_E4M3 = 256
"""The least value whose exponent has all its bits set."""


def fp8_faults(right: DotProduct) -> list[Fault]:
    def fault(name: str, explanation: str, wrong: Callable[..., Array], *types: DType) -> Fault:
        """`wrong` takes the type and the stored values."""

        def loading(spec: TensorSpec, stored: Array) -> Array:
            return wrong(spec.dtype, stored) if spec.dtype in types else load(spec, stored)

        scope = only_kernels(types, f"it is a fault of {' and '.join(types)}")
        return Fault(name, explanation, replace(right.arithmetic, load=loading).run).within(scope)

    def flushed(dtype: DType, stored: Array) -> Array:
        real = dtype.to_real(stored)
        return np.where(np.abs(real) < dtype.smallest_normal, 0.0, real)

    def with_infinities(dtype: DType, stored: Array) -> Array:
        real = dtype.to_real(stored)
        special = np.where(np.abs(real) == _TOP_OF_E4M3, np.copysign(np.inf, real), np.nan)
        return np.where(np.abs(real) < _TOP_OF_E4M3, real, special)

    def finite(dtype: DType, stored: Array) -> Array:
        real = np.nan_to_num(dtype.to_real(stored), nan=dtype.highest)
        return np.asarray(np.clip(real, dtype.lowest, dtype.highest))

    def as_the_other(dtype: DType, stored: Array) -> Array:
        return (_E5M2 if dtype is _E4M3 else _E4M3).to_real(stored)

    return [
        fault("fp8_subnormals_flushed", "an fp8 subnormal is read as zero", flushed, *FP8),
        fault("fp8_kinds_exchanged", "E4M3 is read as E5M2, or the reverse", as_the_other, *FP8),
        fault("fp8_read_as_finite", "NaN and infinity are read as numbers", finite, *FP8),
        fault("e4m3_has_infinities", "the top exponent is read as IEEE's", with_infinities, _E4M3),
    ]


def nibble_faults(right: DotProduct, types: Sequence[DType]) -> list[Fault]:
    scope = (
        only_kernels(types, "it is tested where TFLite or TOSA has 4-bit weights"),
        Exemption("TOSA's 4-bit weights are for an 8-bit input", [QI16], ["tosa"]),
    )

    def fault(name: str, explanation: str, change: Callable[[Array], Array]) -> Fault:
        def run(case: Case, operands: Arrays) -> Arrays:
            data, weights, *bias = operands
            return right.run(case, [data, change(weights).reshape(weights.shape), *bias])

        return Fault(name, explanation, run, has_4_bit_weights, scope)

    return [
        fault("nibbles_swapped", "a byte's first weight is read from its high half", _swapped),
        fault("nibbles_unsigned", "a 4-bit weight is not sign-extended", lambda x: x & 15),
        fault(
            "nibbles_symmetric", "a weight of -8 is read as -7", lambda x: np.maximum(x, -7)
        ).within(Exemption("TOSA has no such weight", formats=["tosa"])),
        fault("nibble_rows_padded", "each row of weights is taken to start a byte", _rows_padded),
        fault("odd_nibble_dropped", "a last byte with one weight is not unpacked", _even_count),
    ]


def _swapped(weights: Array) -> Array:
    return np.asarray(np.append(weights, np.int8(0))[np.arange(weights.size) ^ 1])


def _rows_padded(weights: Array) -> Array:
    length = weights.shape[-1]
    starts = np.arange(weights.size // length)[:, None] * (length + length % 2)
    return np.asarray(np.append(weights, np.int8(0)).take(starts + np.arange(length), mode="clip"))


def _even_count(weights: Array) -> Array:
    return np.where(np.arange(weights.size) < weights.size // 2 * 2, weights.ravel(), np.int8(0))
