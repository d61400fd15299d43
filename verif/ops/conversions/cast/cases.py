"""Every pair of types, on values for which its formats define a result."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle, permutations
from typing import Any

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream, distinct
from verif.core.dtypes import Array, Arrays, DType
from verif.core.formats import FORMATS
from verif.core.tensor import Shape, TensorSpec
from verif.ops.conversions.cast.forms import TYPES
from verif.ops.conversions.cast.reference import is_integer, pair_of
from verif.ops.conversions.kit import conversion, shape_cases, with_neighbours
from verif.ops.kit.cases import variant
from verif.ops.kit.palettes import edge_values, every_value, special_values
from verif.ops.kit.rules import Rule
from verif.ops.kit.shapes import CLASSIC, random_shape
from verif.ops.kit.types import BF16, BOOL, F16, F32, I8, I16, I32, I64, SIGNED, U8

SHAPE_RULE = Rule("transposed", "the output has the input's shape", ("tosa",), (F32, I8))
_USUAL_TARGETS = {
    F32: F16,
    F16: F32,
    BF16: F32,
    I8: I16,
    I16: I8,
    I32: I8,
    I64: I32,
    U8: F16,
    BOOL: I8,
}
_EDGES = {True: (32, 19), False: (16, 19)}
"""By whether the source is a float type. The values repeat to fill it."""
_SIGNIFICANT_BITS = 53


def case_of(
    tag: str,
    source: DType,
    target: DType,
    shape: Shape,
    data: str = "distinct",
    meant_for: tuple[str, ...] = FORMATS,
    **attributes: Any,
) -> Case:
    specs = TensorSpec(source, shape), TensorSpec(target, shape)
    words = (name if value is True else value for name, value in attributes.items())
    made = partial(conversion, data=data, attributes=attributes, meant_for=meant_for)
    return made("cast", *specs, tag, f"to_{target}", *words)


def all_cases() -> Iterator[Case]:
    for shape, target in zip(CLASSIC, cycle((I32, F16))):
        yield case_of("classic", F32, target, shape)
    for source, target in _USUAL_TARGETS.items():
        yield from shape_cases(partial(case_of, "shape", source, target))
    for source, target in permutations(TYPES, 2):
        yield from _value_cases(source, target)
    for shape, data in ((_EDGES[True], "edges"), ((256, 256), "every")):
        yield case_of("weights", F16, F32, shape, data, ("tflite",), as_dequantize=True)
    for source in SHAPE_RULE.types:
        legal = case_of("", source, I16, (2, 3))
        yield SHAPE_RULE.broken_by(replace(legal, outputs=(TensorSpec(I16, (3, 2)),)))


def random_cases(stream: Stream) -> Iterator[Case]:
    shape = random_shape(stream)
    for source in TYPES:
        case = case_of(
            "random", source, stream.choice([t for t in TYPES if t is not source]), shape
        )
        yield variant(case, "random")


def _value_cases(source: DType, target: DType) -> Iterator[Case]:
    make, size = partial(case_of, source=source, target=target), source.storage.itemsize
    if size == 1:
        yield make("exhaustive", shape=(2,) if source is BOOL else (16, 16), data="every")
        return
    patterns = [("extremes", _EDGES[source.is_float], "edges")]
    patterns += [("exhaustive", (256, 256), "every")] * (size == 2)
    for tag, shape, data in patterns:
        yield make(tag, shape=shape, data=data)
        if source.is_float and target in SIGNED:
            yield make(tag, shape=shape, data=data, meant_for=("tosa",), rounding="even")


def operands(case: Case, stream: Stream) -> Arrays:
    (spec,), (source, target) = case.operands, pair_of(case)
    if case.data == "every":
        values = every_value(source)
    elif case.data == "edges":
        values = _float_edges(source, stream) if source.is_float else _integer_edges(source, stream)
    else:
        values = distinct(spec, stream)
    if source is I64 and target.is_float:  # Through float64, the reference would round twice.
        lost = np.maximum(np.frexp(values)[1] - _SIGNIFICANT_BITS, 0)
        values = values >> lost << lost
    if source.is_float and is_integer(target):
        values = _defined(case, values)
    return [np.resize(values, spec.shape)]


def _defined(case: Case, values: Array) -> Array:
    """No format takes NaN to an integer, and only TOSA a value out of range."""
    source, target = pair_of(case)
    real = source.to_real(values)
    if "rounding" in case.attributes:
        return np.asarray(values[~np.isnan(real)])
    if case.data == "distinct":
        return source.from_real(np.abs(real)) if target is U8 else values
    return values[(real >= target.lowest) & (real <= target.highest) & (real < 2.0**63)]


def _halfway_points(dtype: DType) -> list[float]:
    """Ties of a float type next to 1, at its ends and among its subnormals."""
    half, tiny = 2.0 ** (-1 - dtype.fraction_bits), dtype.smallest_normal
    top = dtype.highest / (2 - 2 * half) * (2 - half)
    return [
        1 + half,
        1 + 3 * half,
        2 - half,
        top,
        dtype.highest,
        tiny,
        tiny * half,
        tiny * 3 * half,
    ]


def _float_edges(dtype: DType, stream: Stream) -> Array:
    ends = [2.0**bits - less for bits in (7, 8, 15, 16, 23, 31, 32, 63) for less in (0, 0.5, 1)]
    sizes = [*np.arange(6) + 0.5, 0.75, 100.5, 101.5, *ends, 3e12]
    sizes += _halfway_points(F16) + _halfway_points(BF16)
    sizes += np.ldexp(stream.uniform(40, 1, 2), np.arange(-8, 32)).tolist()
    finite = np.minimum(sizes, dtype.highest)
    around = with_neighbours(dtype.from_real(np.outer(finite, (1, -1))))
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
