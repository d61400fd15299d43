"""Ranges, widths and values."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from verif.core.attributes import Float32s
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Arrays
from verif.core.tensor import Shape
from verif.ops.conversions.common import shape_calls
from verif.ops.conversions.fakequant.reference import (
    BITS_IN_RANGE,
    MIN_BELOW_MAX,
    FakeQuant,
    grid_of,
)
from verif.ops.kit.calls import call_of, data_word
from verif.ops.kit.operator import Operator
from verif.ops.kit.palettes import special_values
from verif.ops.kit.shapes import CLASSIC, random_shape
from verif.ops.kit.types import F32

_RANGES = ((0.0, 6.0), (-5.0, 0.0), (0.7, 3.1), (-9.3, -2.0), (-0.003, 1000.0))
_CHANNELS = (-1.1, 0.0, -7.3, -0.2, -4.0), (2.7, 6.0, 0.4, 0.3, 4.5)


def fakequant_call(
    shape: Shape,
    limits: tuple[Float32s, Float32s] = (-1.1, 2.7),
    num_bits: int = 8,
    narrow_range: bool = False,
    data: str = USUAL_DATA,
    **further: Any,
) -> Call[FakeQuant]:
    low, high = (tuple(x) if isinstance(x, list) else x for x in F32.from_real(limits).tolist())
    call = call_of(
        FakeQuant, shape, min=low, max=high, num_bits=num_bits, narrow_range=narrow_range
    )
    return call.but(data=data).at_run_time(F32, **further)


def words(call: Call[FakeQuant]) -> Iterator[str]:
    own = call.attributes
    yield "perchannel" if own.is_per_channel else f"from{own.min:g}to{own.max:g}".replace("-", "m")
    yield from (f"bits{own.num_bits}", f"narrow{int(own.narrow_range)}", own.ties or "")
    yield from ("fed" if own.fed else "", data_word(call))


def all_calls(operator: Operator) -> Iterator[Call]:
    for shape, bits, narrow in product(CLASSIC, (8, 16), (False, True)):
        yield fakequant_call(shape, (-2.0, 2.0), bits, narrow).tagged("classic")
    yield from shape_calls(fakequant_call)
    for narrow in (False, True):
        call = partial(fakequant_call, narrow_range=narrow)
        for bits in (2, 3, 4, 7, 8, 9, 12, 16):
            yield call((9, 7), num_bits=bits).tagged("num_bits")
        yield from (call((9, 7), limits).tagged("nudging") for limits in _RANGES)
        yield call((16, 16), data="every").tagged("exhaustive")
        yield call((27,), data="edges").tagged("extremes")
        # A scale of 1/4, and a zero point of exactly 10.5 before it is nudged.
        low = (narrow - 10.5) / 4
        tied = call((40,), (low, low + (255 - narrow) / 4), data="ties").tagged("ties")
        yield from (tied.with_attributes(ties=ties) for ties in ("up", "even"))
        yield call((5, 5), _CHANNELS).tagged("per_axis")
        yield call((2, 3, 4, 5), _CHANNELS, 10, fed=True).tagged("per_axis")
        yield call((9, 7), num_bits=6, fed=True).tagged("fed")
    yield fakequant_call((256, 256), num_bits=16, data="every").tagged("exhaustive")
    yield call_of(FakeQuant, (9, 7)).variant("defaults").tagged("defaults")
    for bits in (1, 17):
        yield fakequant_call((2, 3), num_bits=bits).with_outputs((2, 3)).breaking(BITS_IN_RANGE)
    for limits in ((1.0, 1.0), (2.0, -2.0)):
        yield fakequant_call((2, 3), limits).with_outputs((2, 3)).breaking(MIN_BELOW_MAX)


def random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    for narrow in (False, True):
        limits = stream.integer(-900, 0) / 100, stream.integer(1, 900) / 100
        call = fakequant_call(shape, limits, stream.integer(2, 16), narrow)
        yield call.variant("random").tagged("random")


def fill(case: Case[FakeQuant], stream: Stream) -> Arrays:
    spec = case.operands[0]
    if case.expects_refusal or case.data == "edges":
        values = np.resize(special_values(F32)[:-1], spec.shape)
    else:
        scale, first, last = grid_of(case)
        fractions = stream.uniform(spec.size).reshape(spec.shape)
        index = np.arange(spec.size).reshape(spec.shape)
        if case.data == "ties":
            steps = index - 13.5
        elif case.data == "every":
            steps = first + index + 0.9 * (fractions - 0.5)
        else:
            steps = first + (last - first) * (1.3 * fractions - 0.15)
        values = F32.from_real(steps * scale)
    return [values]
