"""Calls that break one rule each. Those with both flags are beside their legal neighbours."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from verif.core.call import Call
from verif.core.case import RUNTIME_PARAMETERS
from verif.core.dtypes import DType
from verif.core.rule import Rule
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.operands import unknown_lengths
from verif.ops.kit.types import BF16, F32, I8, I16
from verif.ops.resize import flags, onnx, tosa
from verif.ops.resize.calls.tosa import KEPT
from verif.ops.resize.calls.variants import at_run_time
from verif.ops.resize.convention import Convention
from verif.ops.resize.forms import VOLUME_TYPES
from verif.ops.resize.tosa import Ratio, TosaResize


def _of_the_output(text: str) -> Rule:
    return Rule(text, ("tosa",), binds_only_models=True)


_OUTPUT_LENGTH = _of_the_output("the output's length must follow from the parameters")
_OUTPUT_BATCH = _of_the_output("input and output must have one batch size")
_OUTPUT_CHANNELS = _of_the_output("input and output must have one channel count")
_OUTPUT_TYPE = _of_the_output("int8 bilinear must return int32")
# Name: (rule, input length, parameters, output length). Each is tried on H and on W.
_TOSA_AXES = {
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


def of_images() -> Iterator[Call]:
    yield from _onnx(onnx.OnnxResize, "NCHW", (1, 2, 3, 4), (*VOLUME_TYPES, I16))
    yield from _flags()
    yield from _tosa()


def of_volumes() -> Iterator[Call]:
    return _onnx(onnx.VolumeResize, "NCDHW", (1, 2, 2, 3, 4), VOLUME_TYPES)


def _refusal(
    name: str, rule: Rule, shape: Shape, output: Shape, attributes: Convention, dtype: DType = F32
) -> Call:
    call = Call(dtype, (TensorSpec(dtype, shape),), attributes, label=(name,))
    return call.with_outputs(output).breaking(rule)


def _onnx(
    kind: type[onnx.OnnxResize], layout: str, shape: Shape, types: Sequence[DType]
) -> Iterator[Call]:
    rank = len(shape)
    scales = (1.0, 1.0) + (2.0,) * (rank - 2)
    sizes = tuple(int(n * scale) for n, scale in zip(shape, scales, strict=True))

    def call(name: str, rule: Rule, **given: Any) -> Call:
        stated: dict[str, Any] = {"opset": 19, "layout": layout} | given
        return _refusal(f"onnx_{name}", rule, shape, sizes, kind(**stated))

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


def _flags() -> Iterator[Call]:
    for mode in ("nearest", "bilinear"):
        for name, rule, shape, size, output in (
            ("rank3", flags.RANK_4, (3, 4, 2), (6, 8), (6, 8, 2)),
            ("rank5", flags.RANK_4, (1, 1, 3, 4, 2), (6, 8), (1, 1, 6, 8, 2)),
            ("zero_size", flags.POSITIVE_SIZE, (1, 3, 4, 2), (0, 8), (1, 0, 8, 2)),
        ):
            attributes = flags.FlagResize(
                mode=mode, align_corners=False, half_pixel=True, layout="NHWC", size=size
            )
            yield _refusal(f"{mode}_{name}", rule, shape, output, attributes)


def _tosa() -> Iterator[Call]:
    def call(
        name: str, rule: Rule, shape: Shape, output: Shape, y: Ratio = KEPT, x: Ratio = KEPT
    ) -> Call:
        return _refusal(f"tosa_{name}", rule, shape, output, TosaResize.of("nearest", y, x), I8)

    for name, (rule, length, ratio, count) in _TOSA_AXES.items():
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
