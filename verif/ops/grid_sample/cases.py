"""The cases: every method on every kind of grid, then directed and pairwise ones."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, cycle, product
from typing import NamedTuple

from verif.core.case import Case, case_id
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.grid import pairwise
from verif.core.tensor import Shape, shape_name, tensor
from verif.ops.grid_sample.plan import ONNX_ATTRIBUTES, mode_name
from verif.ops.kit.cases import variant, with_attributes
from verif.ops.kit.rules import breaking


class Method(NamedTuple):
    kernel: str = "linear"
    padding: str = "zeros"
    align_corners: int = 0


KERNELS = ("linear", "nearest", "cubic")
PADDINGS = ("zeros", "border", "reflection")
METHODS = [Method(*row) for row in product(KERNELS, PADDINGS, (0, 1))]
TYPES = (DType.F32, DType.F16)
OPSETS = (16, 20, 22)

# Shapes are (batch, channels, *lengths) whatever the layout; sizes are the output's lengths.
PLAIN = {2: ((2, 3, 5, 7), (6, 9)), 3: ((2, 2, 3, 5, 7), (4, 3, 6))}
UNIT_SHAPES: list[Shape] = [(1, 2, 1, 5), (1, 2, 5, 1), (2, 3, 1, 1)]
UNIT_VOLUMES: list[Shape] = [(1, 2, 1, 3, 4), (1, 2, 3, 1, 4), (1, 2, 3, 4, 1), (2, 2, 1, 1, 1)]
CHANNEL_COUNTS = (9, 16, 33, 67, 257)
LONG: list[tuple[Shape, Shape]] = [
    ((1, 1, 2, 4099), (3, 67)),
    ((1, 1, 4099, 2), (67, 3)),
    ((1, 1, 1, 70001), (2, 33)),
    ((1, 1, 70001, 1), (33, 2)),
    ((1, 1, 263, 301), (9, 11)),
    ((1, 1, 5, 7), (1, 4099)),
    ((1, 1, 5, 7), (4099, 1)),
    ((1, 1, 2051, 2, 3), (259, 1, 2)),
]
# Shape, size, whether channels come last, and tag.
HARDWARE_VOLUMES: list[tuple[Shape, Shape, bool, str]] = [
    ((1, 67, 2, 3, 4), (2, 1, 3), False, "channels"),
    ((2, 67, 2, 3, 4), (2, 1, 3), True, "channels"),
    ((1, 1, 37, 41, 47), (2, 3, 67), False, "long"),
]


def all_cases() -> Iterator[Case]:
    for method, dtype in product(METHODS, TYPES):
        yield from _image_cases(method, dtype)
        yield from _volume_cases(method, dtype)
    for kernel, dtype in product(KERNELS, TYPES):
        yield from _hardware_cases(kernel, dtype)
    for opset, dtype in product(OPSETS, TYPES):
        yield from _opset_cases(opset, dtype)
    yield from _pairwise_cases()
    yield from _refusals()


def random_cases(stream: Stream) -> Iterator[Case]:
    rank = stream.choice((2, 2, 3))
    longest = 32 if rank == 2 else 9
    lengths = [stream.integer(1, longest) for _ in range(rank)]
    size = tuple(stream.integer(1, longest) for _ in range(rank))
    shape = (stream.integer(1, 3), stream.integer(1, 9), *lengths)
    for method, dtype in product(METHODS, TYPES):
        opset = stream.choice(OPSETS if rank == 2 else OPSETS[1:])
        last = stream.choice((False, True))
        yield sample_case(shape, size, method, dtype, "mixed", opset=opset, channels_last=last)


def sample_case(
    shape: Shape,
    size: Shape,
    method: Method,
    dtype: DType,
    grid: str,
    *tags: str,
    opset: int = 20,
    channels_last: bool = False,
    data: str = "distinct",
    omitted: tuple[str, ...] = (),
    variant: str = "",
) -> Case:
    """`variant` is `constant` or `gridf32` for such a grid, or `dynamic` for unknown lengths."""
    batch, channels, *lengths = shape
    rank, result = len(size), (batch, channels, *size)
    letters = "DHW"[-rank:]
    layout = f"N{letters}C" if channels_last else f"NC{letters}"
    if channels_last:
        shape, result = (batch, *lengths, channels), (batch, *size, channels)
    values = (mode_name(method.kernel, opset), method.padding, method.align_corners)
    given = {k: v for k, v in zip(ONNX_ATTRIBUTES, values, strict=True) if k not in omitted}
    words = (
        str(given.get("mode", "nomode")),
        str(given.get("padding_mode", "nopadding")),
        "noalign" if "align_corners" in omitted else f"align{method.align_corners}",
        f"opset{opset}_{grid}_to{shape_name(size)}",
        layout.lower() if channels_last else "",
        "" if data == "distinct" else data,
        variant,
    )
    unknown = tuple(range(rank + 2)) if variant == "dynamic" else ()
    points = tensor(
        DType.F32 if variant == "gridf32" else dtype,
        (batch, *size, rank),
        dynamic=unknown[:-1],
        constant=variant == "constant",
    )
    return Case(
        id=case_id("grid_sample", shape, dtype, *words),
        op="grid_sample",
        dtype=dtype,
        operands=(tensor(dtype, shape, dynamic=unknown), points),
        outputs=(tensor(dtype, result, dynamic=unknown),),
        attributes={**given, "opset": opset, "layout": layout, "grid": grid},
        tags=(*tags, f"{rank}d"),
        data=data,
    )


def _with_spans(method: Method, batch: int, channels: int, *spans: int) -> Shape:
    """Spans that are powers of two let a grid hit every centre and tie exactly."""
    return (batch, channels, *(span + method.align_corners for span in spans))


def _image_cases(method: Method, dtype: DType) -> Iterator[Case]:
    exact = _with_spans(method, 2, 3, 4, 8)
    yield sample_case(exact, (11, 13), method, dtype, "mixed", "mixed")
    for grid in ("centres", "ties"):
        yield sample_case(exact, (5, 6), method, dtype, grid, grid)
    for grid in ("borders", "just_outside", "far"):
        yield sample_case(*PLAIN[2], method, dtype, grid, grid)
    if method.kernel == "nearest":
        for grid in ("ties", "near_ties"):
            yield sample_case((1, 2, 6, 11), (9, 10), method, dtype, grid, grid)
    yield sample_case(*PLAIN[2], method, dtype, "wrapping", "far")
    # Float32 cannot tell where a reflection of such a coordinate ends.
    if dtype is DType.F32 and method.padding != "reflection":
        for grid in ("huge", "vast"):
            yield sample_case(*PLAIN[2], method, dtype, grid, "far")
    for shape in UNIT_SHAPES:
        yield sample_case(shape, (5, 9), method, dtype, "mixed", "unit")
    shape = _with_spans(method, 1, 3, 8, 16)
    yield sample_case(shape, (17, 19), method, dtype, "dyadic", "special", data="special")
    yield sample_case(exact, (9, 11), method, dtype, "dyadic", "extremes", data="extremes")


def _volume_cases(method: Method, dtype: DType) -> Iterator[Case]:
    exact = _with_spans(method, 2, 2, 2, 4, 8)
    yield sample_case(exact, (5, 6, 7), method, dtype, "mixed", "mixed")
    # Each kernel, alignment and type meets each unit volume.
    for shape in UNIT_VOLUMES[PADDINGS.index(method.padding) :: len(PADDINGS)]:
        yield sample_case(shape, (3, 4, 5), method, dtype, "mixed", "unit")
    if method.kernel == "nearest":
        yield sample_case(exact, (3, 4, 5), method, dtype, "ties", "ties")
    if method.kernel != "cubic":
        yield sample_case(*PLAIN[3], method, dtype, "just_outside", "just_outside")
        if method.padding == ("zeros", "border")[method.align_corners]:
            # On a shorter axis the grid values would overflow float16.
            yield sample_case((1, 2, 5, 6, 7), (4, 4, 5), method, dtype, "wrapping", "far")
    if method.padding == ("zeros", "border")[method.align_corners]:
        for data in ("special", "extremes"):
            shape = _with_spans(method, 1, 2, 4, 4, 8)
            yield sample_case(shape, (5, 6, 7), method, dtype, "dyadic", data, data=data)


def _hardware_cases(kernel: str, dtype: DType) -> Iterator[Case]:
    methods = cycle(method for method in METHODS if method.kernel == kernel)
    for channels, last in product(CHANNEL_COUNTS, (False, True)):
        shape: Shape = (1, channels, 3, 4)
        yield sample_case(
            shape, (2, 3), next(methods), dtype, "inside", "channels", channels_last=last
        )
    for shape, size in LONG:
        yield sample_case(shape, size, next(methods), dtype, "inside", "long")
    yield sample_case((17, 2, 3, 4), (1, 1), next(methods), dtype, "inside", "batch")
    # An output as large as the input invites a shortcut.
    yield sample_case((3, 3, 3, 3), (3, 3), next(methods), dtype, "inside", "batch")
    if kernel == "nearest":
        yield sample_case((1, 1, 5, 7), (257, 259), next(methods), dtype, "inside", "long")
    yield sample_case((259, 1, 2, 3), (1, 2), next(methods), dtype, "inside", "batch")
    # Volumes have their own kernels. Cubic ones get no more cases, since no runtime confirms them.
    for shape, size, last, tag in [] if kernel == "cubic" else HARDWARE_VOLUMES:
        yield sample_case(shape, size, next(methods), dtype, "inside", tag, channels_last=last)
    if kernel == "linear":
        yield sample_case((1, 1, 5, 7), (257, 259), next(methods), dtype, "inside", "long")


def _opset_cases(opset: int, dtype: DType) -> Iterator[Case]:
    for kernel in KERNELS:
        method = Method(kernel, "reflection", 1)
        yield sample_case(*PLAIN[2], method, dtype, "spread", "opset", opset=opset)
    for omitted in (*combinations(ONNX_ATTRIBUTES, 1), ONNX_ATTRIBUTES):
        # What is given is not the default, and so cannot stand in for it.
        method = Method("cubic", "border", 1)
        yield sample_case(
            *PLAIN[2], method, dtype, "spread", "defaults", opset=opset, omitted=omitted
        )
    nearest, unset = Method("nearest"), ("padding_mode", "align_corners")
    yield sample_case(*PLAIN[2], nearest, dtype, "spread", "defaults", opset=opset, omitted=unset)
    if opset >= 20:
        yield sample_case(
            *PLAIN[3], Method(), dtype, "spread", "defaults", opset=opset, omitted=ONNX_ATTRIBUTES
        )


def _pairwise_cases() -> Iterator[Case]:
    rows = pairwise(
        {
            "method": METHODS,
            "dtype": TYPES,
            "rank": (2, 3),
            "opset": OPSETS,
            "channels_last": (False, True),
            "variant": ("constant", "dynamic", "gridf32"),
        },
        lambda row: (
            (row["rank"] == 2 or row["opset"] >= 20)
            and (row["variant"] != "gridf32" or row["dtype"] is DType.F16)
        ),
    )
    for row in rows:
        shape, size = PLAIN[row.pop("rank")]
        yield sample_case(shape, size, row.pop("method"), row.pop("dtype"), "mixed", "pairs", **row)


def _refusals() -> Iterator[Case]:
    for opset, dtype in (*product(OPSETS, [DType.F32]), (20, DType.F16)):
        valid = sample_case((2, 3, 4, 5), (3, 6), Method(), dtype, "inside", opset=opset)
        yield from _bad_attributes(valid)
        yield from _bad_operands(valid)
    volume = sample_case(*PLAIN[3], Method(), DType.F32, "inside", opset=16)
    yield _refused(volume, "rank5", "opset 16 takes 4-D inputs only")
    volume = sample_case(*PLAIN[3], Method(), DType.F32, "inside")
    narrow = volume.operands[1].reshaped((*volume.operands[1].shape[:-1], 2))
    yield _refused(replace(volume, operands=(volume.operands[0], narrow)), "last2", _LAST_AXIS)
    for padding in PADDINGS:
        case = sample_case(*PLAIN[2], Method("linear", padding), DType.F32, "non_finite")
        rule = "no result is stated for a grid value that is NaN or infinite"
        yield _refused(case, "values", rule, advisory=True)


_LAST_AXIS = "the grid's last axis must have one value for each spatial axis of the input"


def _bad_attributes(valid: Case) -> Iterator[Case]:
    def setting(**attributes: object) -> Case:
        return with_attributes(valid, **attributes)

    opset = valid.attributes["opset"]
    rule = f"mode must be one of {', '.join(mode_name(kernel, opset) for kernel in KERNELS)}"
    for mode in ("area", "linear" if opset < 20 else "bilinear"):
        yield _refused(setting(mode=mode), f"mode_{mode}", rule)
    rule = f"padding_mode must be one of {', '.join(PADDINGS)}"
    yield _refused(setting(padding_mode="wrap"), "padding_wrap", rule)
    for value in (2, -1):
        rule = "align_corners has a stated meaning only for 0 and 1"
        yield _refused(setting(align_corners=value), f"align{value}", rule, advisory=True)


def _bad_operands(valid: Case) -> Iterator[Case]:
    image, grid = valid.operands
    wrong_grids = {
        "last1": (grid.reshaped((2, 3, 6, 1)), _LAST_AXIS),
        "last3": (grid.reshaped((2, 3, 6, 3)), _LAST_AXIS),
        "last3_at_run_time": (replace(grid, shape=(2, 3, 6, 3), dynamic=(3,)), _LAST_AXIS),
        "grid_rank3": (grid.reshaped((2, 18, 2)), "the grid must have the input's rank"),
        "grid_rank5": (grid.reshaped((2, 1, 3, 6, 2)), "the grid must have the input's rank"),
        "grid_batch1": (grid.reshaped((1, 3, 6, 2)), "the grid must have the input's batch size"),
        "grid_i32": (replace(grid, dtype=DType.I32), "the grid must be of a floating-point type"),
    }
    for word, (spec, rule) in wrong_grids.items():
        yield _refused(replace(valid, operands=(image, spec)), word, rule)
    flat = replace(
        valid,
        id=valid.id.replace(shape_name(image.shape), "4x5"),
        operands=(image.reshaped((4, 5)), grid),
    )
    yield _refused(flat, "rank2", "the input must have batch, channel and spatial axes")


def _refused(case: Case, word: str, rule: str, advisory: bool = False) -> Case:
    tags = ("refusal", *["advisory"] * advisory)
    return breaking(variant(case, word), rule, advisory=advisory, demanded_by=(), tags=tags)
