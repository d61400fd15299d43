"""Cases given by ONNX's attributes, for images and for volumes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.grid import Row, full_grid, pairwise
from verif.core.tensor import Shape
from verif.ops.resize.onnx_case import laid_out, onnx_case
from verif.ops.resize.operands import fed_at_run_time, with_unknown_lengths

TYPES = (DType.F32, DType.F16, DType.BF16, DType.U8, DType.I8)
CROP, FOR_NN = "tf_crop_and_resize", "tf_half_pixel_for_nn"
TRANSFORMS = (
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    CROP,
)
NEAREST = list(
    full_grid(
        mode=["nearest"], nearest_mode=["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
    )
)
LINEAR = list(full_grid(mode=["linear"], exclude_outside=[None, 1], antialias=[None, 1]))
CUBIC = list(
    full_grid(
        mode=["cubic"], cubic_coeff_a=[None, -0.5], exclude_outside=[None, 1], antialias=[None, 1]
    )
)
KERNELS = [*NEAREST, *LINEAR, *CUBIC]
_TOO_OLD = (DType.BF16, FOR_NN)  # That transform left in the opset that brought bf16.
MODES = [NEAREST[0], LINEAR[0], CUBIC[0]]


@dataclass(frozen=True)
class Geometry:
    """Lengths of the spatial axes, and for each one its size or scale and its region.

    Images take the first two axes, and volumes all three.
    """

    lengths: Shape
    sizes: Shape | None = None
    scales: tuple[float, ...] | None = None
    roi: tuple[tuple[float, float], ...] = ()
    batch: int = 1
    channels: int = 2


# With `scales`, every region has extent 1: the output's length is disputed for any other.
UNEVEN = Geometry((7, 5, 3), (3, 12, 4), roi=((0.3, 1.2), (-0.2, 0.9), (0.1, 0.7)), batch=2)
FRACTIONAL = Geometry((7, 9, 3), None, (1.5, 0.6, 1.75), ((-0.25, 0.75), (0.125, 1.125), (0, 1)))
SHRINKING = Geometry((5, 13, 7), (9, 3, 2), roi=((0.9, 0.1), (0, 1), (0.2, 0.8)), channels=3)
TIES = Geometry((4, 8, 2), (16, 2, 4))
CORNER_TIES = Geometry((5, 9, 3), (17, 5, 5), roi=((0.25, 1.25), (-0.5, 1.5), (0, 1)))
ONE_OUT = Geometry((6, 4, 3), (1, 7, 1), roi=((0.1, 0.6), (0, 1), (0.5, 1)))
ONE_IN = Geometry((1, 5, 2), (3, 1, 3), roi=((0, 1), (0.25, 1), (0, 1)))
ONE_KEPT = Geometry((1, 3, 4), (1, 8, 3), roi=((0, 1), (0, 0.75), (0, 1)))
# The transforms whose formula has a special case, or a division by zero, at length 1.
_UNIT_RULES = {
    "pytorch_half_pixel": [ONE_OUT],
    "align_corners": [ONE_OUT, ONE_KEPT],
    CROP: [ONE_OUT],
}
SINGLE = Geometry((1, 1, 1), (2, 3, 4), channels=3)
WHOLE = Geometry((3, 4, 2), None, (3, 2, 4))
SAME_LENGTH = Geometry((4, 3, 3), None, (1.125, 2, 1.25))
SAME_LENGTH_CROP = Geometry((4, 3, 2), (4, 5, 2), roi=((0.25, 0.75), (0, 1), (0, 1)))
LONG = [
    Geometry((2, 1100, 1), (3, 300, 1), channels=1),
    Geometry((300, 2, 1), (523, 1, 2), channels=1),
]
DEEP = Geometry((1, 2, 300), (2, 1, 523), channels=1)
VERY_LONG = [
    Geometry((4201, 1, 1), (1021, 1, 1), channels=1),
    Geometry((1, 1, 2101), (1, 1, 4201), channels=1),
]
LARGE = Geometry((24, 28, 28), (3, 5, 4), batch=2)  # More elements than 16 bits can address.
MANY_CHANNELS = Geometry((2, 2, 2), (3, 1, 3), channels=129)
WIDE = [Geometry((2, 3, 2), (3, 2, 3), channels=count) for count in (17, 65)]
SPECIAL = Geometry((9, 7, 2), (18, 14, 4), channels=1)
ASPECT = Geometry((6, 9, 4), (5, 13, 5), (1.5, 0.7, 2.0), batch=2, channels=3)

_MIXED = Geometry((6, 17, 5), (11, 3, 2), roi=((1.1, 0.2), (0.3, 0.9), (0, 1)), channels=3)
_BY_SCALES = Geometry((5, 7, 3), None, (1.75, 0.7, 1.5))
_ON_TIES = Geometry((3, 6, 2), (6, 3, 4))
_TO_ONE = Geometry((5, 3, 2), (1, 3, 3), roi=((0.25, 0.75), (0.5, 1), (0, 1)), channels=3)
_ESSENTIALS: list[tuple[Geometry, Row]] = [
    (_ON_TIES, {}),
    (_ON_TIES, {"nearest_mode": "floor"}),
    (_ON_TIES, {"nearest_mode": "ceil", "transform": "asymmetric"}),
    (_BY_SCALES, {"mode": "linear", "transform": "half_pixel_symmetric", "order": "reversed"}),
    (_MIXED, {"keep_aspect_ratio_policy": "not_smaller", "order": "spatial"}),
    (_MIXED, {"order": "negative"}),
    (_MIXED, {"keep_aspect_ratio_policy": "not_larger", "order": "negative"}),
    (_MIXED, {"mode": "linear", "transform": CROP}),
    (_MIXED, {"mode": "linear", "antialias": 1, "exclude_outside": 1}),
    (_MIXED, {"mode": "cubic", "exclude_outside": 1}),
    (_MIXED, {"mode": "cubic", "antialias": 1, "cubic_coeff_a": -1.0}),
    (_MIXED, {"mode": "cubic", "data": "extremes"}),
    (_TO_ONE, {"mode": "linear", "transform": CROP}),
    (_TO_ONE, {"mode": "cubic", "transform": "pytorch_half_pixel"}),
]


def image_cases() -> Iterator[Case]:
    yield from _spatial_cases("NCHW", "NHWC", KERNELS)
    for dtype in (*TYPES, DType.I16):
        yield from _essentials(dtype, "NCHW")
        yield onnx_case(dtype, (4, 5, 6), "rank", mode="linear", sizes=(7, 8, 5))
    for dtype, kernel in product(TYPES, MODES):
        yield from _other_ranks(dtype, kernel)
        if dtype is not DType.BF16 and kernel["mode"] != "cubic":
            # Opset 10 states no coordinates. A blend has one right result only at a scale of 1.
            scales = (3, 2) if kernel["mode"] == "nearest" else (1, 1)
            geometry = Geometry((3, 4), None, scales)
            yield _case(dtype, "NCHW", geometry, "opset", mode=kernel["mode"], opset=10)


def volume_cases() -> Iterator[Case]:
    # Half of the cubic settings hold every pair of their values.
    kernels = [*NEAREST, *LINEAR, *(CUBIC[index] for index in (0, 3, 5, 6))]
    yield from _spatial_cases("NCDHW", "NDHWC", kernels)
    for dtype, kernel in product(TYPES, MODES):
        yield _case(dtype, "NCDHW", DEEP, "long", **kernel)
        if kernel["mode"] != "cubic":
            for geometry in VERY_LONG:
                yield _case(dtype, "NCDHW", geometry, "long", **kernel)
    for dtype in TYPES:
        yield from _essentials(dtype, "NCDHW")
        yield _case(dtype, "NCDHW", LARGE, "large")
        yield _case(dtype, "NCDHW", MANY_CHANNELS, "channels", mode="linear")


def random_volumes(stream: Stream) -> Iterator[Case]:
    lengths, sizes = (tuple(stream.integer(1, 9) for _ in range(3)) for _ in range(2))
    geometry = Geometry(lengths, sizes, batch=stream.integer(1, 2), channels=stream.integer(1, 5))
    for dtype, kernel in product(TYPES, MODES):
        transform = stream.choice(TRANSFORMS[:-1])
        yield _case(dtype, "NCDHW", geometry, transform=transform, **kernel)


def _spatial_cases(first: str, last: str, kernels: Sequence[Row]) -> Iterator[Case]:
    yield from _kernel_grid(first, last, kernels)
    yield from _parameter_grid(first, last)
    for dtype in TYPES:
        yield from _directed(dtype, first, last)


def _kernel_grid(first: str, last: str, kernels: Sequence[Row]) -> Iterator[Case]:
    """Every kernel with every transform: in f32 on each geometry, in other types on one."""
    for (k, kernel), (t, transform) in product(
        enumerate(kernels), enumerate((*TRANSFORMS, FOR_NN))
    ):
        if transform == FOR_NN and kernel["mode"] != "nearest":
            continue
        ties = CORNER_TIES if transform in ("align_corners", CROP) else TIES
        geometries = [UNEVEN, FRACTIONAL, ties if kernel["mode"] == "nearest" else SHRINKING]
        settings = {**kernel, "transform": transform, "opset": 11 if transform == FOR_NN else 19}
        for d, dtype in enumerate(TYPES):
            turn = k + t + d
            rare = _is_rare(dtype, first, kernel)
            if (rare and dtype is not DType.F32 and turn % 3) or (dtype, transform) == _TOO_OLD:
                continue
            every = dtype is DType.F32 and not rare
            for g, geometry in enumerate(
                geometries if every else [geometries[(turn + k + t // 2) % 3]]
            ):
                common = kernel["mode"] == "nearest" or (kernel["mode"], last) == ("linear", "NHWC")
                layout = last if (turn + g) % (4 if common else 11) == 0 else first
                yield _case(dtype, layout, geometry, "kernel", **settings)


def _is_rare(dtype: DType, layout: str, kernel: Row) -> bool:
    """Whether runtimes seldom implement this. Such cases are sampled, since none is witnessed."""
    if kernel["mode"] == "cubic":
        return dtype not in (DType.F32, DType.F16) or "D" in layout
    return dtype is DType.BF16 or bool(kernel.get("exclude_outside") and not kernel["antialias"])


def _parameter_grid(first: str, last: str) -> Iterator[Case]:
    """The ways to give the output's size, pairwise, in every type."""
    choices: dict[str, Sequence[Any]] = {
        "mode": ("nearest", "linear", "cubic"),
        "by": ("scales", "sizes", "stretch", "not_larger", "not_smaller"),
        "axes": (None, "spatial", "reversed", "negative"),
        "opset": (11, 13, 18, 19),
        "run_time": (False, True),
    }

    def allowed(row: Row) -> bool:
        if row["by"] in ("scales", "sizes"):
            return row["opset"] >= 18 or row["axes"] is None
        return row["opset"] >= 18 and (row["axes"] is not None or row["by"] == "stretch")

    for (r, row), dtype in product(enumerate(pairwise(choices, allowed)), TYPES):
        rare = _is_rare(dtype, first, row) and dtype is not DType.F32
        if (rare and r % 4) or (dtype is DType.BF16 and row["opset"] == 11):
            continue
        by = "scales" if row["by"] == "scales" else "sizes"
        case = _case(
            dtype,
            last if row["mode"] == "nearest" and r % 2 else first,
            replace(ASPECT, sizes=None) if by == "scales" else replace(ASPECT, scales=None),
            "parameters",
            mode=row["mode"],
            order=row["axes"],
            opset=row["opset"],
            keep_aspect_ratio_policy=None if row["by"] == by else row["by"],
        )
        yield fed_at_run_time(case, by) if row["run_time"] else case


def _directed(dtype: DType, first: str, last: str) -> Iterator[Case]:
    yield _case(dtype, first, TIES, "defaults")
    explicit: Row = {"cubic_coeff_a": -0.75, "exclude_outside": 0, "antialias": 0}
    yield _case(dtype, first, UNEVEN, "defaults", mode="cubic", **explicit)
    yield _case(dtype, first, UNEVEN, "defaults", mode="linear", transform=CROP, fill=None)
    yield _case(dtype, first, SAME_LENGTH_CROP, "same_length", mode="linear", transform=CROP)
    for order in ("reversed", "negative"):
        case = _case(dtype, first, UNEVEN, "parameters", mode="linear", transform=CROP, order=order)
        yield fed_at_run_time(case, "roi", "sizes") if order == "negative" else case
    for kernel in NEAREST:
        yield _case(dtype, first, WHOLE, "whole", transform="asymmetric", **kernel)
    for m, kernel in enumerate(MODES):
        for transform in TRANSFORMS:
            units = [ONE_OUT, ONE_IN, ONE_KEPT]
            if dtype is not DType.F32 or _is_rare(dtype, first, kernel):
                units = _UNIT_RULES.get(transform, [])
            for geometry in units:
                yield _case(dtype, first, geometry, "unit", transform=transform, **kernel)
        yield _case(dtype, last, SINGLE, "unit", **kernel)
        yield _case(dtype, first, SAME_LENGTH, "same_length", **kernel)
        yield _case(dtype, first, LONG[m % 2], "long", **kernel)
        yield _case(dtype, last if m < 2 else first, WIDE[m % 2], "channels", **kernel)
        yield _case(dtype, first, UNEVEN, "extremes", data="extremes", **kernel)
        if dtype.is_float:
            yield _case(dtype, first, SPECIAL, "special", data="special", **kernel)
    for lengths, batch in (((3, 4, 2), 1), ((6, 2, 4), 3)):
        geometry = Geometry(lengths, None, (2, 1.5, 0.5), batch=batch)
        case = _case(dtype, first, geometry, mode="linear")
        yield with_unknown_lengths(case, first.replace("C", ""))


def _essentials(dtype: DType, layout: str) -> Iterator[Case]:
    """Each setting once where it matters most, so that no type depends on the sampled grids."""
    for geometry, settings in _ESSENTIALS:
        yield _case(dtype, layout, geometry, "settings", **settings)


def _other_ranks(dtype: DType, kernel: Row) -> Iterator[Case]:
    """Resize is N-dimensional: ranks 1 to 3, and a rank-4 tensor's batch and channels."""
    rows = [((5, 4), (8, 3)), ((2, 3, 7), (2, 3, 12))]
    if dtype is DType.F32:
        rows += [((7,), (17,)), ((3, 4, 2), (5, 2, 3)), ((2, 3, 2, 3), (3, 2, 3, 4))]
    for shape, sizes in rows:
        yield onnx_case(dtype, shape, "rank", sizes=sizes, **kernel)


def _case(
    dtype: DType,
    layout: str,
    geometry: Geometry,
    *tags: str,
    transform: str | None = None,
    order: str | None = None,
    fill: float | None = 7.0,
    **attributes: Any,
) -> Case:
    """`order` lists the spatial axes in `axes`: as they are, reversed or negative."""
    rank = len(layout) - 2
    shape = laid_out(layout, geometry.lengths[:rank], geometry.batch, geometry.channels)
    axes = [layout.index(letter) for letter in layout if letter in "DHW"]

    def listed(spatial: Sequence[Any], batch: Any, channels: Any) -> tuple[Any, ...]:
        if order is None:
            return laid_out(layout, spatial, batch, channels)
        return tuple(reversed(spatial) if order == "reversed" else spatial)

    if order:
        attributes["axes"] = listed([a - len(layout) * (order == "negative") for a in axes], 0, 0)
    if geometry.sizes:
        attributes["sizes"] = listed(geometry.sizes[:rank], geometry.batch, geometry.channels)
    if geometry.scales:
        attributes["scales"] = listed(geometry.scales[:rank], 1, 1)
    if transform == CROP:
        starts, ends = zip(*geometry.roi[:rank], strict=True)
        attributes |= {
            "roi": listed(starts, 0, 0) + listed(ends, 1, 1),
            "extrapolation_value": fill,
        }
    attributes |= {"coordinate_transformation_mode": transform, "layout": layout}
    return onnx_case(dtype, shape, *tags, **attributes)
