"""A resize as TensorFlow and TFLite state it: a size, a mode and two flags."""

from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache, partial
from itertools import product
from typing import Literal, NamedTuple, Self

from verif.core.attributes import filled_in
from verif.core.call import Call
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec, shape_name
from verif.ops.kit.calls import data_word
from verif.ops.resize.plan import HALF, ZERO, Axis, Convention, Plan, plan_for, require_computable

Mode = Literal["nearest", "bilinear"]
MODES: tuple[Mode, ...] = ("nearest", "bilinear")

_rule = partial(Rule, formats=("tf", "tflite"), demanded_by=())
RANK_4 = _rule("the input must have rank 4")
POSITIVE_SIZE = _rule("the size must be positive")
NOT_BOTH_FLAGS = _rule(
    "align_corners and half_pixel_centers must not both be set", fault="both_flags_accepted"
)


class Method(NamedTuple):
    mode: Mode
    align_corners: bool
    half_pixel: bool

    @property
    def both_flags(self) -> bool:
        return self.align_corners and self.half_pixel

    @property
    def transform(self) -> str | None:
        if self.align_corners:
            return None if self.half_pixel else "align_corners"
        return "half_pixel" if self.half_pixel else "asymmetric"


GRID = [Method(mode, *flags) for mode in MODES for flags in product((False, True), repeat=2)]
METHODS = [method for method in GRID if method.mode == "nearest" or not method.both_flags]


class FlagResize(Convention):
    """As TensorFlow and TFLite state it."""

    mode: Mode = filled_in("bilinear")
    layout: Literal["NHWC", "NCHW"] = filled_in("NHWC")
    size: tuple[int, int]
    """The output's height and width."""
    align_corners: bool = False
    half_pixel: bool = False
    """TensorFlow's half_pixel_centers. Only TFLite's nearest takes both flags at once."""
    run_time: tuple[Literal["size"], ...] | None = None
    """The attributes that the models take as inputs."""

    @property
    def run_time_inputs(self) -> tuple[str, ...]:
        return self.run_time or ()

    @property
    def method(self) -> Method:
        return Method(self.mode, self.align_corners, self.half_pixel)

    @property
    def transform(self) -> str | None:
        return self.method.transform

    def with_transform(self, transform: str) -> Self:
        return self.but(**{flag: flag == transform for flag in ("align_corners", "half_pixel")})

    def infer(self, call: Call) -> TensorSpec:
        image, rows = call.operands[0], self.layout.index("H")
        RANK_4.require(len(image.shape) == 4)
        POSITIVE_SIZE.require(min(self.size) > 0)
        NOT_BOTH_FLAGS.require(not (self.blends and self.align_corners and self.half_pixel))
        require(all(image.shape[rows : rows + 2]), "the input's height and width must be positive")
        shape = (*image.shape[:rows], *self.size, *image.shape[rows + 2 :])
        require_computable(image.shape, shape, 2)
        spatial = {rows, rows + 1}
        unknown = {*image.dynamic} | spatial if self.run_time else {*image.dynamic} - spatial
        return call.output(shape, sorted(unknown))

    def plan(self, shape: Shape) -> Plan:
        align, half, axes = self.align_corners, self.half_pixel, []
        for index, count in enumerate(self.size, self.layout.index("H")):
            length, corners = shape[index], align and count > 1
            step = Fraction(length - 1, count - 1) if corners else Fraction(length, count)
            start = step / 2 if half else ZERO
            if half and not align:  # With both flags the half pixel is not taken back.
                start -= HALF
            axes.append(Axis(index, length, count, start, step))
        rounding = "round_prefer_ceil" if align or half else "floor"
        return Plan(tuple(axes), "linear" if self.blends else "nearest", rounding)

    def words(self, call: Call) -> Iterator[str]:
        yield f"{self.mode}_align{self.align_corners:d}_half{self.half_pixel:d}"
        if "classic" in call.tags:
            yield f"scale{self.size[0] // call.operands[0].shape[1]}"
        else:
            yield f"to{shape_name(self.size)}"
        yield "" if self.layout == "NHWC" else self.layout.lower()
        yield data_word(call)


def method_of(call: Call[Convention]) -> Method | None:
    """The flags that state the call, or that sample exactly as it does; None if none do."""
    if isinstance(call.attributes, FlagResize):
        return call.attributes.method
    if call.rule or call.attributes.layout != "NHWC":
        return None
    return _equal_method(call.operands[0].shape, call.attributes)


@lru_cache(maxsize=1024)
def _equal_method(shape: Shape, attributes: Convention) -> Method | None:
    def sampling(plan: Plan) -> object:
        rounding = plan.rounding if plan.kernel == "nearest" else None
        return rounding, [(axis.start, axis.step) for axis in plan.axes]

    plan = plan_for(shape, attributes)
    if not plan.is_plain_image:
        return None
    size = plan.axes[0].count, plan.axes[1].count
    for method in (each for each in METHODS if (each.mode == "bilinear") == attributes.blends):
        if sampling(plan_for(shape, FlagResize(**method._asdict(), size=size))) == sampling(plan):
            return method
    return None
