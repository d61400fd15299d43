"""Cases given by TensorFlow's two flags and an output size."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from verif.core.case import NONCANONICAL, Case, case_id
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.tensor import Quantization, Shape, shape_name, tensor
from verif.ops.kit.cases import variant
from verif.ops.kit.rules import breaking
from verif.ops.resize.conventions import GRID, METHODS, Method
from verif.ops.resize.operands import fed_at_run_time, with_unknown_lengths

CLASSIC_TYPES = (DType.F32, DType.QU8, DType.QI8, DType.QI16)
TYPES = (*CLASSIC_TYPES, DType.F16)
PLAIN_TYPES = (DType.BF16, DType.I8, DType.U8, DType.I16)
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
CHANNEL_COUNTS = (7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 257)
NCHW = [((2, 3, 5, 7), (8, 4)), ((1, 2, 4, 6), (8, 12)), ((1, 17, 3, 2), (2, 5))]
EXTREMES = [((1, 4, 6, 3), (8, 12)), ((1, 5, 4, 3), (7, 9))]
TILES = ((1, 35, 67, 1), (67, 131))
LARGE = ((3, 112, 112, 2), (9, 11))  # More input elements than 16 bits can address.

# A blend's weights are in units of both ratios' denominators, whose product here passes 2**16.
FINE_RATIOS = [
    (Method("bilinear", False, True), (131, 137), (DType.QI16, DType.I16, DType.QI8, DType.I8)),
    (Method("bilinear", False, False), (251, 281), (DType.QI16,)),
    (Method("bilinear", True, False), (251, 281), (DType.QI16,)),
]


def all_cases() -> Iterator[Case]:
    yield from _classic()
    for method, dtype in product(METHODS, TYPES):
        yield from _directed(method, dtype)
    for dtype in PLAIN_TYPES:
        yield from _sampled(dtype)
    for dtype in (DType.F16, *PLAIN_TYPES):
        both = Method("bilinear", True, True)
        yield _refused(flag_case((1, 3, 4, 2), (5, 7), both, dtype, "directed"))


def fine_ratios() -> Iterator[Case]:
    for method, size, types in FINE_RATIOS:
        for dtype in types:
            tags = ("directed", "fine_ratio", "extremes")
            yield flag_case((1, 2, 2, 1), size, method, dtype, *tags, data="extremes")


def random_cases(stream: Stream) -> Iterator[Case]:
    height, width, *size = (stream.integer(1, 32) for _ in range(4))
    shape = (stream.integer(1, 3), height, width, stream.integer(1, 9))
    for method, dtype in product(METHODS, TYPES):
        yield flag_case(shape, tuple(size), method, dtype)


def flag_case(
    shape: Shape,
    size: Shape,
    method: Method,
    dtype: DType,
    *tags: str,
    size_word: str = "",
    layout: str = "NHWC",
    data: str = "distinct",
) -> Case:
    lengths = dict(zip(layout, shape, strict=True)) | dict(zip("HW", size, strict=True))
    words = (
        method.mode,
        f"align{method.align_corners:d}_half{method.half_pixel:d}",
        size_word or f"to{shape_name(size)}",
        "" if layout == "NHWC" else layout.lower(),
        "" if data == "distinct" else data,
    )
    return Case(
        id=case_id("resize", shape, dtype, *words),
        op="resize",
        dtype=dtype,
        operands=(tensor(dtype, shape),),
        outputs=(tensor(dtype, tuple(lengths[letter] for letter in layout)),),
        attributes={**method._asdict(), "size": size, "layout": layout},
        # TensorFlow forbids both flags, so no working model converts to them.
        tags=(*tags, NONCANONICAL) if method.both_flags else tags,
        data=data,
    )


def _classic() -> Iterator[Case]:
    for shape, dtype, method, scale in product(CLASSIC_SHAPES, CLASSIC_TYPES, GRID, (1, 2, 3)):
        size = (shape[1] * scale, shape[2] * scale)
        case = flag_case(shape, size, method, dtype, "classic", size_word=f"scale{scale}")
        if method in METHODS:
            yield case
        if method.both_flags:
            yield _refused(case)


def _refused(case: Case) -> Case:
    rule = "align_corners and half_pixel_centers must not both be set"
    tags = [tag for tag in case.tags if tag != NONCANONICAL]
    return breaking(case, rule, demanded_by=(), tags=(*tags, "refusal"))


def _sampled(dtype: DType) -> Iterator[Case]:
    for method in METHODS:
        if method.half_pixel and not method.align_corners:
            yield from (case for case in _directed(method, dtype) if "nchw" not in case.tags)
        elif not method.both_flags:
            for tag, row in (("ratio", 2), ("ratio", 5), ("unit", 2), ("ties", 2)):
                yield flag_case(*DIRECTED[tag][row], method, dtype, "directed", tag)


def _directed(method: Method, dtype: DType) -> Iterator[Case]:
    for tag, geometries in DIRECTED.items():
        for shape, size in geometries:
            yield flag_case(shape, size, method, dtype, "directed", tag)
    if method.half_pixel and not method.align_corners:
        for channels in CHANNEL_COUNTS:
            yield flag_case((1, 2, 3, channels), (3, 4), method, dtype, "directed", "channels")
        yield flag_case(*TILES, method, dtype, "directed", "tiles")
        if method.mode == "nearest":
            yield flag_case(*LARGE, method, dtype, "directed", "large")
    if not method.both_flags:
        for shape, size in NCHW:
            yield flag_case(shape, size, method, dtype, "directed", "nchw", layout="NCHW")
    for shape, size in EXTREMES:
        yield flag_case(shape, size, method, dtype, "directed", "extremes", data="extremes")
    if method.half_pixel != method.align_corners:
        yield from _open_ended(method, dtype)
    if dtype in (DType.QI8, DType.QU8):
        yield _with_zero_point_at_end(flag_case((1, 3, 4, 2), (5, 7), method, dtype, "directed"))
    if dtype.is_float:
        # Ratios of 2 and 1 leave no doubt about which elements a NaN or an infinity reaches.
        for size in ((17, 13) if method.align_corners else (18, 14), (9, 7)):
            yield flag_case(
                (1, 9, 7, 2), size, method, dtype, "directed", "special", data="special"
            )


def _open_ended(method: Method, dtype: DType) -> Iterator[Case]:
    """Models that leave something to run time, each used for two cases."""
    for shape, size in (((1, 3, 5, 2), (7, 4)), ((1, 3, 5, 2), (2, 9))):
        yield fed_at_run_time(flag_case(shape, size, method, dtype, "directed"), "size")
    for batch in (1, 3):
        case = flag_case((batch, 4, 3, 2), (6, 5), method, dtype, "directed")
        yield with_unknown_lengths(case, "N")
    for shape, size in (((2, 3, 4, 2), (5, 3)), ((1, 6, 2, 2), (4, 7))):
        case = fed_at_run_time(flag_case(shape, size, method, dtype, "directed"), "size")
        yield with_unknown_lengths(case, "NHW")


def _with_zero_point_at_end(case: Case) -> Case:
    end = case.dtype.lowest if case.dtype is DType.QI8 else case.dtype.highest
    quantization = Quantization((0.25,), (int(end),))
    return variant(
        case,
        "zeropoint",
        tags=(*case.tags, "zero_point"),
        operands=(replace(case.operands[0], quantization=quantization),),
        outputs=(replace(case.outputs[0], quantization=quantization),),
    )
