"""Ranges, widths and values."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from verif.core.case import RUNTIME_PARAMETERS, Case
from verif.core.data import Stream
from verif.core.dtypes import Arrays
from verif.core.formats import FORMATS
from verif.core.tensor import Shape, TensorSpec
from verif.ops.conversions.fakequant.reference import grid_of
from verif.ops.conversions.kit import conversion, shape_cases
from verif.ops.kit.cases import variant
from verif.ops.kit.palettes import special_values
from verif.ops.kit.rules import Rule
from verif.ops.kit.shapes import CLASSIC, random_shape
from verif.ops.kit.types import F32

BITS_RULE = Rule("num_bits_out_of_range", "`num_bits` is from 2 to 16", ("tf",), demanded_by=())
RANGE_RULE = Rule("empty_range", "`min` is below `max`", ("tf",), demanded_by=())
_RANGES = ((-1.1, 2.7), (0.0, 6.0), (-5.0, 0.0), (0.7, 3.1), (-9.3, -2.0), (-0.003, 1000.0))
_CHANNELS = {"min": (-1.1, 0.0, -7.3, -0.2, -4.0), "max": (2.7, 6.0, 0.4, 0.3, 4.5)}
_Limit = float | tuple[float, ...]


def case_of(
    tag: str,
    shape: Shape,
    limits: tuple[_Limit, _Limit] = _RANGES[0],
    num_bits: int = 8,
    narrow_range: bool = False,
    data: str = "distinct",
    meant_for: tuple[str, ...] = FORMATS,
    **further: Any,
) -> Case:
    low, high = (np.asarray(limit, np.float32).tolist() for limit in limits)
    is_per_channel = isinstance(low, list)
    ends = {"min": tuple(low), "max": tuple(high)} if is_per_channel else {"min": low, "max": high}
    words = (
        "perchannel" if is_per_channel else f"from{low:g}to{high:g}".replace("-", "m"),
        f"bits{num_bits}",
        f"narrow{int(narrow_range)}",
        *(name if value is True else value for name, value in further.items()),
    )
    attributes = {**ends, "num_bits": num_bits, "narrow_range": narrow_range, **further}
    spec = TensorSpec(F32, shape)
    made = partial(conversion, data=data, attributes=attributes, meant_for=meant_for)
    case = made("fakequant", spec, spec, tag, *words)
    if not further.get("fed"):
        return case
    end = TensorSpec(F32, np.shape(low))
    return replace(case, operands=(spec, end, end), tags=(tag, RUNTIME_PARAMETERS))


def all_cases() -> Iterator[Case]:
    for shape, bits, narrow in product(CLASSIC, (8, 16), (False, True)):
        yield case_of("classic", shape, (-2.0, 2.0), bits, narrow)
    yield from shape_cases(partial(case_of, "shape"))
    for narrow in (False, True):
        for bits in (2, 3, 4, 7, 8, 9, 12, 16):
            yield case_of("num_bits", (9, 7), _RANGES[0], bits, narrow)
        for limits in _RANGES[1:]:
            yield case_of("nudging", (9, 7), limits, 8, narrow)
        yield case_of("exhaustive", (16, 16), narrow_range=narrow, data="every")
        yield case_of("extremes", (27,), narrow_range=narrow, data="edges")
        # A scale of 1/4, and a zero point of exactly 10.5 before it is nudged.
        low = (narrow - 10.5) / 4
        tied = partial(case_of, "ties", (40,), (low, low + (255 - narrow) / 4), 8, narrow, "ties")
        yield tied(("tf", "tflite", "tosa"), ties="up")
        yield tied(("onnx",), ties="even")
        channels = _CHANNELS["min"], _CHANNELS["max"]
        yield case_of("per_axis", (5, 5), channels, 8, narrow)
        yield case_of("per_axis", (2, 3, 4, 5), channels, 10, narrow, fed=True)
        yield case_of("fed", (9, 7), _RANGES[0], 6, narrow, fed=True)
    yield case_of("exhaustive", (256, 256), num_bits=16, data="every")
    stated = case_of("defaults", (9, 7), (-6.0, 6.0))
    yield variant(stated, "defaults", attributes={})
    for bits in (1, 17):
        yield BITS_RULE.broken_by(case_of("", (2, 3), num_bits=bits))
    for limits in ((1.0, 1.0), (2.0, -2.0)):
        yield RANGE_RULE.broken_by(case_of("", (2, 3), limits))


def random_cases(stream: Stream) -> Iterator[Case]:
    shape = random_shape(stream)
    for narrow in (False, True):
        limits = stream.integer(-900, 0) / 100, stream.integer(1, 900) / 100
        case = case_of("random", shape, limits, stream.integer(2, 16), narrow)
        yield variant(case, "random")


def operands(case: Case, stream: Stream) -> Arrays:
    spec, *fed = case.operands
    if case.expects_refusal or case.data == "edges":
        values = np.resize(special_values(F32)[:-1], spec.shape)
    else:
        scale, first, last = grid_of(case)
        shares = stream.uniform(spec.size).reshape(spec.shape)
        index = np.arange(spec.size).reshape(spec.shape)
        if case.data == "ties":
            steps = index - 13.5
        elif case.data == "every":
            steps = first + index + 0.9 * (shares - 0.5)
        else:
            steps = first + (last - first) * (1.3 * shares - 0.15)
        values = F32.from_real(steps * scale)
    return [values, *(F32.from_real(case.attributes[name]) for name in ("min", "max")[: len(fed)])]
