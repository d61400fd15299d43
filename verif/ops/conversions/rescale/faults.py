"""Faults of each step."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Fault
from verif.ops.conversions.rescale.reference import End, Rescale, ends_of, factor_for
from verif.ops.conversions.rescale.refusals import RULES
from verif.ops.conversions.rescale.rounding_faults import rounding_faults
from verif.ops.conversions.rescale.scopes import SCALE32, STATED, WIDE
from verif.ops.kit.arithmetic.faults import ANY_TYPE, Scope, limited
from verif.ops.kit.arithmetic.fixed_point import (
    Factor,
    wrapped,
)
from verif.ops.kit.arithmetic.quantization import QUANTIZED
from verif.ops.kit.elementwise_faults import layout_faults
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.rules import acceptance_faults
from verif.ops.kit.types import I8, I16, I48, QI8, QI16, QU8, U8

_OFFSET: Scope = ((I8, U8, I16, QI8, QU8), "the input has no zero point")
_BYTES: Scope = ((I8, U8, QI8, QU8), "the input has more than 8 bits")
_UNSIGNED: Scope = ((U8, I16, QU8), "the input is never unsigned")
_TO_UNSIGNED: Scope = ((I8, I16, *QUANTIZED), "the output is never unsigned")
HARMLESS = (
    Harmless("output_clamped_as_signed", "QUANTIZE has no such pair", (QI16,), ("tflite",)),
    Harmless("rounded_twice", "LiteRT may round twice", formats=("tflite",)),
)


def _fault(name: str, explanation: str, scope: Scope, **steps: Any) -> Fault:
    return limited(Fault(name, explanation, Rescale(**steps).run), scope)


def all_faults() -> Iterator[Fault]:
    yield from _at_the_ends()
    yield from _in_the_factor()
    yield from rounding_faults()
    yield from layout_faults(Rescale().run)
    yield from acceptance_faults(RULES)


def _at_the_ends() -> Iterator[Fault]:
    def reading(
        name: str, explanation: str, scope: Scope, change: Callable[[Array], Array]
    ) -> Fault:
        return _fault(
            name, explanation, scope, centre=lambda end, x: change(Rescale().centre(end, x))
        )

    def storing(name: str, explanation: str, store: Callable[[End, Array], Array]) -> Fault:
        return _fault(name, explanation, ANY_TYPE, store=store)

    def signed_input(case: Case) -> tuple[End, End]:
        source, output = ends_of(case)
        return source._replace(is_unsigned=False), output

    def as_signed(end: End, steps: Array) -> Array:
        top = end.limits[1] >> end.is_unsigned
        return end.written(np.minimum(steps + end.zero_point, top))

    def clamped_first(end: End, steps: Array) -> Array:
        return end.written(np.clip(steps, *end.limits) + end.zero_point)

    yield _fault(
        "input_zero_point_ignored",
        "the input's zero point is not subtracted",
        _OFFSET,
        centre=End.read,
    )
    yield _fault(
        "unsigned_read_as_signed",
        "an unsigned input is sign-extended",
        _UNSIGNED,
        ends=signed_input,
    )
    yield _fault(
        "output_clamped_as_signed",
        "an unsigned output stops at the signed maximum",
        _TO_UNSIGNED,
        store=as_signed,
    )
    yield reading(
        "centred_input_of_8_bits",
        "an input less its zero point is kept in 8 bits",
        _BYTES,
        lambda x: wrapped(x, 8),
    )
    yield reading(
        "input_of_24_bits", "only the input's low 24 bits are read", WIDE, lambda x: wrapped(x, 24)
    )
    yield reading(
        "input_of_32_bits",
        "only the input's low 32 bits are read",
        ((I48,), "they are all that it has"),
        lambda x: wrapped(x, 32),
    )
    yield reading(
        "input_through_float32",
        "the input is rounded to float32",
        WIDE,
        lambda x: x.astype(np.float32).astype(np.int64),
    )
    yield storing("output_zero_point_ignored", "the output's zero point is not added", End.written)
    yield storing(
        "clamped_before_zero_point",
        "the result is clamped before the zero point is added",
        clamped_first,
    )
    yield storing(
        "result_wraps",
        "a result past the type's range wraps",
        lambda end, steps: (steps + end.zero_point).astype(end.dtype.storage),
    )
    yield storing(
        "result_of_16_bits",
        "the result wraps at 16 bits before it is clamped",
        lambda end, steps: Rescale().store(end, wrapped(steps, 16)),
    )
    yield storing(
        "result_in_narrow_range",
        "the result is clamped one step above the type's minimum",
        lambda end, steps: end.written(np.maximum(steps + end.zero_point, end.limits[0] + 1)),
    )


def _in_the_factor() -> Iterator[Fault]:
    def misread(
        name: str, explanation: str, scope: Scope, change: Callable[[Case, Factor], Factor]
    ) -> Fault:
        def wrong(case: Case) -> Factor:
            return change(case, factor_for(case))

        def applies(case: Case) -> bool:
            return any(np.any(a != b) for a, b in zip(wrong(case), factor_for(case), strict=True))

        return limited(Fault(name, explanation, Rescale(factor=wrong).run, applies), scope)

    def keeping(bits: int) -> Callable[[Case, Factor], Factor]:
        def change(case: Case, factor: Factor) -> Factor:
            lost = np.maximum(np.frexp(factor.multiplier)[1] - bits, 0)
            return factor._replace(multiplier=factor.multiplier >> lost << lost)

        return change

    def first(values: Array, count: int = 1) -> Array:
        return np.resize(np.ravel(values)[:count], np.shape(values))

    def along_first_axis(case: Case, factor: Factor) -> Factor:
        shape = case.operands[0].shape
        if not case.attributes["per_channel"]:
            return factor
        column = (shape[0],) + (1,) * (len(shape) - 1)
        return Factor(*(np.resize(part, column) for part in factor))

    yield misread("multiplier_of_8_bits", "the multiplier keeps only 8 bits", ANY_TYPE, keeping(8))
    yield misread(
        "multiplier_of_16_bits", "the multiplier keeps only 16 bits", SCALE32, keeping(16)
    )
    yield misread(
        "shift_of_5_bits",
        "a shift is taken modulo 32",
        STATED,
        lambda _, f: f._replace(shift=np.maximum(f.shift % 32, 1)),
    )
    yield misread(
        "shift_at_least_31",
        "the factor is at most 1",
        ANY_TYPE,
        lambda _, f: f._replace(shift=np.maximum(f.shift, 31)),
    )
    yield misread(
        "per_channel_ignored",
        "every channel has the first one's factor",
        STATED,
        lambda _, f: Factor(*map(first, f)),
    )
    yield misread(
        "one_shift_for_all_channels",
        "only the multiplier varies by channel",
        STATED,
        lambda _, f: f._replace(shift=first(f.shift)),
    )
    yield misread(
        "channel_index_of_8_bits",
        "the index into the factors wraps at 256",
        STATED,
        lambda _, f: Factor(*(first(part, 2**8) for part in f)),
    )
    yield misread(
        "channels_on_first_axis", "the factors run along the first axis", STATED, along_first_axis
    )
