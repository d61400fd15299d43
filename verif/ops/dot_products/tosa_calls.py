"""Calls for the rows of TOSA's type tables that no other format has."""

from collections.abc import Callable, Iterator
from itertools import product

from verif.core.call import Call
from verif.ops.dot_products.integer_sums import UNSHIFTED_NIBBLES, UNSHIFTED_WORDS, ZERO_POINTS
from verif.ops.dot_products.mixed_types import TOSA_ONLY
from verif.ops.dot_products.typed_calls import in_type
from verif.ops.kit.shapes import PAST_COUNTERS
from verif.ops.kit.types import BF16, F16, FP8, I8, I16

_CODES = 256
_ENDS = ((-128,), (127,))
# The batch, the rows, the terms of each sum, and the columns.
_STACKS = (
    (1, 1, 1, 1),
    (1, 1, 9, 5),
    (3, 7, 9, 1),
    (2, 5, 1, 6),
    (1, 16, 16, 16),
    (2, 19, 35, 21),
    (1, 3, 130, 4),
    (17, 2, 3, 2),
)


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


def matmul_calls(call_of: Callable[..., Call]) -> Iterator[Call]:
    """MATMUL alone, in the types that only it has. `call_of` takes shapes."""
    sample = call_of((2, 12, 14), (2, 14, 11))
    stacks = [call_of((batch, rows, n), (batch, n, columns)) for batch, rows, n, columns in _STACKS]
    yield from calls(sample, lambda n, rows, width: call_of((1, rows, n), (1, n, width)))
    for dtype in TOSA_ONLY:
        yield from (in_type(dtype, call).tagged("directed") for call in stacks)
    for call in (
        call_of((1, PAST_COUNTERS[0], 2), (1, 2, PAST_COUNTERS[1])),
        call_of((2, 4, 4), (2, 4, 4), transpose_a=True, transpose_b=True),
        *(call_of((1, 1, n), (1, n, 1)).variant("aligned", data="aligned") for n in (4225, 66049)),
    ):
        yield in_type(I16, call).tagged("directed")
    yield from (in_type(F16, c.with_attributes(acc_type="f16")).tagged("directed") for c in stacks)
    filled = [sample.variant(data, data=data) for data in ("special", "huge", "tiny", "sparse")]
    longest = call_of((1, 1, 4225), (1, 4225, 1)).variant("opposed", data="opposed")
    for dtype, call in product((F16, BF16), (*stacks, sample, *filled, longest)):
        yield in_type(dtype, call.with_attributes(out_type="f32")).tagged("tosa_accuracy")
