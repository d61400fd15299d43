"""Mistakes in a transform, as changes to its steps."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Condition, Exemption, Fault
from verif.ops.fourier.sums import complex_of, is_power_of_two, resized, twiddles
from verif.ops.fourier.transform import Transform
from verif.ops.kit.arithmetic.faults import F32_KERNELS
from verif.ops.kit.arithmetic.rounding import rounded_to
from verif.ops.kit.types import F16

Change = Callable[[Array], Array]


def with_signal(right: Transform, change: Change) -> Transform:
    return replace(right, signal=lambda case, *reals: change(right.signal(case, *reals)))


def with_spectrum(right: Transform, change: Change) -> Transform:
    return replace(right, outputs=lambda case, spectrum: right.outputs(case, change(spectrum)))


def transform_faults(right: Transform) -> list[Fault]:
    """Those that any transform can have."""
    return [
        Fault(
            "exponent_sign_reversed",
            "the sign of the exponent is that of the other direction",
            replace(right, is_inverse=lambda case: not right.is_inverse(case)).run,
        ),
        Fault(
            "scaled_by_root",
            "the result is divided by the root of the length, as in a unitary transform",
            replace(right, scale=lambda case: 1 / math.sqrt(math.prod(right.lengths(case)))).run,
        ),
        Fault(
            "bins_bit_reversed",
            "the bins are left in the bit-reversed order of a radix-2 transform",
            with_spectrum(right, _bit_reversed).run,
            lambda case: is_power_of_two(right.lengths(case)[-1]),
        ),
        Fault(
            "twiddles_in_f16",
            "the table of sines and cosines has the precision of f16",
            replace(right, factors=lambda length: _in_f16(twiddles(length))).run,
        ).within(F32_KERNELS),
        Fault(
            "f32_read_as_f16", "f32 inputs are narrowed to f16", with_signal(right, _in_f16).run
        ).within(F32_KERNELS),
        Fault(
            "padded_to_a_power_of_two",
            "a signal is padded to the next power of two, and the first bins are returned",
            lambda case, operands: _on_longer_signal(right, case, operands),
            lambda case: not is_power_of_two(right.lengths(case)[-1]),
            (Exemption("the format has only powers of two", formats=["tflite", "tosa"]),),
        ),
    ]


def imaginary_part_ignored(right: Transform) -> Fault:
    wrong = with_signal(right, lambda signal: complex_of(signal.real))
    return Fault("imaginary_part_ignored", "a complex signal is read as a real one", wrong.run)


def nyquist_bin_lost(right: Transform, is_onesided: Condition) -> Fault:
    def change(spectrum: Array) -> Array:
        length = spectrum.shape[-1]
        return np.where(np.arange(length) == length // 2, 0, spectrum)

    explanation = "only N / 2 bins of a real signal are computed, and the last is left zero"
    return Fault("nyquist_bin_lost", explanation, with_spectrum(right, change).run, is_onesided)


def _in_f16(numbers: Array) -> Array:
    finite = (np.clip(part, F16.lowest, F16.highest) for part in (numbers.real, numbers.imag))
    return complex_of(*(rounded_to(F16, part) for part in finite))


def _bit_reversed(spectrum: Array) -> Array:
    order = np.zeros(1, int)
    while len(order) < spectrum.shape[-1]:
        order = np.concatenate([2 * order, 2 * order + 1])
    return spectrum[..., order]


def _on_longer_signal(right: Transform, case: Case, operands: Arrays) -> Arrays:
    length = right.lengths(case)[-1]
    padded = with_signal(right, lambda signal: resized(signal, 2 ** length.bit_length()))
    return with_spectrum(padded, lambda spectrum: spectrum[..., :length]).run(case, operands)
