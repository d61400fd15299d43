"""The models. Padding that a format's own node cannot state is a pad node before it."""

from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.case import Case
from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.activation import tflite_activation
from verif.ops.kit.arithmetic.comparing import tosa_nan_mode
from verif.ops.kit.arithmetic.quantization import QUANTIZED
from verif.ops.kit.nodes.clamping import with_activation
from verif.ops.kit.nodes.forms import Form, onnx, tf, tflite, tosa
from verif.ops.kit.nodes.requantizing import dequantize_linear, quantize_linear, quantized_tosa
from verif.ops.kit.nodes.slicing import Amounts, pad_at
from verif.ops.kit.nodes.tosa_arithmetic import tosa_zero_points
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import padded_shape
from verif.ops.kit.types import F32, FLOATS, I8, QI8, QI16, QU8, U8
from verif.ops.kit.windows import layout
from verif.ops.kit.windows.geometry import is_dilated, window_of, window_over
from verif.ops.pooling.reference import accumulator_of, counts_padding

_TFLITE_VERSIONS = {F32: 1, QU8: 1, QI8: 2, QI16: 3}
_OPSET_WITH_DILATED_AVERAGE = 19
_OPSET_THAT_DROPS_A_WINDOW = 22


def drops_a_window(case: Case) -> tuple[bool, ...]:
    """On each axis, whether rounding the count up would start a window past the input."""
    is_ceiled = bool(case.attributes.get("ceil_mode"))
    return tuple(is_ceiled and axis.overhang < axis.after for axis in window_of(case))


def integer_parameters(case: Case) -> dict[str, tuple[int, ...]]:
    return {"window.pads": tuple(np.ravel(layout.stated_pads(case)[1:-1]).tolist())}


def _padded_spec(spec: TensorSpec, amounts: Amounts) -> TensorSpec:
    return spec.reshaped(padded_shape(spec.shape, amounts))


def _after_counted_padding(case: Case) -> Case:
    """What is left to do once a pad node has added the zeros that count."""
    if not counts_padding(case) or not np.any(amounts := layout.stated_pads(case)):
        return case
    attributes = {**case.attributes, "padding": "explicit", "pads": (0, 0, 0, 0)}
    return replace(case, operands=(_padded_spec(case.operands[0], amounts),), attributes=attributes)


def _with_counted_padding(write: Writer, image: Value) -> tuple[Writer, Value]:
    rest = _after_counted_padding(write.case)
    if rest is not write.case:
        amounts = layout.stated_pads(write.case)
        image = pad_at(write, image, amounts, _padded_spec(image.spec, amounts))
    return replace(write, case=rest), image


def _padding_name(case: Case) -> str | None:
    """`same` or `valid`, if either places the same windows."""
    if case.attributes["padding"] in layout.TFLITE_PADDING:
        return str(case.attributes["padding"])
    placed = [(axis.before, axis.places) for axis in window_of(case)]
    for name in ("valid", "same"):
        named = window_over(case.operands[0].shape[1:-1], {**case.attributes, "padding": name})
        if [(axis.before, axis.places) for axis in named] == placed:
            return name
    return None


def _reached_pads(case: Case) -> Amounts:
    return [(0, 0), *((axis.before, max(axis.overhang, 0)) for axis in window_of(case)), (0, 0)]


def _dilation_obstacle(case: Case) -> str | None:
    return "only ONNX dilates a pooling window" if is_dilated(case) else None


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
        ksize=(1, *case.attributes["kernel"], 1),
        strides=(1, *case.attributes["strides"], 1),
        padding=(name or "explicit").upper(),
        explicit_paddings=None if name else np.ravel(_reached_pads(case)).tolist(),
    )
    return with_activation(write, pooled)


def _tflite(op: str, write: Writer, image: Value) -> Value:
    write, image = _with_counted_padding(write, image)
    case, name = write.case, _padding_name(write.case)
    if name is None:
        image, name = _tflite_padded_with_lowest(write, image), "valid"
    (height, width), (down, across) = case.attributes["kernel"], case.attributes["strides"]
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
    if is_dilated(case) and op == "AveragePool":
        write.require_opset(_OPSET_WITH_DILATED_AVERAGE)
    if any(drops_a_window(case)):
        write.require_opset(_OPSET_THAT_DROPS_A_WINDOW)
    flags = ("ceil_mode", "count_include_pad")
    settings = {name: int(case.attributes[name]) for name in flags if name in case.attributes}
    settings |= layout.onnx_window(case)
    if case.attributes.get("is_global") and case.dtype not in (I8, U8):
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
    case, stated = write.case, write.case.attributes
    node = partial(write, kernel=list(stated["kernel"]), stride=list(stated["strides"]), pad=pad)
    if op == "MAX_POOL2D":
        mode = tosa_nan_mode(case)
        return with_activation(write, node(op, image, result=output, nan_mode=mode))
    zero_points = tosa_zero_points(write, image.spec, output)
    summed_in = accumulator_of(case)
    return with_activation(write, node(op, image, *zero_points, result=output, acc_type=summed_in))


def _tosa_plain(op: str, write: Writer, image: Value) -> Value:
    return _tosa(op, write, write.case.outputs[0], image)


def _undilated(*forms: Form) -> list[Form]:
    return [form.unless(_dilation_obstacle) for form in forms]


OF_AVERAGE = (
    *_undilated(
        tf(partial(_tf, "AvgPool"), FLOATS).unless(_named_padding_obstacle),
        tflite(partial(_tflite, "AVERAGE_POOL_2D"), _TFLITE_VERSIONS).unless(
            _named_padding_obstacle
        ),
        tosa(partial(_tosa_plain, "AVG_POOL2D"), FLOATS),
        quantized_tosa(partial(_tosa, "AVG_POOL2D")),
    ),
    onnx(partial(_onnx, "AveragePool"), (*FLOATS, *QUANTIZED)),
)
OF_MAXIMUM = (
    *_undilated(
        tf(partial(_tf, "MaxPool"), (*FLOATS, I8, U8)),
        tflite(partial(_tflite, "MAX_POOL_2D"), _TFLITE_VERSIONS),
        tosa(partial(_tosa_plain, "MAX_POOL2D"), (*FLOATS, I8)),
        quantized_tosa(partial(_tosa, "MAX_POOL2D")),
    ),
    onnx(partial(_onnx, "MaxPool"), (*FLOATS, I8, U8, *QUANTIZED)),
)
