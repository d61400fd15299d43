"""Inputs on which casts differ: ties, the ends of ranges, and every value of short types."""

import numpy as np

from verif.core.call import USUAL_DATA
from verif.core.case import Case
from verif.core.data import Stream, distinct
from verif.core.dtypes import Array, Arrays, DType
from verif.core.rule import require
from verif.ops.conversions import common, fp8
from verif.ops.conversions.cast.reference import (
    Cast,
    excess_bits,
    is_float_to_integer,
    is_in_range,
    pair_of,
)
from verif.ops.conversions.common import target_of
from verif.ops.kit.palettes import edge_values, every_value, special_values
from verif.ops.kit.types import BF16, F16, I64, U4, U8


def fill(case: Case[Cast], stream: Stream) -> Arrays:
    (spec,), (source, target) = case.operands, pair_of(case)
    if case.data == "every":
        values = every_value(source)
    elif case.data == "ties":
        values = _ties(source, target)
    elif case.data == "edges":
        values = _float_edges(source, stream) if source.is_float else _integer_edges(source, stream)
    else:
        values = distinct(spec, stream)
    if source is I64 and target.is_float:  # So that going through float64 does not round twice.
        values = values >> excess_bits(values) << excess_bits(values)
    if is_float_to_integer(source, target):
        values = _defined(case, values)
    return [np.resize(values, spec.shape)]


def _defined(case: Case[Cast], values: Array) -> Array:
    """No format takes NaN to an integer, and only TOSA a value out of range."""
    real = case.dtype.to_real(values)
    if case.attributes.rounding:
        return np.asarray(values[~np.isnan(real)])
    if case.data == USUAL_DATA:
        real = np.abs(real) if target_of(case) in (U4, U8) else real
        return case.dtype.from_real(np.minimum(real, target_of(case).highest))
    return np.asarray(values[is_in_range(real, target_of(case))])


def _ties(source: DType, target: DType) -> Array:
    """Every value and every tie of an fp8 or 4-bit target, and each tie's neighbours."""
    require(target.is_fp8 or target.bits == 4, "the data `ties` is for a cast to fp8 or 4 bits")
    numbers = target.to_real(every_value(target))
    ties = fp8.hard_points(target) if target.is_float else numbers[:-1] + 0.5
    if not source.is_float:
        whole = np.unique(np.add.outer(np.trunc(ties), (-1, 0, 1)))
        return source.from_real(np.concatenate([whole, [source.lowest, source.highest]]))
    around = common.with_neighbours(source.from_real(ties))
    return np.concatenate([around, source.from_real(numbers), special_values(source)])


def _halfway_points(dtype: DType) -> list[float]:
    """Ties of a float type next to 1, at its ends and among its subnormals."""
    half, tiny = 2.0 ** (-1 - dtype.fraction_bits), dtype.smallest_normal
    top = dtype.highest / (2 - 2 * half) * (2 - half)
    near_one = [1 + half, 1 + 3 * half, 2 - half]
    return [*near_one, top, dtype.highest, tiny, tiny * half, tiny * 3 * half]


def _float_edges(dtype: DType, stream: Stream) -> Array:
    ends = [2.0**bits - less for bits in (7, 8, 15, 16, 23, 31, 32, 63) for less in (0, 0.5, 1)]
    sizes = [*np.arange(6) + 0.5, 0.75, 100.5, 101.5, *ends, 3e12]
    sizes += _halfway_points(F16) + _halfway_points(BF16)
    sizes += np.ldexp(stream.uniform(40, 1, 2), np.arange(-8, 32)).tolist()
    finite = np.minimum(sizes, dtype.highest)
    around = common.with_neighbours(dtype.from_real(np.outer(finite, (1, -1))))
    return np.concatenate([special_values(dtype), around])


def _integer_edges(dtype: DType, stream: Stream) -> Array:
    """With ties of each float type, multiples of each narrower range, and every magnitude."""
    ties = [
        2**top + odd * 2 ** (top - bits)
        for bits in (8, 11, 24)
        for top in (bits, 14, 30)
        if top >= bits
        for odd in (1, 3)
    ]
    sizes = [n + nudge for n in (*ties, 65504, 65520, 2**31, 2**32, 2**48) for nudge in (-1, 0, 1)]
    sizes += [stream.integer(2**bits, 2 ** (bits + 1) - 1) for bits in range(63)]
    inside = [sign * n for n in sizes if n <= dtype.highest for sign in (1, -1)]
    return np.concatenate([edge_values(dtype), np.array(inside, dtype.storage)])
