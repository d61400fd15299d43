"""The models. Padding that a format's own node cannot state is a pad node before it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.activation import tflite_activation
from verif.ops.kit.arithmetic.comparing import tosa_nan_mode
from verif.ops.kit.arithmetic.quantization import QUANTIZED
from verif.ops.kit.nodes.clamping import with_activation
from verif.ops.kit.nodes.forms import Form, Obstacle, onnx, tf, tflite, tosa
from verif.ops.kit.nodes.requantizing import dequantize_linear, quantize_linear, quantized_tosa
from verif.ops.kit.nodes.slicing import Amounts, pad_at
from verif.ops.kit.nodes.tosa_arithmetic import tosa_zero_points
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import padded_shape
from verif.ops.kit.types import F32, FLOATS, I8, QI8, QI16, QU8, U8
from verif.ops.kit.windows import layout
from verif.ops.kit.windows.geometry import window_of, window_over
from verif.ops.pooling.reference import accumulator_of, counts_padding, drops_a_window

_TFLITE_VERSIONS = {F32: 1, QU8: 1, QI8: 2, QI16: 3}
_OPSET_WITH_DILATED_AVERAGE = 19
_OPSET_THAT_DROPS_A_WINDOW = 22


def _padded_spec(spec: TensorSpec, amounts: Amounts) -> TensorSpec:
    return spec.reshaped(padded_shape(spec.shape, amounts))


def _after_counted_padding(case: Case) -> Case:
    """What is left to do once a pad node has added the zeros that count."""
    if not counts_padding(case) or not np.any(amounts := layout.stated_pads(case)):
        return case
    unpadded = case.with_attributes(padding="explicit", pads=(0, 0, 0, 0))
    return unpadded.but(operands=(_padded_spec(case.operands[0], amounts),))


def _with_counted_padding(write: Writer, image: Value) -> tuple[Writer, Value]:
    rest = _after_counted_padding(write.case)
    if rest is not write.case:
        amounts = layout.stated_pads(write.case)
        image = pad_at(write, image, amounts, _padded_spec(image.spec, amounts))
    return replace(write, case=rest), image


def _padding_name(case: Case) -> str | None:
    """`same` or `valid`, if either places the same windows."""
    if case.attributes.padding in layout.TFLITE_PADDING and not case.attributes.ceil_mode:
        return str(case.attributes.padding)
    placed = [(axis.before, axis.places) for axis in window_of(case)]
    for name in ("valid", "same"):
        named = window_over(case.operands[0].shape[1:-1], case.attributes.but(padding=name))
        if [(axis.before, axis.places) for axis in named] == placed:
            return name
    return None


def _reached_pads(case: Case) -> Amounts:
    return [(0, 0), *((axis.before, max(axis.overhang, 0)) for axis in window_of(case)), (0, 0)]


def _dilation_obstacle(case: Case) -> str | None:
    return "only ONNX dilates a pooling window" if case.attributes.is_dilated else None


def _named_padding_obstacle(case: Case) -> str | None:
    if _padding_name(_after_counted_padding(case)) is None:
        return "the format leaves only `same` padding out of an average"
    return None


def _tf(op: str, write: Writer, image: Value) -> Value:
    write, image = _with_counted_padding(write, image)
    case, name = write.case, _padding_name(write.case)
    pooled = write(
        op,
        image,
        result=case.outputs[0],
        ksize=(1, *case.attributes.kernel, 1),
        strides=(1, *case.attributes.strides, 1),
        padding=(name or "explicit").upper(),
        explicit_paddings=None if name else np.ravel(_reached_pads(case)).tolist(),
    )
    return with_activation(write, pooled)


def _tflite(op: str, write: Writer, image: Value) -> Value:
    write, image = _with_counted_padding(write, image)
    case, name = write.case, _padding_name(write.case)
    if name is None:
        image, name = _tflite_padded_with_lowest(write, image), "valid"
    (height, width), (down, across) = case.attributes.kernel, case.attributes.strides
    return write(
        op,
        image,
        result=case.outputs[0],
        version=_TFLITE_VERSIONS[case.dtype],
        options="Pool2DOptions",
        padding=layout.TFLITE_PADDING[name],
        strideH=down,
        strideW=across,
        filterHeight=height,
        filterWidth=width,
        fusedActivationFunction=tflite_activation(case),
    )


def _tflite_padded_with_lowest(write: Writer, image: Value) -> Value:
    amounts, dtype = _reached_pads(write.case), image.spec.dtype
    lowest = write.number(-np.inf if dtype.is_float else dtype.lowest, image)
    result = _padded_spec(image.spec, amounts)
    version = 2 if dtype in (QI8, QI16) else 1
    return write("PADV2", image, write.integers(amounts), lowest, result=result, version=version)


def _onnx(op: str, write: Writer, image: Value) -> Value:
    case, (output,) = write.case, write.case.outputs
    if case.attributes.is_dilated and op == "AveragePool":
        write.require_opset(_OPSET_WITH_DILATED_AVERAGE)
    if any(drops_a_window(case)):
        write.require_opset(_OPSET_THAT_DROPS_A_WINDOW)
    stated, flags = case.attributes.stated, ("ceil_mode", "count_include_pad")
    settings = {name: int(stated[name]) for name in flags if name in stated}
    settings |= layout.onnx_window(case)
    if case.attributes.ceil_mode and case.attributes.padding == "valid":
        del settings["auto_pad"]  # With VALID, ONNX's formula rounds nothing up.
    if case.attributes.is_global and case.dtype not in (I8, U8):
        op, settings = f"Global{op}", {}
    shape = layout.channels_first_shape(output.shape)
    real = dequantize_linear(write, layout.channels_first(write, image))
    pooled = with_activation(write, write(op, real, result=shape, **settings))
    if output.quantization:
        pooled = quantize_linear(write, pooled, output.reshaped(shape))
    return layout.channels_last(write, pooled)


def _tosa(op: str, write: Writer, output: TensorSpec, image: Value) -> Value:
    write, image = _with_counted_padding(write, image)
    image, pad = layout.tosa_fitted(write, image)
    case, pool = write.case, write.attributes
    node = partial(write, kernel=list(pool.kernel), stride=list(pool.strides), pad=pad)
    if op == "MAX_POOL2D":
        mode = tosa_nan_mode(case)
        return with_activation(write, node(op, image, result=output, nan_mode=mode))
    zero_points = tosa_zero_points(write, image.spec, output)
    summed_in = accumulator_of(case)
    return with_activation(write, node(op, image, *zero_points, result=output, acc_type=summed_in))


def _tosa_forms(op: str, *plain_types: DType) -> Iterator[Form]:
    plain = tosa(lambda write, image: _tosa(op, write, write.case.outputs[0], image), plain_types)
    for form in (plain, quantized_tosa(partial(_tosa, op))):
        yield form.named(op).unless(_dilation_obstacle).unless(layout.tosa_window_obstacle)


def _forms(
    tf_op: str, tflite_op: str, onnx_op: str, types: Sequence[DType], obstacle: Obstacle
) -> Iterator[Form]:
    """`obstacle` is that of TensorFlow and TFLite."""
    for form in (
        tf(partial(_tf, tf_op), types).named(tf_op),
        tflite(partial(_tflite, tflite_op), _TFLITE_VERSIONS).named(tflite_op),
    ):
        yield form.unless(obstacle).unless(_dilation_obstacle)
    yield onnx(partial(_onnx, onnx_op), (*types, *QUANTIZED)).named(onnx_op, f"Global{onnx_op}")


OF_AVERAGE = (
    *_forms("AvgPool", "AVERAGE_POOL_2D", "AveragePool", FLOATS, _named_padding_obstacle),
    *_tosa_forms("AVG_POOL2D", *FLOATS),
)
OF_MAXIMUM = (
    *_forms("MaxPool", "MAX_POOL_2D", "MaxPool", (*FLOATS, I8, U8), lambda case: None),
    *_tosa_forms("MAX_POOL2D", *FLOATS, I8),
)
