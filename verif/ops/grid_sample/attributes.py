"""What a call of grid_sample states, the rules that it must keep, and the plan that it means."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Arrays
from verif.core.rule import Rule, require
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.interpolation import FARTHEST, require_headroom

KERNELS = ("linear", "nearest", "cubic")
TAPS = {"nearest": 1, "linear": 2, "cubic": 4}
"""Along one axis."""
PADDINGS = ("zeros", "border", "reflection")
ONNX_ATTRIBUTES = ("mode", "padding_mode", "align_corners")
_MOST_PRODUCTS = 2**28

_Near = Literal["inside", "spread", "centres", "ties", "near_ties", "borders", "just_outside"]
GridKind = Literal[_Near, "far", "wrapping", "huge", "vast", "dyadic", "mixed"]


class GridSample(Attributes):
    """The reference, answers and faults read only what `plan_of` reads, and `grid`."""

    mode: Literal["linear", "nearest", "cubic", "bilinear", "bicubic"] = "linear"
    """Opsets 16 to 19 say bilinear and bicubic."""
    padding_mode: Literal["zeros", "border", "reflection"] = "zeros"
    align_corners: Literal[0, 1] = 0
    """Whether grid values -1 and 1 are the centres of the end pixels, not their outer edges."""
    opset: Literal[16, 17, 18, 19, 20, 21, 22] | None = None
    """If unstated, 20, or 16 for a mode that has its name there."""
    layout: Literal["NCHW", "NHWC", "NCDHW", "NDHWC"] | None = None
    """Of the input and the output. If unstated, channels come first."""
    grid: GridKind = "spread"
    """How the grid's values are drawn, unless they are given. It is no part of the model."""

    @property
    def kernel(self) -> str:
        return self.mode.removeprefix("bi")

    @property
    def channels_last(self) -> bool:
        return self.layout in ("NHWC", "NDHWC")

    @property
    def model_opset(self) -> int:
        return self.opset or (20 if self.mode == self.kernel else 16)

    def defaults(self, call: Call) -> dict[str, Any]:
        own = super().defaults(call) | {"mode": mode_name("linear", self.model_opset)}
        if "grid" in self.stated:
            del own["grid"]
        return own if self.opset else own | {"opset": self.model_opset}


def mode_name(kernel: str, opset: int) -> str:
    return f"bi{kernel}" if opset < 20 and kernel != "nearest" else kernel


_rule = partial(Rule, demanded_by=())  # ONNX calls none of these an error.
_of_grid = partial(_rule, fault="grid_unchecked")


def known_mode(opset: int) -> Rule:
    names = ", ".join(mode_name(kernel, opset) for kernel in KERNELS)
    return _rule(f"mode must be one of {names}", fault="names_unchecked")


KNOWN_PADDING = _rule(f"padding_mode must be one of {', '.join(PADDINGS)}", fault="names_unchecked")
ALIGN_IS_FLAG = _rule("align_corners has a stated meaning only for 0 and 1", advisory=True)
HAS_SPATIAL_AXES = _rule("the input must have batch, channel and spatial axes")
IMAGES_AT_OPSET_16 = _rule("opset 16 takes 4-D inputs only")
GRID_RANK = _of_grid("the grid must have the input's rank")
GRID_BATCH = _of_grid("the grid must have the input's batch size")
GRID_TYPE = _of_grid("the grid must be of a floating-point type")
GRID_LAST_AXIS = _of_grid(
    "the grid's last axis must have one value for each spatial axis of the input"
)
FINITE_GRID = _rule("no result is stated for a grid value that is NaN or infinite", advisory=True)
RULES_WITH_FAULTS = (
    *map(known_mode, (16, 20)),
    *(KNOWN_PADDING, GRID_RANK, GRID_BATCH, GRID_TYPE, GRID_LAST_AXIS),
)


@dataclass(frozen=True)
class Axis:
    """One spatial axis of the image."""

    length: int
    align_corners: bool

    @property
    def span(self) -> int:
        """The distance in pixels from grid value -1 to grid value 1."""
        return self.length - self.align_corners

    @property
    def centre(self) -> float:
        """The coordinate of grid value 0."""
        return (self.length - 1) / 2


@dataclass(frozen=True)
class Plan:
    kernel: str
    """nearest, linear or cubic."""
    padding: str
    axes: tuple[Axis, ...]
    """Outermost first, which is the reverse of their order in the grid."""
    channels_last: bool


def plan_of(call: Call[GridSample]) -> Plan:
    own, shape = call.attributes, call.operands[0].shape
    lengths = shape[1:-1] if own.channels_last else shape[2:]
    axes = tuple(Axis(length, bool(own.align_corners)) for length in lengths)
    return Plan(own.kernel, own.padding_mode, axes, own.channels_last)


def infer(call: Call[GridSample]) -> list[TensorSpec]:
    own, (image, grid) = call.attributes, call.operands
    rank, opset = len(image.shape), own.model_opset
    modes = [None, *(mode_name(kernel, opset) for kernel in KERNELS)]
    known_mode(opset).require(own.stated.get("mode") in modes)
    KNOWN_PADDING.require(own.padding_mode in PADDINGS)
    ALIGN_IS_FLAG.require(own.align_corners in (0, 1))
    HAS_SPATIAL_AXES.require(rank > 2)
    IMAGES_AT_OPSET_16.require(rank == 4 or opset >= 20)
    require(rank <= 5, "the input may have at most 3 spatial axes")
    require(not own.layout or len(own.layout) == rank, "layout must name each axis of the input")
    GRID_RANK.require(len(grid.shape) == rank)
    GRID_BATCH.require(grid.shape[0] == image.shape[0])
    GRID_LAST_AXIS.require(grid.shape[-1] == rank - 2)

    # Each of the output's lengths is that of an axis of one operand.
    points = [(grid, axis) for axis in range(1, rank - 1)]
    others = [*points, (image, rank - 1)] if own.channels_last else [(image, 1), *points]
    sources = [(image, 0), *others]
    unknown = [index for index, (spec, axis) in enumerate(sources) if axis in spec.dynamic]
    output = call.output([spec.shape[axis] for spec, axis in sources], unknown)
    _require_computable(plan_of(call), output)
    return [output]


def check_values(case: Case[GridSample], operands: Arrays) -> None:
    plan, (image, grid) = plan_of(case), operands
    FINITE_GRID.require(np.isfinite(grid).all())
    for index, axis in enumerate(reversed(plan.axes)):
        limit = grid_limit(plan, axis)
        is_near = float(np.abs(grid[..., index]).max(initial=0)) <= limit
        require(is_near, f"float32 cannot tell where a grid value beyond {limit:g} is sampled")
    if plan.kernel != "nearest":
        require_headroom(case.dtype, image)


def grid_limit(plan: Plan, axis: Axis) -> float:
    """The largest grid value that has a result. It is a power of two."""
    farthest = FARTHEST if plan.padding == "reflection" else 2.0**125  # Short of overflow.
    return math.ldexp(farthest, 1 - axis.span.bit_length())


def _require_computable(plan: Plan, output: TensorSpec) -> None:
    for axis in plan.axes:
        require(0 < axis.length <= FARTHEST, f"a spatial axis must have 1 to {FARTHEST:,} pixels")
    taps = TAPS[plan.kernel]
    if (plan.kernel, plan.padding) == ("cubic", "border"):
        taps *= 2  # Each axis has two readings.
    most = _MOST_PRODUCTS // taps ** len(plan.axes)
    require(output.size <= most, f"with this mode, the output may have at most {most:,} elements")
