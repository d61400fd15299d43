"""Ways to get a cast wrong."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Fault, only_formats, only_types
from verif.core.formats import FORMATS
from verif.ops.conversions.cast.reference import (
    TESTED_PAIRS,
    WIDE_FLOATS,
    convert,
    has_pair,
    is_float_to_integer,
    is_integer,
    is_saturating,
    loaded,
    pair_of,
    rounds_to_float,
    widened,
)
from verif.ops.conversions.common import target_of
from verif.ops.conversions.packing import packing_faults, unpacking_faults
from verif.ops.kit.arithmetic.fixed_point import wrapped
from verif.ops.kit.arithmetic.rounding import ROUNDINGS, Rounding, on_spacing
from verif.ops.kit.elementwise_faults import layout_faults
from verif.ops.kit.types import (
    BOOL,
    F8E4M3,
    F16,
    FP8,
    I4,
    I8,
    I16,
    I32,
    I64,
    SIGNED,
    U4,
    U8,
)

Pairs = Callable[[DType, DType], object]
"""Picks the sources and targets that have a step."""
Step = Callable[[Array], Array]


def _only_in(pairs: Pairs, fault: Fault) -> Fault:
    having = [pair for pair in TESTED_PAIRS if pairs(*pair)]
    reason = "no cast from this type has such a step"
    anywhere = only_types((source for source, _ in having), reason)
    in_formats = (
        replace(only_types((p[0] for p in having if has_pair(name, *p)), reason), formats=[name])
        for name in FORMATS
    )
    return fault.within(anywhere, *in_formats)


def _run(case: Case, operands: Arrays) -> Arrays:
    return [convert(case, loaded(case, operands))]


def _fault(name: str, text: str, pairs: Pairs, wrong: Callable[[Case, Array], Array]) -> Fault:
    """`wrong` stands in for `convert`."""
    fault = Fault(name, text, lambda c, x: [wrong(c, loaded(c, x))], lambda c: pairs(*pair_of(c)))
    return _only_in(pairs, fault)


def _reading(name: str, text: str, pairs: Pairs, read: Step) -> Fault:
    return _fault(name, text, pairs, lambda case, x: convert(case, np.asarray(read(x))))


def _zero_extended(bits: int) -> Fault:
    return _reading(
        f"i{bits}_zero_extended",
        f"an i{bits} is read as unsigned",
        lambda s, t: s.storage.kind == "i" and s.bits == bits and (t.is_float or t.bits > bits),
        lambda x: x % 2**bits,
    )


def _to_integer(name: str, text: str, rounding: Rounding) -> Fault:
    return _reading(
        name, text, is_float_to_integer, lambda x: rounding(x.clip(-(2.0**63), 2.0**63))
    )


def _to_float(name: str, text: str, pairs: Pairs, change: Callable[[DType, Array], Array]) -> Fault:
    return _fault(name, text, pairs, lambda c, x: convert(c, change(target_of(c), widened(x))))


def _to_bool(name: str, text: str, test: Step, sources: Sequence[DType]) -> Fault:
    return _reading(name, text, lambda source, target: target is BOOL and source in sources, test)


def _between_floats(source: DType, target: DType) -> bool:
    return source.is_float and target.is_float


def _with_leading_one(dtype: DType, real: Array) -> Array:
    is_tiny = (np.abs(real) < dtype.smallest_normal) & (real != 0)
    return np.where(is_tiny, (real + np.copysign(dtype.smallest_normal, real)) / 2, real)


def _without_fp8_subnormals(case: Case, values: Array) -> Array:
    least = max(dtype.smallest_normal for dtype in pair_of(case) if dtype.is_fp8)
    return convert(case, np.where(np.abs(values) < least, values * 0, values))


def _saturating(name: str, text: str, saturate: bool) -> Fault:
    fault = _fault(
        name,
        text,
        lambda s, t: t.is_fp8 and (s.highest > t.highest or s.has_infinity),
        lambda case, x: convert(case.with_attributes(saturate=saturate), x),
    )
    return replace(fault, applies=lambda c: target_of(c).is_fp8 and is_saturating(c) != saturate)


_FP8_FAULTS = [
    _saturating("fp8_always_saturates", "what overflows fp8 always stays finite", True),
    _saturating("saturate_ignored", "what overflows fp8 never stays finite", False).within(
        only_formats(["onnx"], "the format never saturates")
    ),
    _fault(
        "fp8_subnormals_flushed",
        "a subnormal fp8 becomes zero",
        lambda s, t: _between_floats(s, t) and (s.is_fp8 or t.is_fp8),
        _without_fp8_subnormals,
    ),
    _fault(
        "fp8_subnormal_read_as_normal",
        "a subnormal fp8 is given a leading one",
        lambda s, t: s.is_fp8 and t.is_float,
        lambda case, x: convert(case, _with_leading_one(case.dtype, x)),
    ),
    _reading(
        "e4m3_ends_at_240",
        "E4M3's last exponent is kept for infinity and NaN, as in IEEE's types",
        lambda s, t: F8E4M3 in (s, t) and t.is_float,
        lambda x: np.where(np.abs(x) >= 248, np.copysign(np.inf, x), x),
    ),
    _reading(
        "e4m3_nan_read_as_480",
        "E4M3's NaN is decoded like any other code",
        lambda s, t: s is F8E4M3 and t.is_float,
        lambda x: np.where(np.isnan(x), 480, x),
    ),
    _fault(
        "fp8_bias_one_too_high",
        "fp8 has the exponent bias of the FNUZ types",
        lambda s, t: s.is_fp8 != t.is_fp8 and t is not BOOL,
        lambda case, x: convert(case, x / 2 if case.dtype.is_fp8 else x * 2),
    ),
]


_FLOATS, _WIDE = (*WIDE_FLOATS, *FP8), (I16, I32, I64)
FAULTS = [
    *map(_zero_extended, (8, 16, 32)),
    _reading(
        "unsigned_read_as_signed",
        "an unsigned input is sign-extended",
        lambda s, t: s is U8,
        lambda x: wrapped(x, 8),
    ),
    _reading(
        "i64_read_as_i32",
        "only the low 32 bits of i64 are read",
        lambda s, t: s is I64,
        lambda x: wrapped(x, 32),
    ),
    _reading("true_is_all_ones", "true becomes -1", lambda s, t: s is BOOL, np.negative),
    _reading(
        "integer_through_float32",
        "a wide integer is rounded to float32 on the way to another",
        lambda s, t: s in (I32, I64) and is_integer(t),
        lambda x: I64.from_real(x.astype(np.float32)),
    ),
    _reading(
        "read_through_f16",
        "every value passes through f16",
        lambda s, t: s is not F16 and s.bits > 8,
        lambda x: np.nan_to_num(x.astype(np.float16), nan=np.nan).astype(x.dtype),
    ),
    _to_integer(
        "fraction_rounded", "a float goes to the nearest integer, not toward zero", np.rint
    ),
    _to_integer(
        "fraction_cut_off", "a float goes toward zero, not to the nearest integer", np.trunc
    ),
    _to_integer("fraction_floored", "a float is rounded down", np.floor),
    _to_integer(
        "integer_ties_away", "a float is rounded with ties away from zero", ROUNDINGS["away"]
    ),
    _to_integer("integer_ties_up", "a float is rounded with ties up", ROUNDINGS["up"]),
    replace(
        _fault(
            "overflow_wraps",
            "a float out of range wraps",
            is_float_to_integer,
            lambda case, x: I64.from_real(np.rint(x)).astype(target_of(case).storage),
        ),
        applies=lambda case: case.attributes.rounding,
    ),
    _fault(
        "minimum_not_reached",
        "a float is clamped one step above the integer's minimum",
        lambda s, t: s in WIDE_FLOATS and is_integer(t),
        lambda case, x: np.maximum(convert(case, x), int(target_of(case).lowest) + 1),
    ),
    _fault(
        "narrowing_saturates",
        "an integer out of range is clamped instead of losing its high bits",
        lambda s, t: (
            is_integer(s) and is_integer(t) and (t.lowest > s.lowest or t.highest < s.highest)
        ),
        lambda c, x: convert(c, np.clip(x, int(target_of(c).lowest), int(target_of(c).highest))),
    ),
    _to_float(
        "result_chopped",
        "floats are rounded toward zero",
        rounds_to_float,
        partial(on_spacing, np.trunc),
    ),
    _to_float(
        "float_ties_away",
        "a tie between two floats goes away from zero",
        rounds_to_float,
        partial(on_spacing, ROUNDINGS["away"]),
    ),
    _reading(
        "overflow_saturated",
        "a result past the largest f16 stays finite",
        lambda s, t: t is F16 and s.highest > t.highest,
        lambda x: np.where(np.isinf(x), x, np.clip(x, F16.lowest, F16.highest)),
    ),
    _to_float(
        "infinity_saturated",
        "an infinity becomes the largest finite value",
        lambda s, t: s.has_infinity and t.is_float,
        lambda target, x: np.where(np.isinf(x), np.sign(x) * target.highest, x),
    ),
    _reading(
        "nan_becomes_infinity",
        "a NaN loses its fraction bits",
        _between_floats,
        lambda x: np.where(np.isnan(x), np.inf, x),
    ),
    _reading("negative_zero_lost", "-0 becomes +0", _between_floats, lambda x: x + 0.0),
    _reading(
        "f16_subnormal_read_as_normal",
        "a subnormal f16 is given a leading one",
        lambda s, t: s is F16 and t.is_float,
        partial(_with_leading_one, F16),
    ),
    _to_bool(
        "only_positive_is_true",
        "a negative value becomes false",
        lambda x: x > 0,
        (*_FLOATS, *SIGNED, I4, I64),
    ),
    _to_bool(
        "lowest_bit_tested",
        "only the lowest bit decides a boolean",
        lambda x: x % 2,
        (I4, U4, I8, U8, *_WIDE),
    ),
    _to_bool("low_byte_tested", "only the low 8 bits decide a boolean", lambda x: x % 2**8, _WIDE),
    _to_bool("fraction_is_false", "a float is made whole before it is tested", np.trunc, _FLOATS),
    _to_bool(
        "negative_zero_is_true",
        "any set bit makes a float true",
        lambda x: (x != 0) | np.signbit(x),
        _FLOATS,
    ),
    _to_bool("nan_is_false", "a NaN becomes false", lambda x: np.abs(x) > 0, _FLOATS),
    *_FP8_FAULTS,
    *unpacking_faults(_run),
    *(_only_in(lambda s, t: t.bits == 4, fault) for fault in packing_faults(_run)),
    *layout_faults(_run),
]
