"""Faults of each step of rescale."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Exemption, Fault, only_kernels
from verif.ops.conversions.rescale.reference import End, Steps, ends_of, factor_for, rounding_of
from verif.ops.kit.arithmetic import fixed_point
from verif.ops.kit.arithmetic.fixed_point import Factor, Rounding, round_once, wrapped
from verif.ops.kit.arithmetic.quantization import QUANTIZED
from verif.ops.kit.elementwise_faults import layout_faults
from verif.ops.kit.types import I8, I16, I32, I48, INTEGERS, QI8, QI16, QU8, U8

_STATED = only_kernels((*INTEGERS, I48), "between scales, the format chooses the arithmetic")
_SCALE32 = only_kernels(INTEGERS, "only RESCALE with a 32-bit multiplier states this")
_WIDE = only_kernels((I32, I48), "the input has at most 16 bits")
EXEMPTIONS = (
    Exemption("QUANTIZE has no such pair", [QI16], ["tflite"]).of("output_clamped_as_signed"),
    Exemption("LiteRT may round twice", formats=["tflite"]).of("rounded_twice"),
)


def _reading(name: str, text: str, change: Callable[[Array], Array], scope: Exemption) -> Fault:
    wrong = Steps(centre=lambda end, stored: change(Steps().centre(end, stored)))
    return Fault(name, text, wrong.run).within(scope)


def _input_of(bits: int, scope: Exemption) -> Fault:
    text = f"only the input's low {bits} bits are read"
    return _reading(f"input_of_{bits}_bits", text, lambda x: wrapped(x, bits), scope)


def _signed_input(case: Case) -> tuple[End, End]:
    source, output = ends_of(case)
    return source._replace(is_unsigned=False), output


def _storing(name: str, text: str, store: Callable[[End, Array], Array]) -> Fault:
    return Fault(name, text, Steps(store=store).run)


def _scaling(name: str, text: str, wrong: Callable[[Case], Factor]) -> Fault:
    def applies(case: Case) -> bool:
        return any(np.any(a != b) for a, b in zip(wrong(case), factor_for(case), strict=True))

    return Fault(name, text, Steps(factor=wrong).run, applies)


def _shifting(name: str, text: str, change: Callable[[Array], Array]) -> Fault:
    return _scaling(name, text, lambda c: factor_for(c)._replace(shift=change(factor_for(c).shift)))


def _multiplier_of(bits: int) -> Fault:
    def wrong(case: Case) -> Factor:
        multiplier, shift = factor_for(case)
        lost = np.maximum(np.frexp(multiplier)[1] - bits, 0)
        return Factor(multiplier >> lost << lost, shift)

    return _scaling(f"multiplier_of_{bits}_bits", f"the multiplier keeps only {bits} bits", wrong)


def _first(values: Array, count: int = 1) -> Array:
    return np.resize(np.ravel(values)[:count], np.shape(values))


def _along_first_axis(case: Case) -> Factor:
    if not case.attributes.per_channel:
        return factor_for(case)
    length, *inner = case.operands[0].shape
    return Factor(*(np.resize(part, (length, *[1] * len(inner))) for part in factor_for(case)))


def _rounding(name: str, text: str, wrong: Rounding, mode: str | None = None) -> Fault:
    run = Steps(rounding=lambda _: wrong).run
    return Fault(name, text, run, lambda case: mode in (None, rounding_of(case)))


def _ties_away(values: Array, factor: Factor) -> Array:
    return fixed_point.shift_rounding_away(values * factor.multiplier, factor.shift)


def _to_even(values: Array, factor: Factor) -> Array:
    upward = round_once(values, factor)
    is_tie = upward != -round_once(-values, factor)
    return np.asarray(upward - (is_tie & upward % 2))


def _in_48_bits(values: Array, factor: Factor) -> Array:
    return round_once(wrapped(values * factor.multiplier, 48), Factor(np.asarray(1), factor.shift))


_TWICE = _rounding(
    "rounded_twice", "a single rounding is done in two steps", fixed_point.round_twice, "single"
).within(only_kernels((*INTEGERS, *QUANTIZED), "48 bits have only single rounding"))
_OF_SCALE32 = [
    _multiplier_of(16),
    _rounding("rounded_once", "double rounding is done in one step", round_once, "double"),
    _rounding(
        "double_rounding_unsigned",
        "double rounding nudges negative values up too",
        fixed_point.round_twice_upward,
        "double",
    ),
]
_OF_STATED_FACTORS = [
    _shifting("shift_of_5_bits", "a shift is taken modulo 32", lambda x: np.maximum(x % 32, 1)),
    _scaling(
        "per_channel_ignored",
        "every channel has the first one's factor",
        lambda case: Factor(*map(_first, factor_for(case))),
    ),
    _shifting("one_shift_for_all_channels", "only the multiplier varies by channel", _first),
    _scaling(
        "channel_index_of_8_bits",
        "the index into the factors wraps at 256",
        lambda case: Factor(*(_first(part, 2**8) for part in factor_for(case))),
    ),
    _scaling("channels_on_first_axis", "the factors run along the first axis", _along_first_axis),
    _rounding("ties_away", "a tie goes away from zero, not up", _ties_away, "single"),
    _rounding("ties_to_even", "a tie goes to even, not up", _to_even, "single"),
]
FAULTS = [
    Fault(
        "input_zero_point_ignored",
        "the input's zero point is not subtracted",
        Steps(centre=End.read).run,
    ).within(only_kernels((I8, U8, I16, QI8, QU8), "the input has no zero point")),
    Fault(
        "unsigned_read_as_signed",
        "an unsigned input is sign-extended",
        Steps(ends=_signed_input).run,
    ).within(only_kernels((U8, I16, QU8), "the input is never unsigned")),
    _reading(
        "centred_input_of_8_bits",
        "an input less its zero point is kept in 8 bits",
        lambda x: wrapped(x, 8),
        only_kernels((I8, U8, QI8, QU8), "the input has more than 8 bits"),
    ),
    _input_of(24, _WIDE),
    _input_of(32, only_kernels([I48], "they are all that it has")),
    _reading(
        "input_through_float32",
        "the input is rounded to float32",
        lambda x: x.astype("f4").astype("i8"),
        _WIDE,
    ),
    _storing(
        "output_clamped_as_signed",
        "an unsigned output stops at the signed maximum",
        lambda end, x: end.written(
            np.minimum(x + end.zero_point, end.limits[1] >> end.is_unsigned)
        ),
    ).within(only_kernels((I8, I16, *QUANTIZED), "the output is never unsigned")),
    _storing("output_zero_point_ignored", "the output's zero point is not added", End.written),
    _storing(
        "clamped_before_zero_point",
        "the result is clamped before the zero point is added",
        lambda end, steps: end.written(np.clip(steps, *end.limits) + end.zero_point),
    ),
    _storing(
        "result_wraps",
        "a result past the type's range wraps",
        lambda end, steps: (steps + end.zero_point).astype(end.dtype.storage),
    ),
    _storing(
        "result_of_16_bits",
        "the result wraps at 16 bits before it is clamped",
        lambda end, steps: Steps().store(end, wrapped(steps, 16)),
    ),
    _storing(
        "result_in_narrow_range",
        "the result is clamped one step above the type's minimum",
        lambda end, steps: end.written(np.maximum(steps + end.zero_point, end.limits[0] + 1)),
    ),
    _multiplier_of(8),
    _shifting("shift_at_least_31", "the factor is at most 1", lambda x: np.maximum(x, 31)),
    replace(_TWICE, report="https://github.com/tensorflow/tensorflow/issues/25087"),
    _rounding(
        "result_floored",
        "the product is shifted down without rounding",
        lambda x, factor: (x * factor.multiplier) >> factor.shift,
    ),
    _rounding(
        "result_truncated",
        "the product is rounded toward zero",
        lambda x, factor: np.sign(x) * ((np.abs(x) * factor.multiplier) >> factor.shift),
    ),
    _rounding("product_of_48_bits", "the product wraps at 48 bits", _in_48_bits, "single").within(
        _WIDE
    ),
    *(fault.within(_SCALE32) for fault in _OF_SCALE32),
    *(fault.within(_STATED) for fault in _OF_STATED_FACTORS),
    *layout_faults(Steps().run),
]
