"""Faults of each kind of conversion."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.fault import Exemption, Fault, only_types
from verif.core.formats import OUTSIDE_TOSA
from verif.ops.conversions.cast.forms import is_in_tosa
from verif.ops.conversions.cast.reference import (
    TYPES,
    Steps,
    is_float_to_integer,
    is_integer,
    pair_of,
    rounds_to_float,
)
from verif.ops.conversions.common import target_of
from verif.ops.kit.arithmetic.fixed_point import wrapped
from verif.ops.kit.arithmetic.rounding import ROUNDINGS, Rounding, on_spacing
from verif.ops.kit.elementwise_faults import layout_faults
from verif.ops.kit.types import BF16, BOOL, F16, F32, I8, I16, I32, I64, U8, width

Step = Callable[[Array], Array]
Pairs = Callable[[DType, DType], object]
EXEMPTIONS = (
    Exemption("it is TOSA's rule", formats=["tosa"]).of("fraction_rounded"),
    Exemption("it is the format's rule", formats=OUTSIDE_TOSA).of("fraction_cut_off"),
    Exemption("the format leaves that open", formats=OUTSIDE_TOSA).of("overflow_wraps"),
    Exemption("TOSA allows it between floats", [F32, F16, BF16], ["tosa"]).of("result_chopped"),
    Exemption("TOSA lets a tie go either way", formats=["tosa"]).of("float_ties_away"),
)


def _fault(name: str, explanation: str, pairs: Pairs, **steps: Any) -> Fault:
    """`pairs` picks the sources and targets that have the step."""
    having = [pair for pair in permutations(TYPES, 2) if pairs(*pair)]
    reason = "no cast from this type has such a step"
    anywhere = only_types((source for source, _ in having), reason)
    in_tosa = only_types((pair[0] for pair in having if is_in_tosa(*pair)), reason)
    exemptions = anywhere, replace(in_tosa, formats=["tosa"])
    return Fault(name, explanation, Steps(**steps).run, lambda c: pairs(*pair_of(c)), exemptions)


def all_faults() -> Iterator[Fault]:
    yield from _reading()
    yield from _to_integers()
    yield from _to_floats()
    yield from _to_booleans()
    yield from layout_faults(Steps().run)


def _reading() -> Iterator[Fault]:
    def is_widened(source: DType, target: DType) -> bool:
        is_wider = target.is_float or width(target) > width(source)
        return source.storage.kind == "i" and is_wider

    def zero_extended(bits: int) -> Fault:
        return _fault(
            f"i{bits}_zero_extended",
            f"an i{bits} is read as unsigned",
            lambda s, t: is_widened(s, t) and width(s) == bits,
            read=lambda x: x % 2**bits,
        )

    yield from map(zero_extended, (8, 16, 32))
    yield _fault(
        "unsigned_read_as_signed",
        "an unsigned input is sign-extended",
        lambda s, t: s is U8,
        read=lambda x: wrapped(x, 8),
    )
    yield _fault(
        "i64_read_as_i32",
        "only the low 32 bits of i64 are read",
        lambda s, t: s is I64,
        read=lambda x: wrapped(x, 32),
    )
    yield _fault("true_is_all_ones", "true becomes -1", lambda s, t: s is BOOL, read=np.negative)
    yield _fault(
        "integer_through_float32",
        "a wide integer is rounded to float32 on the way to another",
        lambda s, t: s in (I32, I64) and is_integer(t),
        read=lambda x: I64.from_real(x.astype(np.float32)),
    )
    yield _fault(
        "read_through_f16",
        "every value passes through f16",
        lambda s, t: s is not F16 and width(s) > 8,
        read=lambda x: np.nan_to_num(x.astype(np.float16), nan=np.nan).astype(x.dtype),
    )


def _to_integers() -> Iterator[Fault]:
    def rounding(name: str, explanation: str, wrong: Rounding) -> Fault:
        def convert(case: Case, real: Array) -> Array:
            return target_of(case).from_real(wrong(np.clip(real, -(2.0**63), 2.0**63)))

        return _fault(name, explanation, is_float_to_integer, float_to_integer=convert)

    def wrapping(case: Case, real: Array) -> Array:
        return I64.from_real(np.rint(real)).astype(target_of(case).storage)

    yield rounding(
        "fraction_rounded", "a float goes to the nearest integer, not toward zero", np.rint
    )
    yield rounding(
        "fraction_cut_off", "a float goes toward zero, not to the nearest integer", np.trunc
    )
    yield rounding("fraction_floored", "a float is rounded down", np.floor)
    yield rounding(
        "integer_ties_away", "a float is rounded with ties away from zero", ROUNDINGS["away"]
    )
    yield rounding("integer_ties_up", "a float is rounded with ties up", ROUNDINGS["up"])
    overflow = _fault(
        "overflow_wraps",
        "a float out of range wraps",
        is_float_to_integer,
        float_to_integer=wrapping,
    )
    yield replace(overflow, applies=lambda case: case.attributes.rounding)
    yield _fault(
        "minimum_not_reached",
        "a float is clamped one step above the integer's minimum",
        is_float_to_integer,
        float_to_integer=lambda c, x: np.maximum(
            Steps().float_to_integer(c, x), int(target_of(c).lowest) + 1
        ),
    )
    yield _fault(
        "narrowing_saturates",
        "an integer out of range is clamped instead of losing its high bits",
        lambda s, t: (
            is_integer(s) and is_integer(t) and (t.lowest > s.lowest or t.highest < s.highest)
        ),
        to_integer=lambda dtype, x: np.clip(x, int(dtype.lowest), int(dtype.highest)).astype(
            dtype.storage
        ),
    )


def _to_floats() -> Iterator[Fault]:
    def between_floats(source: DType, target: DType) -> bool:
        return source.is_float and target.is_float

    def changing(
        name: str, explanation: str, pairs: Pairs, change: Callable[[DType, Array], Array]
    ) -> Fault:
        return _fault(name, explanation, pairs, to_float=lambda t, x: t.from_real(change(t, x)))

    yield changing(
        "result_chopped",
        "floats are rounded toward zero",
        rounds_to_float,
        partial(on_spacing, np.trunc),
    )
    yield changing(
        "float_ties_away",
        "a tie between two floats goes away from zero",
        rounds_to_float,
        partial(on_spacing, ROUNDINGS["away"]),
    )
    yield changing(
        "overflow_saturated",
        "a result past the largest f16 stays finite",
        lambda s, t: t is F16 and s.highest > t.highest,
        lambda t, x: np.where(np.isinf(x), x, np.clip(x, t.lowest, t.highest)),
    )
    yield changing(
        "infinity_saturated",
        "an infinity becomes the largest finite value",
        between_floats,
        lambda t, x: np.where(np.isinf(x), np.sign(x) * t.highest, x),
    )
    yield changing(
        "nan_becomes_infinity",
        "a NaN loses its fraction bits",
        between_floats,
        lambda _, x: np.where(np.isnan(x), np.inf, x),
    )
    yield changing("negative_zero_lost", "-0 becomes +0", between_floats, lambda _, x: x + 0.0)
    yield _fault(
        "f16_subnormal_read_as_normal",
        "a subnormal f16 is given a leading one",
        lambda s, t: s is F16 and t.is_float,
        read=_with_leading_one,
    )


def _with_leading_one(real: Array) -> Array:
    is_tiny = (np.abs(real) < F16.smallest_normal) & (real != 0)
    return np.where(is_tiny, (real + np.copysign(F16.smallest_normal, real)) / 2, real)


def _to_booleans() -> Iterator[Fault]:
    def testing(name: str, explanation: str, test: Step, sources: Collection[DType]) -> Fault:
        return _fault(name, explanation, lambda s, t: t is BOOL and s in sources, to_bool=test)

    floats, wide = (F32, F16, BF16), (I16, I32, I64)
    signed, integers = (*floats, I8, *wide), (I8, U8, *wide)
    yield testing(
        "only_positive_is_true", "a negative value becomes false", lambda x: x > 0, signed
    )
    yield testing(
        "lowest_bit_tested", "only the lowest bit decides a boolean", lambda x: x % 2 != 0, integers
    )
    yield testing(
        "low_byte_tested", "only the low 8 bits decide a boolean", lambda x: x % 2**8 != 0, wide
    )
    yield testing(
        "fraction_is_false",
        "a float is made whole before it is tested",
        lambda x: np.trunc(x) != 0,
        floats,
    )
    yield testing(
        "negative_zero_is_true",
        "any set bit makes a float true",
        lambda x: (x != 0) | np.signbit(x),
        floats,
    )
    yield testing("nan_is_false", "a NaN becomes false", lambda x: np.abs(x) > 0, floats)
