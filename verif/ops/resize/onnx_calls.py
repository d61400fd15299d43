"""Calls given by ONNX's attributes, for images and for volumes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from verif.core.call import USUAL_DATA, Call
from verif.core.case import RUNTIME_PARAMETERS
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.grid import Row, pairwise
from verif.core.rule import Rule
from verif.core.tensor import Shape, tensor
from verif.ops.kit.operands import unknown_lengths
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BF16, F16, F32, I8, I16, U8
from verif.ops.resize import onnx
from verif.ops.resize.calls import at_run_time, refusal, with_unknown_lengths
from verif.ops.resize.onnx import CROP, FOR_NN, OnnxResize, VolumeResize

# Each type, transform and kernel has a number. Their sum picks a combination's geometry and layout.
TYPES = {F32: 0, F16: 1, BF16: 2, U8: 3, I8: 4}
_UNCROPPED = {
    "half_pixel": 0,
    "half_pixel_symmetric": 1,
    "pytorch_half_pixel": 2,
    "align_corners": 3,
    "asymmetric": 4,
}
TRANSFORMS = _UNCROPPED | {CROP: 5}
NEAREST: Row = {"mode": "nearest", "nearest_mode": "round_prefer_floor"}
LINEAR: Row = {"mode": "linear"}
CUBIC: Row = {"mode": "cubic"}
MODES = [NEAREST, LINEAR, CUBIC]
_HALF, _EXCLUDE, _ANTIALIAS = {"cubic_coeff_a": -0.5}, {"exclude_outside": 1}, {"antialias": 1}
_ROUNDINGS = {
    0: NEAREST,
    1: NEAREST | {"nearest_mode": "round_prefer_ceil"},
    2: NEAREST | {"nearest_mode": "floor"},
    3: NEAREST | {"nearest_mode": "ceil"},
}
_COMMON_KERNELS = _ROUNDINGS | {
    4: LINEAR,
    5: LINEAR | _ANTIALIAS,
    6: LINEAR | _EXCLUDE,
    7: LINEAR | _EXCLUDE | _ANTIALIAS,
    8: CUBIC,
}
KERNELS = _COMMON_KERNELS | {
    9: CUBIC | _ANTIALIAS,
    10: CUBIC | _EXCLUDE,
    11: CUBIC | _EXCLUDE | _ANTIALIAS,
    12: CUBIC | _HALF,
    13: CUBIC | _HALF | _ANTIALIAS,
    14: CUBIC | _HALF | _EXCLUDE,
    15: CUBIC | _HALF | _EXCLUDE | _ANTIALIAS,
}
# Half of the cubic settings hold every pair of their values.
_VOLUME_KERNELS = _COMMON_KERNELS | {9: KERNELS[11], 10: KERNELS[13], 11: KERNELS[14]}
_TOO_OLD = (BF16, FOR_NN)  # That transform left in the opset that brought bf16.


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
LONG_ROWS = Geometry((2, 1100, 1), (3, 300, 1), channels=1)
LONG_COLUMNS = Geometry((300, 2, 1), (523, 1, 2), channels=1)
DEEP = Geometry((1, 2, 300), (2, 1, 523), channels=1)
VERY_LONG = [
    Geometry((4201, 1, 1), (1021, 1, 1), channels=1),
    Geometry((1, 1, 2101), (1, 1, 4201), channels=1),
]
LARGE = Geometry((24, 28, 28), (3, 5, 4), batch=2)  # More elements than 16 bits can address.
MANY_CHANNELS = Geometry((2, 2, 2), (3, 1, 3), channels=129)
WIDE = Geometry((2, 3, 2), (3, 2, 3))
SPECIAL = Geometry((9, 7, 2), (18, 14, 4), channels=1)
ASPECT = Geometry((6, 9, 4), (5, 13, 5), (1.5, 0.7, 2.0), batch=2, channels=3)

_MIXED = Geometry((6, 17, 5), (11, 3, 2), roi=((1.1, 0.2), (0.3, 0.9), (0, 1)), channels=3)
_BY_SCALES = Geometry((5, 7, 3), None, (1.75, 0.7, 1.5))
_ON_TIES = Geometry((3, 6, 2), (6, 3, 4))
_TO_ONE = Geometry((5, 3, 2), (1, 3, 3), roi=((0.25, 0.75), (0.5, 1), (0, 1)), channels=3)
# Each setting once where it matters most, so that no type depends on the sampled grids.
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


def image_calls() -> Iterator[Call]:
    yield from _spatial_calls("NCHW", "NHWC", KERNELS)
    for dtype in (*TYPES, I16):
        yield from (_call(dtype, "NCHW", g, "settings", **row) for g, row in _ESSENTIALS)
        yield onnx_call(dtype, (4, 5, 6), "rank", mode="linear", sizes=(7, 8, 5))
    for dtype, kernel in product(TYPES, MODES):
        yield from _other_ranks(dtype, kernel)
        if dtype is not BF16 and kernel["mode"] != "cubic":
            # Opset 10 states no coordinates. A blend has one right result only at a scale of 1.
            scales = (3, 2) if kernel["mode"] == "nearest" else (1, 1)
            geometry = Geometry((3, 4), None, scales)
            yield _call(dtype, "NCHW", geometry, "opset", mode=kernel["mode"], opset=10)


def image_refusals() -> Iterator[Call]:
    return _refusals("NCHW", (1, 2, 3, 4), (*TYPES, I16))


def volume_calls(operator: Operator) -> Iterator[Call]:
    yield from _spatial_calls("NCDHW", "NDHWC", _VOLUME_KERNELS)
    for dtype, kernel in product(TYPES, MODES):
        yield _call(dtype, "NCDHW", DEEP, "long", **kernel)
        if kernel["mode"] != "cubic":
            yield from (_call(dtype, "NCDHW", each, "long", **kernel) for each in VERY_LONG)
    for dtype in TYPES:
        yield from (_call(dtype, "NCDHW", g, "settings", **row) for g, row in _ESSENTIALS)
        yield _call(dtype, "NCDHW", LARGE, "large")
        yield _call(dtype, "NCDHW", MANY_CHANNELS, "channels", mode="linear")
    yield from _refusals("NCDHW", (1, 2, 2, 3, 4), list(TYPES))


def random_volumes(operator: Operator, stream: Stream) -> Iterator[Call]:
    lengths, sizes = (tuple(stream.integer(1, 9) for _ in range(3)) for _ in range(2))
    geometry = Geometry(lengths, sizes, batch=stream.integer(1, 2), channels=stream.integer(1, 5))
    for dtype, kernel in product(TYPES, MODES):
        transform = stream.choice(list(_UNCROPPED))
        yield _call(dtype, "NCDHW", geometry, transform=transform, **kernel)


def onnx_call(
    dtype: DType, shape: Shape, *tags: str, data: str = USUAL_DATA, **attributes: Any
) -> Call:
    """An attribute that is None is omitted from the model."""
    for name in ("scales", "roi"):
        if attributes.get(name):
            attributes[name] = tuple(np.array(attributes[name], np.float32).tolist())
    kind = VolumeResize if len(shape) == 5 else OnnxResize
    given: Row = {"opset": 19} | attributes
    return Call(dtype, (tensor(dtype, shape),), kind(**given), data=data, tags=("onnx", *tags))


def _spatial_calls(first: str, last: str, kernels: dict[int, Row]) -> Iterator[Call]:
    yield from _kernel_grid(first, last, kernels)
    yield from _parameter_grid(first, last)
    for dtype in TYPES:
        yield from _directed(dtype, first, last)


def _kernel_grid(first: str, last: str, kernels: dict[int, Row]) -> Iterator[Call]:
    """Every kernel with every transform: in f32 on each geometry, in other types on one."""
    for (k, kernel), (transform, t) in product(kernels.items(), (TRANSFORMS | {FOR_NN: 6}).items()):
        if transform == FOR_NN and kernel["mode"] != "nearest":
            continue
        ties = CORNER_TIES if transform in ("align_corners", CROP) else TIES
        third = ties if kernel["mode"] == "nearest" else SHRINKING
        geometries = {0: UNEVEN, 1: FRACTIONAL, 2: third}
        settings = {**kernel, "transform": transform, "opset": 11 if transform == FOR_NN else 19}
        for dtype, d in TYPES.items():
            turn = k + t + d
            rare = _is_rare(dtype, first, kernel)
            if (rare and dtype is not F32 and turn % 3) or (dtype, transform) == _TOO_OLD:
                continue
            every = dtype is F32 and not rare
            chosen = geometries if every else {0: geometries[(turn + k + t // 2) % 3]}
            for g, geometry in chosen.items():
                common = kernel["mode"] == "nearest" or (kernel["mode"], last) == ("linear", "NHWC")
                layout = last if (turn + g) % (4 if common else 11) == 0 else first
                yield _call(dtype, layout, geometry, "kernel", **settings)


def _is_rare(dtype: DType, layout: str, kernel: Row) -> bool:
    """Whether runtimes seldom implement this. Such cases are sampled, since none is witnessed."""
    if kernel["mode"] == "cubic":
        return dtype not in (F32, F16) or "D" in layout
    return dtype is BF16 or bool(kernel.get("exclude_outside") and not kernel.get("antialias"))


def _parameter_grid(first: str, last: str) -> Iterator[Call]:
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
        rare = _is_rare(dtype, first, row) and dtype is not F32
        if (rare and r % 4) or (dtype is BF16 and row["opset"] == 11):
            continue
        by = "scales" if row["by"] == "scales" else "sizes"
        call = _call(
            dtype,
            last if row["mode"] == "nearest" and r % 2 else first,
            replace(ASPECT, sizes=None) if by == "scales" else replace(ASPECT, scales=None),
            "parameters",
            mode=row["mode"],
            order=row["axes"],
            opset=row["opset"],
            keep_aspect_ratio_policy=None if row["by"] == by else row["by"],
        )
        yield at_run_time(call, by) if row["run_time"] else call


def _directed(dtype: DType, first: str, last: str) -> Iterator[Call]:
    yield _call(dtype, first, TIES, "defaults")
    explicit: Row = {"cubic_coeff_a": -0.75, "exclude_outside": 0, "antialias": 0}
    yield _call(dtype, first, UNEVEN, "defaults", mode="cubic", **explicit)
    yield _call(dtype, first, UNEVEN, "defaults", mode="linear", transform=CROP, fill=None)
    yield _call(dtype, first, SAME_LENGTH_CROP, "same_length", mode="linear", transform=CROP)
    for order in ("reversed", "negative"):
        call = _call(dtype, first, UNEVEN, "parameters", mode="linear", transform=CROP, order=order)
        yield at_run_time(call, "roi", "sizes") if order == "negative" else call
    for kernel in _ROUNDINGS.values():
        yield _call(dtype, first, WHOLE, "whole", transform="asymmetric", **kernel)
    for kernel, long, channels, layout in (
        (NEAREST, LONG_ROWS, 17, last),
        (LINEAR, LONG_COLUMNS, 65, last),
        (CUBIC, LONG_ROWS, 17, first),
    ):
        for transform in TRANSFORMS:
            units = [ONE_OUT, ONE_IN, ONE_KEPT]
            if dtype is not F32 or _is_rare(dtype, first, kernel):
                units = _UNIT_RULES.get(transform, [])
            for geometry in units:
                yield _call(dtype, first, geometry, "unit", transform=transform, **kernel)
        yield _call(dtype, last, SINGLE, "unit", **kernel)
        yield _call(dtype, first, SAME_LENGTH, "same_length", **kernel)
        yield _call(dtype, first, long, "long", **kernel)
        yield _call(dtype, layout, replace(WIDE, channels=channels), "channels", **kernel)
        yield _call(dtype, first, UNEVEN, "extremes", data="extremes", **kernel)
        if dtype.is_float:
            yield _call(dtype, first, SPECIAL, "special", data="special", **kernel)
    for lengths, batch in (((3, 4, 2), 1), ((6, 2, 4), 3)):
        geometry = Geometry(lengths, None, (2, 1.5, 0.5), batch=batch)
        call = _call(dtype, first, geometry, mode="linear")
        yield with_unknown_lengths(call, first.replace("C", ""))


def _other_ranks(dtype: DType, kernel: Row) -> Iterator[Call]:
    """Resize is N-dimensional: ranks 1 to 3, and a rank-4 tensor's batch and channels."""
    rows = [((5, 4), (8, 3)), ((2, 3, 7), (2, 3, 12))]
    if dtype is F32:
        rows += [((7,), (17,)), ((3, 4, 2), (5, 2, 3)), ((2, 3, 2, 3), (3, 2, 3, 4))]
    for shape, sizes in rows:
        yield onnx_call(dtype, shape, "rank", sizes=sizes, **kernel)


def _call(
    dtype: DType,
    layout: str,
    geometry: Geometry,
    *tags: str,
    transform: str | None = None,
    order: str | None = None,
    fill: float | None = 7.0,
    **attributes: Any,
) -> Call:
    """`order` lists the spatial axes in `axes`: as they are, reversed or negative."""
    rank = len(layout) - 2
    shape = _laid_out(layout, geometry.lengths[:rank], geometry.batch, geometry.channels)
    axes = [layout.index(letter) for letter in layout if letter in "DHW"]

    def listed(spatial: Sequence[Any], batch: Any, channels: Any) -> tuple[Any, ...]:
        if order is None:
            return _laid_out(layout, spatial, batch, channels)
        return tuple(reversed(spatial) if order == "reversed" else spatial)

    if order:
        attributes["axes"] = listed([a - len(layout) * (order == "negative") for a in axes], 0, 0)
    if geometry.sizes:
        attributes["sizes"] = listed(geometry.sizes[:rank], geometry.batch, geometry.channels)
    if geometry.scales:
        attributes["scales"] = listed(geometry.scales[:rank], 1, 1)
    if transform == CROP:
        starts, ends = zip(*geometry.roi[:rank], strict=True)
        attributes["roi"] = listed(starts, 0, 0) + listed(ends, 1, 1)
        attributes["extrapolation_value"] = fill
    attributes |= {"coordinate_transformation_mode": transform, "layout": layout}
    return onnx_call(dtype, shape, *tags, **attributes)


def _laid_out(layout: str, spatial: Sequence[Any], batch: Any, channels: Any) -> tuple[Any, ...]:
    """One value per axis, in the layout's order."""
    return (batch, channels, *spatial) if layout[1] == "C" else (batch, *spatial, channels)


def _refusals(layout: str, shape: Shape, types: Sequence[DType]) -> Iterator[Call]:
    rank = len(shape)
    scales = (1.0, 1.0) + (2.0,) * (rank - 2)
    sizes = tuple(int(n * scale) for n, scale in zip(shape, scales, strict=True))

    def call(name: str, rule: Rule, **given: Any) -> Call:
        attributes = onnx_call(F32, shape, layout=layout, **given).attributes
        return refusal(f"onnx_{name}", rule, shape, sizes, attributes)

    # Of these models, it is the only one that the operator's text calls an error.
    demanded = replace(onnx.SCALES_OR_SIZES, demanded_by=("onnx",))
    # The kernel of each type may have checks of its own.
    yield from map(call("both", demanded, scales=scales, sizes=sizes).in_type, types)
    yield call("neither", onnx.SCALES_OR_SIZES)
    yield call("short_scales", onnx.SCALE_PER_AXIS, scales=scales[1:])
    yield call("long_sizes", onnx.SIZE_PER_AXIS, sizes=(*sizes, 2))
    yield call("unlike_axes", onnx.SIZE_PER_LISTED_AXIS, sizes=sizes, axes=(2, 3))
    for name, rule in onnx.LISTED_VALUE.items():
        yield call(f"unknown_{name}", rule, sizes=sizes, **{name: "area"})
    for name, axis in (("high_axis", rank), ("low_axis", -rank - 1)):
        yield call(name, onnx.AXIS_IN_RANGE, scales=(2.0,), axes=(axis,))
    for name, scale, own_types in (("zero_scale", 0.0, types), ("negative_scale", -2.0, [F32])):
        broken = call(name, onnx.POSITIVE_SCALE, scales=(*scales[:-1], scale))
        yield from map(broken.in_type, own_types)
        late = at_run_time(broken, "scales").tagged("runtime", RUNTIME_PARAMETERS)
        yield late.but(outputs=unknown_lengths(late.outputs))
    yield call("repeated_axis", onnx.NO_REPEATED_AXIS, scales=(2.0, 2.0), axes=(2, 2))
