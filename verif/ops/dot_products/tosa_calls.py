"""Calls for the rows of TOSA's type tables that no other format has."""

from collections.abc import Callable, Iterator

from verif.core.call import Call
from verif.ops.dot_products.integer_sums import UNSHIFTED_NIBBLES, UNSHIFTED_WORDS, ZERO_POINTS
from verif.ops.dot_products.typed_calls import in_type
from verif.ops.kit.types import FP8, I8, I16

_CODES = 256
_ENDS = ((-128,), (127,))


def calls(sample: Call, plain_sums: Callable[[int, int, int], Call]) -> Iterator[Call]:
    yield from _zero_points(sample.tagged("zero_point"))
    for dtype in FP8:
        for data, rows, channels in (("codes", _CODES, 1), ("weightcodes", 1, _CODES)):
            call = plain_sums(1, rows, channels).variant(data, data=data, tags=("special",))
            yield in_type(dtype, call, "")


def _zero_points(sample: Call) -> Iterator[Call]:
    usual = in_type(I8, sample)
    yield usual.with_attributes(input_zp=None, weight_zp=None)
    extreme = usual.variant("extremes", data="extremes")
    for input_zp in _ENDS:
        for weight_zp in _ENDS:
            yield extreme.with_attributes(input_zp=input_zp, weight_zp=weight_zp)
    for fed in (ZERO_POINTS[:1], ZERO_POINTS[1:], ZERO_POINTS):
        yield usual.at_run_time(I8, fed=fed)
    yield in_type(I16, sample).with_attributes(input_zp=(5,)).breaking(UNSHIFTED_WORDS)
    if not sample.attributes.is_layer:
        return
    for weight_zp in _ENDS:
        yield in_type(I16, sample).with_attributes(weight_zp=weight_zp)
    nibbles = in_type(I8, sample, "bias nibbles")
    yield nibbles.at_run_time(I8, fed=ZERO_POINTS[:1])
    yield nibbles.with_attributes(weight_zp=(1,)).breaking(UNSHIFTED_NIBBLES)
