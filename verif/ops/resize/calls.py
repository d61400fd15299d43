"""The tested calls that TensorFlow's flags or TOSA's parameters state, and their refusals."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from itertools import product
from typing import Any

from verif.core.call import REFUSAL, USUAL_DATA, Call
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.rule import Rule
from verif.core.tensor import Quantization, Shape, TensorSpec, tensor
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BF16, F16, F32, I8, I16, I32, I64, QI8, QI16, QU8, U8
from verif.ops.resize import flags, tosa
from verif.ops.resize.flags import GRID, METHODS, NOT_BOTH_FLAGS, FlagResize, Method
from verif.ops.resize.plan import Convention
from verif.ops.resize.tosa import Ratio, TosaResize, fraction_fits

_PARAMETER_TYPES = {"size": I32, "roi": F32, "scales": F32, "sizes": I64}
CLASSIC_TYPES = (F32, QU8, QI8, QI16)
TYPES = (*CLASSIC_TYPES, F16)
PLAIN_TYPES = (BF16, I8, U8, I16)
"""Types that TFLite lacks. They get a sample of the directed cases."""

CLASSIC_SHAPES = [
    (1, 4, 4, 4),
    (1, 8, 4, 17),
    (1, 4, 8, 19),
    (1, 32, 32, 8),
    (1, 7, 7, 9),
    (1, 7, 7, 479),
    (3, 1, 1, 7),
]

# Tag: (input shape, output size), each in every method and type.
DIRECTED: dict[str, list[tuple[Shape, Shape]]] = {
    "downscale": [
        ((1, 8, 8, 3), (4, 4)),
        ((1, 9, 12, 2), (3, 4)),
        ((1, 31, 47, 1), (2, 3)),  # Just inside TOSA's limit of 1/16.
        ((1, 32, 48, 1), (2, 3)),  # Exactly on it.
    ],
    "ratio": [
        ((1, 5, 7, 3), (8, 11)),
        ((1, 7, 5, 2), (17, 3)),
        ((1, 13, 11, 1), (10, 16)),
        ((1, 4, 6, 2), (4, 9)),
        ((1, 6, 4, 2), (9, 4)),
        ((1, 3, 4, 2), (6, 12)),
    ],
    "unit": [
        ((1, 1, 5, 3), (4, 8)),
        ((1, 5, 1, 3), (8, 4)),
        ((1, 6, 5, 2), (1, 1)),
        ((1, 4, 7, 2), (1, 12)),
        ((1, 7, 4, 2), (12, 1)),
        ((1, 1, 6, 2), (1, 9)),
    ],
    "ties": [
        ((1, 4, 4, 2), (2, 16)),
        ((1, 4, 4, 2), (16, 2)),
        ((1, 5, 9, 1), (9, 5)),
        ((1, 9, 3, 2), (5, 9)),
        ((1, 14, 2, 1), (46, 41)),  # Ties that float32 misses.
        ((1, 14, 14, 1), (23, 2)),
    ],
    "long": [
        ((1, 2, 300, 1), (3, 523)),
        ((1, 300, 2, 1), (523, 3)),
        ((1, 1, 4099, 1), (1, 1021)),
        ((1, 4099, 1, 1), (1021, 1)),
        ((1, 1, 4500, 1), (1, 300)),
        ((1, 4500, 1, 1), (300, 1)),
        ((1, 1, 2051, 1), (1, 4102)),
        ((1, 2051, 1, 1), (4102, 1)),
    ],
    "steep": [((1, 2, 3, 1), (3, 415)), ((1, 3, 2, 1), (415, 3))],
    "batch": [((2, 3, 5, 2), (7, 4)), ((3, 5, 3, 4), (4, 8))],
}
# The few of those that types which TFLite lacks get, in the methods without half_pixel.
SAMPLED = [
    ("ratio", (1, 13, 11, 1), (10, 16)),
    ("ratio", (1, 3, 4, 2), (6, 12)),
    ("unit", (1, 6, 5, 2), (1, 1)),
    ("ties", (1, 5, 9, 1), (9, 5)),
]
CHANNEL_COUNTS = (7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 257)
NCHW = [((2, 3, 5, 7), (8, 4)), ((1, 2, 4, 6), (8, 12)), ((1, 17, 3, 2), (2, 5))]
EXTREMES = [((1, 4, 6, 3), (8, 12)), ((1, 5, 4, 3), (7, 9))]
TILES = ((1, 35, 67, 1), (67, 131))
LARGE = ((3, 112, 112, 2), (9, 11))  # More input elements than 16 bits can address.

# A blend's weights are in units of both ratios' denominators, whose product here passes 2**16.
FINE_RATIOS = [
    (Method("bilinear", False, True), (131, 137), (QI16, I16, QI8, I8)),
    (Method("bilinear", False, False), (251, 281), (QI16,)),
    (Method("bilinear", True, False), (251, 281), (QI16,)),
]

KEPT = Ratio(1, 1, 0, 0)

# Tag: (length, parameters). Each is tried on H and on W, beside an axis that goes from 3 to 5.
TOSA_AXES: dict[str, list[tuple[int, Ratio]]] = {
    "ratio": [
        (4, Ratio(4, 2, -1, 1)),
        (5, Ratio(7, 3, -2, 3)),
        (9, Ratio(3, 7, 2, -1)),
        (4, Ratio(12, 6, 0, 6)),  # Not in lowest terms, which scales the accumulator.
        (6, Ratio(2, 2, 1, -1)),  # Every coordinate is a tie.
        (1, Ratio(5, 1, -2, 2)),
    ],
    "limits": [
        (2, Ratio(256, 1, 0, 0)),
        (2, Ratio(2048, 8, -2048, 0)),
        (3, Ratio(2048, 2047, 5, 3)),
        (49, Ratio(2048, 32767, 0, -3)),
        (33, Ratio(3, 47, 0, -2)),
        (20, Ratio(4, 3, 63, 2)),
        (20, Ratio(4, 3, 0, -64)),
        (3, Ratio(8, 1, -8, 7)),
    ],
}
NUDGED = Ratio(256, 256, 15, 15)  # Every fraction is small, and coarse weights lose it.
BESIDE = (3, Ratio(2, 1, 0, 0))

_of_the_output = partial(Rule, formats=("tosa",), binds_only_models=True)
_OUTPUT_LENGTH = _of_the_output("the output's length must follow from the parameters")
_OUTPUT_BATCH = _of_the_output("input and output must have one batch size")
_OUTPUT_CHANNELS = _of_the_output("input and output must have one channel count")
_OUTPUT_TYPE = _of_the_output("int8 bilinear must return int32")
# Name: (rule, input length, parameters, output length). Each is tried on H and on W.
_REFUSED_AXES = {
    "long_input": (tosa.LENGTH, 16384, Ratio(1, 3, 0, 0), 5462),
    "long_output": (tosa.LENGTH, 8192, Ratio(2, 1, 0, 1), 16384),
    "zero_numerator": (tosa.POSITIVE_SCALE, 4, Ratio(0, 1, 0, 0), 1),
    "negative_denominator": (tosa.POSITIVE_SCALE, 1, Ratio(2, -1, 0, 0), 1),
    "large_numerator": (tosa.NUMERATOR, 2, Ratio(2049, 2049, 0, 0), 2),
    "sixteenth": (tosa.DOWNSCALE, 17, Ratio(1, 16, 0, 0), 2),
    "low_offset": (tosa.LOW_OFFSET, 3, Ratio(2, 1, -3, 0), 8),
    "high_offset": (tosa.HIGH_OFFSET, 20, Ratio(2, 1, 32, 0), 7),
    "low_border": (tosa.LOW_BORDER, 20, Ratio(2, 1, 0, -33), 6),
    "high_border": (tosa.HIGH_BORDER, 3, Ratio(2, 1, 0, 2), 7),
    "remainder": (tosa.DIVIDES, 4, Ratio(3, 2, 0, 0), 5),
    "wrong_length": (_OUTPUT_LENGTH, 3, Ratio(2, 1, 0, 0), 6),
}


def flag_calls() -> Iterator[Call]:
    yield from _classic()
    for method, dtype in product(METHODS, TYPES):
        yield from _directed(method, dtype)
    for dtype in PLAIN_TYPES:
        yield from _sampled(dtype)
    for dtype in (F16, *PLAIN_TYPES):
        both = Method("bilinear", True, True)
        yield _refused(flag_call((1, 3, 4, 2), (5, 7), both, dtype, "directed"))
    for method, size, types in FINE_RATIOS:
        for dtype in types:
            tags = ("directed", "fine_ratio", "extremes")
            yield flag_call((1, 2, 2, 1), size, method, dtype, *tags, data="extremes")


def random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    height, width, *size = (stream.integer(1, 32) for _ in range(4))
    shape = (stream.integer(1, 3), height, width, stream.integer(1, 9))
    for method, dtype in product(METHODS, TYPES):
        yield flag_call(shape, tuple(size), method, dtype)


def flag_call(
    shape: Shape,
    size: Shape,
    method: Method,
    dtype: DType,
    *tags: str,
    layout: str = "NHWC",
    data: str = USUAL_DATA,
) -> Call[FlagResize]:
    image, attributes = tensor(dtype, shape), _attributes(method, size, layout)
    return Call(dtype, (image,), attributes, data=data, tags=tags)


@lru_cache(maxsize=1024)  # Most calls differ from others only in type.
def _attributes(method: Method, size: Shape, layout: str) -> FlagResize:
    stated: dict[str, Any] = {**method._asdict(), "size": size, "layout": layout}
    return FlagResize(**stated)


def _classic() -> Iterator[Call]:
    for shape, dtype, method, scale in product(CLASSIC_SHAPES, CLASSIC_TYPES, GRID, (1, 2, 3)):
        call = flag_call(shape, (shape[1] * scale, shape[2] * scale), method, dtype, "classic")
        if method in METHODS:
            yield call
        if method.both_flags:
            yield _refused(call)


def _refused(call: Call[FlagResize]) -> Call:
    """With nearest the call is legal, and only TensorFlow's model breaks the rule."""
    own, (batch, *_, channels) = call.attributes, call.operands[0].shape
    named = call.but(label=tuple(own.words(call))).with_outputs((batch, *own.size, channels))
    rule = replace(NOT_BOTH_FLAGS, binds_only_models=not own.blends)
    return named.breaking(rule, tags=(*call.tags, REFUSAL))


def _sampled(dtype: DType) -> Iterator[Call]:
    for method in METHODS:
        if method.transform == "half_pixel":
            yield from (call for call in _directed(method, dtype) if "nchw" not in call.tags)
        elif not method.both_flags:
            for tag, shape, size in SAMPLED:
                yield flag_call(shape, size, method, dtype, "directed", tag)


def _directed(method: Method, dtype: DType) -> Iterator[Call]:
    def call(shape: Shape, size: Shape, *tags: str, **rest: str) -> Call:
        return flag_call(shape, size, method, dtype, "directed", *tags, **rest)

    for tag, geometries in DIRECTED.items():
        yield from (call(*geometry, tag) for geometry in geometries)
    if method.transform == "half_pixel":
        yield from (call((1, 2, 3, channels), (3, 4), "channels") for channels in CHANNEL_COUNTS)
        yield call(*TILES, "tiles")
        if method.mode == "nearest":
            yield call(*LARGE, "large")
    if not method.both_flags:
        yield from (call(*geometry, "nchw", layout="NCHW") for geometry in NCHW)
    yield from (call(*geometry, "extremes", data="extremes") for geometry in EXTREMES)
    if method.half_pixel != method.align_corners:
        # Models that leave something to run time, each used for two cases.
        for size in ((7, 4), (2, 9)):
            yield at_run_time(call((1, 3, 5, 2), size), "size")
        for batch in (1, 3):
            yield with_unknown_lengths(call((batch, 4, 3, 2), (6, 5)), "N")
        for shape, size in (((2, 3, 4, 2), (5, 3)), ((1, 6, 2, 2), (4, 7))):
            yield with_unknown_lengths(at_run_time(call(shape, size), "size"), "NHW")
    if dtype in (QI8, QU8):
        at_end = Quantization((0.25,), (-128 if dtype is QI8 else 255,))
        yield call((1, 3, 4, 2), (5, 7)).with_operand(0, quantization=at_end).variant("zeropoint")
    if dtype.is_float:
        # Ratios of 2 and 1 leave no doubt about which elements a NaN or an infinity reaches.
        for size in ((17, 13) if method.align_corners else (18, 14), (9, 7)):
            yield call((1, 9, 7, 2), size, "special", data="special")


def flag_refusals() -> Iterator[Call]:
    """Those with both flags are beside their legal neighbours."""
    for mode in flags.MODES:
        for name, rule, shape, size, output in (
            ("rank3", flags.RANK_4, (3, 4, 2), (6, 8), (6, 8, 2)),
            ("rank5", flags.RANK_4, (1, 1, 3, 4, 2), (6, 8), (1, 1, 6, 8, 2)),
            ("zero_size", flags.POSITIVE_SIZE, (1, 3, 4, 2), (0, 8), (1, 0, 8, 2)),
        ):
            attributes = FlagResize(
                mode=mode, align_corners=False, half_pixel=True, layout="NHWC", size=size
            )
            yield refusal(f"{mode}_{name}", rule, shape, output, attributes)


def tosa_calls() -> Iterator[Call]:
    for dtype, mode in product(tosa.TYPES, flags.MODES):
        call = partial(tosa_call, mode, dtype)
        for tag, rows in TOSA_AXES.items():
            for row, flipped in product(rows, (False, True)):
                if fraction_fits(dtype, row[1]):
                    (height, y), (width, x) = (BESIDE, row) if flipped else (row, BESIDE)
                    yield call((2, height, width, 2), y, x, tag)
        fine = Ratio(256, 171, 1, 2) if dtype is BF16 else Ratio(2048, 1365, 1, 0)
        yield call((1, 3, 3, 5), fine, fine, "limits", "extremes", data="extremes")
        if mode == "bilinear":
            yield call((1, 12, 12, 6), NUDGED, NUDGED, "ratio")
        if dtype.is_float:
            half = Ratio(4, 2, -1, 1)
            yield call((1, 9, 7, 1), half, half, "special", data="special")
        if dtype in (I8, F16):
            yield call((1, 16383, 1, 1), Ratio(1, 15, 2, 0), KEPT, "limits", "long")
            yield call((1, 1, 8192, 1), KEPT, Ratio(2, 1, 0, 0), "limits", "long")


def tosa_call(
    mode: flags.Mode,
    dtype: DType,
    shape: Shape,
    y: Ratio,
    x: Ratio,
    *tags: str,
    data: str = USUAL_DATA,
) -> Call:
    image, attributes = TensorSpec(dtype, shape), TosaResize.of(mode, y, x)
    return Call(dtype, (image,), attributes, data=data, tags=("tosa", *tags))


def tosa_refusals() -> Iterator[Call]:
    def call(
        name: str, rule: Rule, shape: Shape, output: Shape, y: Ratio = KEPT, x: Ratio = KEPT
    ) -> Call:
        return refusal(f"tosa_{name}", rule, shape, output, TosaResize.of("nearest", y, x), I8)

    for name, (rule, length, ratio, count) in _REFUSED_AXES.items():
        on_height = call(f"{name}_y", rule, (1, length, 1, 1), (1, count, 1, 1), y=ratio)
        for dtype in tosa.TYPES if rule.fault else [I8]:
            # The TOSA reference program, which gives reasons, reads no bf16 file of ours.
            yield on_height.in_type(dtype).with_operand(0, constant=dtype is BF16)
        yield call(f"{name}_x", rule, (1, 1, length, 1), (1, 1, count, 1), x=ratio)
    shape = (1, 3, 4, 2)
    yield call("rank3", tosa.RANK_4, shape[1:], shape[1:])
    yield call("batch", _OUTPUT_BATCH, shape, (2, 3, 4, 2))
    yield call("channels", _OUTPUT_CHANNELS, shape, (1, 3, 4, 3))
    yield call("unknown_mode", tosa.KNOWN_MODE, shape, shape).with_attributes(mode="unknown")
    yield call("output_type", _OUTPUT_TYPE, shape, shape).with_attributes(mode="bilinear")
    yield call("level", tosa.LEVEL, (1, 2, 1, 1), (1, 258, 1, 1), y=Ratio(257, 1, 0, 0))


def at_run_time(call: Call, *names: str) -> Call:
    return call.at_run_time(_PARAMETER_TYPES, run_time=names).variant("runtime")


def with_unknown_lengths(call: Call, letters: str) -> Call:
    axes = sorted(call.attributes.layout.index(letter) for letter in letters)
    return call.with_dynamic(*axes).variant(f"any{letters.lower()}")


def refusal(
    name: str, rule: Rule, shape: Shape, output: Shape, attributes: Convention, dtype: DType = F32
) -> Call:
    call = Call(dtype, (TensorSpec(dtype, shape),), attributes, label=(name,))
    return call.with_outputs(output).breaking(rule)
