"""Faults of each step of rescale."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Exemption, Fault, only_kernels
from verif.ops.conversions.rescale.reference import End, Steps, ends_of, factor_for, rounding_of
from verif.ops.kit.arithmetic.fixed_point import (
    Factor,
    Rounding,
    round_once,
    round_twice,
    round_twice_upward,
    shift_rounding_away,
    wrapped,
)
from verif.ops.kit.arithmetic.quantization import QUANTIZED
from verif.ops.kit.elementwise_faults import layout_faults
from verif.ops.kit.types import I8, I16, I32, I48, INTEGERS, QI8, QI16, QU8, U8

Misreading = Callable[[Case, Factor], Factor]
_STATED = only_kernels((*INTEGERS, I48), "between scales, the format chooses the arithmetic")
_SCALE32 = only_kernels(INTEGERS, "only RESCALE with a 32-bit multiplier states this")
_WIDE = only_kernels((I32, I48), "the input has at most 16 bits")
EXEMPTIONS = (
    Exemption("QUANTIZE has no such pair", [QI16], ["tflite"]).of("output_clamped_as_signed"),
    Exemption("LiteRT may round twice", formats=["tflite"]).of("rounded_twice"),
)


def all_faults() -> Iterator[Fault]:
    yield from _in_reading()
    yield from _in_storing()
    yield from _in_the_factor()
    yield from _in_rounding()
    yield from layout_faults(Steps().run)


def _in_reading() -> Iterator[Fault]:
    def reading(name: str, explanation: str, change: Callable[[Array], Array]) -> Fault:
        wrong = Steps(centre=lambda end, stored: change(Steps().centre(end, stored)))
        return Fault(name, explanation, wrong.run)

    def signed_input(case: Case) -> tuple[End, End]:
        source, output = ends_of(case)
        return source._replace(is_unsigned=False), output

    yield Fault(
        "input_zero_point_ignored",
        "the input's zero point is not subtracted",
        Steps(centre=End.read).run,
    ).within(only_kernels((I8, U8, I16, QI8, QU8), "the input has no zero point"))
    yield Fault(
        "unsigned_read_as_signed",
        "an unsigned input is sign-extended",
        Steps(ends=signed_input).run,
    ).within(only_kernels((U8, I16, QU8), "the input is never unsigned"))
    yield reading(
        "centred_input_of_8_bits",
        "an input less its zero point is kept in 8 bits",
        lambda x: wrapped(x, 8),
    ).within(only_kernels((I8, U8, QI8, QU8), "the input has more than 8 bits"))
    yield reading(
        "input_of_24_bits", "only the input's low 24 bits are read", lambda x: wrapped(x, 24)
    ).within(_WIDE)
    yield reading(
        "input_of_32_bits", "only the input's low 32 bits are read", lambda x: wrapped(x, 32)
    ).within(only_kernels([I48], "they are all that it has"))
    yield reading(
        "input_through_float32",
        "the input is rounded to float32",
        lambda x: x.astype("f4").astype("i8"),
    ).within(_WIDE)


def _in_storing() -> Iterator[Fault]:
    def storing(name: str, explanation: str, store: Callable[[End, Array], Array]) -> Fault:
        return Fault(name, explanation, Steps(store=store).run)

    def as_signed(end: End, steps: Array) -> Array:
        top = end.limits[1] >> end.is_unsigned
        return end.written(np.minimum(steps + end.zero_point, top))

    yield storing(
        "output_clamped_as_signed", "an unsigned output stops at the signed maximum", as_signed
    ).within(only_kernels((I8, I16, *QUANTIZED), "the output is never unsigned"))
    yield storing("output_zero_point_ignored", "the output's zero point is not added", End.written)
    yield storing(
        "clamped_before_zero_point",
        "the result is clamped before the zero point is added",
        lambda end, steps: end.written(np.clip(steps, *end.limits) + end.zero_point),
    )
    yield storing(
        "result_wraps",
        "a result past the type's range wraps",
        lambda end, steps: (steps + end.zero_point).astype(end.dtype.storage),
    )
    yield storing(
        "result_of_16_bits",
        "the result wraps at 16 bits before it is clamped",
        lambda end, steps: Steps().store(end, wrapped(steps, 16)),
    )
    yield storing(
        "result_in_narrow_range",
        "the result is clamped one step above the type's minimum",
        lambda end, steps: end.written(np.maximum(steps + end.zero_point, end.limits[0] + 1)),
    )


def _in_the_factor() -> Iterator[Fault]:
    def misread(name: str, explanation: str, change: Misreading, *scope: Exemption) -> Fault:
        def wrong(case: Case) -> Factor:
            return change(case, factor_for(case))

        def applies(case: Case) -> bool:
            return any(np.any(a != b) for a, b in zip(wrong(case), factor_for(case), strict=True))

        return Fault(name, explanation, Steps(factor=wrong).run, applies, scope)

    def keeping(bits: int) -> Misreading:
        def change(case: Case, factor: Factor) -> Factor:
            lost = np.maximum(np.frexp(factor.multiplier)[1] - bits, 0)
            return factor._replace(multiplier=factor.multiplier >> lost << lost)

        return change

    def first(values: Array, count: int = 1) -> Array:
        return np.resize(np.ravel(values)[:count], np.shape(values))

    def along_first_axis(case: Case, factor: Factor) -> Factor:
        shape = case.operands[0].shape
        if not case.attributes.per_channel:
            return factor
        column = (shape[0],) + (1,) * (len(shape) - 1)
        return Factor(*(np.resize(part, column) for part in factor))

    yield misread("multiplier_of_8_bits", "the multiplier keeps only 8 bits", keeping(8))
    yield misread(
        "multiplier_of_16_bits", "the multiplier keeps only 16 bits", keeping(16), _SCALE32
    )
    yield misread(
        "shift_of_5_bits",
        "a shift is taken modulo 32",
        lambda _, f: f._replace(shift=np.maximum(f.shift % 32, 1)),
        _STATED,
    )
    yield misread(
        "shift_at_least_31",
        "the factor is at most 1",
        lambda _, f: f._replace(shift=np.maximum(f.shift, 31)),
    )
    yield misread(
        "per_channel_ignored",
        "every channel has the first one's factor",
        lambda _, f: Factor(*map(first, f)),
        _STATED,
    )
    yield misread(
        "one_shift_for_all_channels",
        "only the multiplier varies by channel",
        lambda _, f: f._replace(shift=first(f.shift)),
        _STATED,
    )
    yield misread(
        "channel_index_of_8_bits",
        "the index into the factors wraps at 256",
        lambda _, f: Factor(*(first(part, 2**8) for part in f)),
        _STATED,
    )
    yield misread(
        "channels_on_first_axis", "the factors run along the first axis", along_first_axis, _STATED
    )


def _in_rounding() -> Iterator[Fault]:
    def rounding(name: str, explanation: str, wrong: Rounding, mode: str | None = None) -> Fault:
        run = Steps(rounding=lambda _: wrong).run
        return Fault(name, explanation, run, lambda case: mode in (None, rounding_of(case)))

    def ties_away(values: Array, factor: Factor) -> Array:
        return shift_rounding_away(values * factor.multiplier, factor.shift)

    def to_even(values: Array, factor: Factor) -> Array:
        upward = round_once(values, factor)
        is_tie = upward != -round_once(-values, factor)
        return np.asarray(upward - (is_tie & upward % 2))

    def in_48_bits(values: Array, factor: Factor) -> Array:
        product = wrapped(values * factor.multiplier, 48)
        return round_once(product, factor._replace(multiplier=np.asarray(1)))

    twice = rounding(
        "rounded_twice", "a single rounding is done in two steps", round_twice, "single"
    ).within(only_kernels((*INTEGERS, *QUANTIZED), "48 bits have only single rounding"))
    yield replace(twice, report="https://github.com/tensorflow/tensorflow/issues/25087")
    yield rounding(
        "rounded_once", "double rounding is done in one step", round_once, "double"
    ).within(_SCALE32)
    yield rounding(
        "double_rounding_unsigned",
        "double rounding nudges negative values up too",
        round_twice_upward,
        "double",
    ).within(_SCALE32)
    yield rounding(
        "result_floored",
        "the product is shifted down without rounding",
        lambda x, f: (x * f.multiplier) >> f.shift,
    )
    yield rounding(
        "result_truncated",
        "the product is rounded toward zero",
        lambda x, f: np.sign(x) * ((np.abs(x) * f.multiplier) >> f.shift),
    )
    yield rounding("ties_away", "a tie goes away from zero, not up", ties_away, "single").within(
        _STATED
    )
    yield rounding("ties_to_even", "a tie goes to even, not up", to_even, "single").within(_STATED)
    yield rounding(
        "product_of_48_bits", "the product wraps at 48 bits", in_48_bits, "single"
    ).within(_WIDE)
