"""Models that break one rule each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from verif.core.case import Case, case_id
from verif.core.dtypes import DType
from verif.core.tensor import Shape, tensor
from verif.ops.kit.rules import refusal_word
from verif.ops.resize import onnx_cases, tosa_cases
from verif.ops.resize.operands import fed_at_run_time
from verif.ops.resize.tosa import Ratio, native_attributes

# Name: (rule, input length, parameters, output length). Each is tried on H and on W.
_TOSA_AXES = {
    "long_input": ("every length must be below 16384", 16384, Ratio(1, 3, 0, 0), 5462),
    "long_output": ("every length must be below 16384", 8192, Ratio(2, 1, 0, 1), 16384),
    "zero_numerator": ("a scale must be positive", 4, Ratio(0, 1, 0, 0), 1),
    "negative_denominator": ("a scale must be positive", 1, Ratio(2, -1, 0, 0), 1),
    "large_numerator": ("a scale's numerator must be at most 2048", 2, Ratio(2049, 2049, 0, 0), 2),
    "sixteenth": ("a downscale must stay above 1/16", 17, Ratio(1, 16, 0, 0), 2),
    "low_offset": ("an offset must be at least -n", 3, Ratio(2, 1, -3, 0), 8),
    "high_offset": ("an offset must be below 16n", 20, Ratio(2, 1, 32, 0), 7),
    "low_border": ("a border must be at least -16n", 20, Ratio(2, 1, 0, -33), 6),
    "high_border": ("a border must be below n", 3, Ratio(2, 1, 0, 2), 7),
    "remainder": ("the denominator must divide the sampled span", 4, Ratio(3, 2, 0, 0), 5),
    "wrong_length": (
        "the output's length must follow from the parameters",
        3,
        Ratio(2, 1, 0, 0),
        6,
    ),
}
_IN_EVERY_TYPE = ("both_refused", "zero_scale_refused", "sixteenth_y_refused")


def image_refusals() -> Iterator[Case]:
    yield from _in_types(_onnx("resize", "NCHW", (1, 2, 3, 4)), (*onnx_cases.TYPES, DType.I16))
    yield from _flags()
    yield from _in_types(_tosa(), tosa_cases.TYPES)


def volume_refusals() -> Iterator[Case]:
    return _in_types(_onnx("resize3d", "NCDHW", (1, 2, 2, 3, 4)), onnx_cases.TYPES)


def _in_types(cases: Iterator[Case], types: Sequence[DType]) -> Iterator[Case]:
    """The cases, and some again in each other type, whose kernel may have checks of its own."""
    for case in cases:
        yield case
        if case.id.endswith(_IN_EVERY_TYPE):
            for dtype in types:
                if dtype is not case.dtype:
                    # The TOSA reference program, which gives reasons, reads no bf16 file of ours.
                    embedded = dtype is DType.BF16 and "border" in case.attributes
                    yield replace(
                        case,
                        id=case.id.replace(f"_{case.dtype}_", f"_{dtype}_"),
                        dtype=dtype,
                        operands=(tensor(dtype, case.operands[0].shape, constant=embedded),),
                        outputs=(tensor(dtype, case.outputs[0].shape),),
                    )


def _refusal(
    op: str,
    name: str,
    rule: str,
    shape: Shape,
    output: Shape,
    attributes: dict[str, Any],
    dtype: DType = DType.F32,
    advisory: bool = False,
    demanded_by: tuple[str, ...] = (),
) -> Case:
    return Case(
        id=case_id(op, shape, dtype, name, refusal_word(advisory)),
        op=op,
        dtype=dtype,
        operands=(tensor(dtype, shape),),
        outputs=(tensor(dtype, output),),
        attributes=attributes,
        tags=("refusal",),
        rule=rule,
        advisory=advisory,
        demanded_by=demanded_by,
    )


def _onnx(op: str, layout: str, shape: Shape) -> Iterator[Case]:
    rank = len(shape)
    scales = (1.0, 1.0) + (2.0,) * (rank - 2)
    sizes = tuple(int(n * scale) for n, scale in zip(shape, scales, strict=True))

    def case(name: str, rule: str, advisory: bool = False, **given: Any) -> Case:
        attributes = {"opset": 19, "layout": layout, **given}
        return _refusal(op, f"onnx_{name}", rule, shape, sizes, attributes, advisory=advisory)

    one = "exactly one of scales and sizes must be given"
    # Of these models, it is the only one that the operator's text calls an error.
    yield replace(case("both", one, scales=scales, sizes=sizes), demanded_by=("onnx",))
    yield case("neither", one)
    yield case("short_scales", "scales must have one entry per axis", scales=scales[1:])
    yield case("long_sizes", "sizes must have one entry per axis", sizes=(*sizes, 2))
    yield case("unlike_axes", "sizes must have one entry per listed axis", sizes=sizes, axes=(2, 3))
    for name in (
        "mode",
        "coordinate_transformation_mode",
        "nearest_mode",
        "keep_aspect_ratio_policy",
    ):
        given: dict[str, Any] = {"sizes": sizes, name: "area"}
        yield case(f"unknown_{name}", f"{name} must be a listed value", **given)
    for name, axis in (("high_axis", rank), ("low_axis", -rank - 1)):
        yield case(name, "an axis must lie in [-rank, rank - 1]", scales=(2.0,), axes=(axis,))
    for name, scale in (("zero_scale", 0.0), ("negative_scale", -2.0)):
        broken = case(name, "a scale must be above 0", scales=(*scales[:-1], scale))
        yield from (broken, fed_at_run_time(broken, "scales"))
    repeated = "the result is undefined if an axis is repeated"
    yield case("repeated_axis", repeated, advisory=True, scales=(2.0, 2.0), axes=(2, 2))


def _flags() -> Iterator[Case]:
    for mode in ("nearest", "bilinear"):
        base = {"mode": mode, "align_corners": False, "half_pixel": True, "layout": "NHWC"}
        rows = [
            ("rank3", "the input must have rank 4", (3, 4, 2), (6, 8), (6, 8, 2)),
            ("rank5", "the input must have rank 4", (1, 1, 3, 4, 2), (6, 8), (1, 1, 6, 8, 2)),
            ("zero_size", "the size must be positive", (1, 3, 4, 2), (0, 8), (1, 0, 8, 2)),
        ]
        for name, rule, shape, size, output in rows:
            yield _refusal("resize", f"{mode}_{name}", rule, shape, output, base | {"size": size})


def _tosa() -> Iterator[Case]:
    kept = Ratio(1, 1, 0, 0)

    def case(
        name: str,
        rule: str,
        shape: Shape,
        output: Shape,
        ratios: tuple[Ratio, Ratio] = (kept, kept),
        mode: str = "nearest",
        advisory: bool = False,
    ) -> Case:
        attributes = native_attributes(mode, *ratios)
        demanded_by = () if advisory else ("tosa",)
        return _refusal(
            "resize",
            f"tosa_{name}",
            rule,
            shape,
            output,
            attributes,
            DType.I8,
            advisory,
            demanded_by,
        )

    for name, (rule, length, ratio, count) in _TOSA_AXES.items():
        yield case(f"{name}_y", rule, (1, length, 1, 1), (1, count, 1, 1), (ratio, kept))
        yield case(f"{name}_x", rule, (1, 1, length, 1), (1, 1, count, 1), (kept, ratio))
    shape = (1, 3, 4, 2)
    yield case("rank3", "the input must have rank 4", shape[1:], shape[1:])
    yield case("batch", "input and output must have one batch size", shape, (2, 3, 4, 2))
    yield case("channels", "input and output must have one channel count", shape, (1, 3, 4, 3))
    yield case("unknown_mode", "mode must be NEAREST or BILINEAR", shape, shape, mode="unknown")
    yield case("output_type", "int8 bilinear must return int32", shape, shape, mode="bilinear")
    level = "past a scale of 256, the result is unpredictable at level 8K"
    yield case(
        "level", level, (1, 2, 1, 1), (1, 258, 1, 1), (Ratio(257, 1, 0, 0), kept), advisory=True
    )
