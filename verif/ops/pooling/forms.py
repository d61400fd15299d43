"""The models. Padding that a format's own node cannot state is a pad node before it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.fault import Exemption
from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.activation import tflite_activation
from verif.ops.kit.arithmetic.comparing import tosa_nan_mode
from verif.ops.kit.arithmetic.quantization import QUANTIZED
from verif.ops.kit.nodes.clamping import with_activation
from verif.ops.kit.nodes.forms import Form, onnx, tf, tflite, tosa, when
from verif.ops.kit.nodes.requantizing import dequantize_linear, quantize_linear, quantized_tosa
from verif.ops.kit.nodes.slicing import Amounts
from verif.ops.kit.nodes.tosa_arithmetic import tosa_zero_points
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import padded_shape
from verif.ops.kit.types import BF16, F32, FP8, I8, QI8, QI16, QU8, U8
from verif.ops.kit.windows import layout
from verif.ops.kit.windows.geometry import window_of, window_over
from verif.ops.pooling.channels_first import as_channels_last, is_channels_first
from verif.ops.pooling.reference import Average, accumulator_of, counts_padding, drops_a_window

_TFLITE_VERSIONS = {F32: 1, QU8: 1, QI8: 2, QI16: 3}
_OPSET_WITH_DILATED_NORM = 18
_OPSET_WITH_DILATED_AVERAGE = 19
OPSET_THAT_DROPS_A_WINDOW = 22
_OPSET_WITH_BF16 = 22


def _after_counted_padding(case: Case) -> Case:
    """What is left to do once a pad node has added the zeros that count."""
    if not counts_padding(case) or not np.any(amounts := layout.stated_pads(case)):
        return case
    (image,), unpadded = case.operands, case.with_attributes(padding="explicit", pads=(0, 0, 0, 0))
    return unpadded.but(operands=(image.reshaped(padded_shape(image.shape, amounts)),))


def _with_counted_padding(write: Writer, image: Value) -> tuple[Writer, Value]:
    rest = _after_counted_padding(write.case)
    image = image if rest is write.case else layout.with_pad_node(write, image)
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
    result = image.spec.reshaped(padded_shape(image.spec.shape, amounts))
    version = 2 if dtype in (QI8, QI16) else 1
    return write("PADV2", image, write.integers(amounts), lowest, result=result, version=version)


def _onnx(op: str, write: Writer, image: Value) -> Value:
    case, is_native = as_channels_last(write.case), is_channels_first(write.case)
    (output,) = case.outputs
    if case.attributes.is_dilated and op == "AveragePool":
        write.require_opset(_OPSET_WITH_DILATED_AVERAGE)
    if op == "LpPool" and (case.attributes.is_dilated or "ceil_mode" in case.attributes.stated):
        write.require_opset(_OPSET_WITH_DILATED_NORM)
    if case.dtype is BF16 and op != "LpPool":
        write.require_opset(_OPSET_WITH_BF16)
    if drops_a_window(case):
        write.require_opset(OPSET_THAT_DROPS_A_WINDOW)
    stated, flags = case.attributes.stated, ("ceil_mode", "count_include_pad")
    settings = {name: int(stated[name]) for name in flags if name in stated}
    settings |= layout.onnx_window(case)
    if case.attributes.ceil_mode and case.attributes.padding == "valid":
        del settings["auto_pad"]  # With VALID, ONNX's formula rounds nothing up.
    if case.attributes.is_global and case.dtype not in (I8, U8):
        op, settings = f"Global{op}", {}
    shape = layout.channels_first_shape(output.shape)
    real = dequantize_linear(write, image if is_native else layout.channels_first(write, image))
    pooled = with_activation(write, write(op, real, result=shape, p=stated.get("p"), **settings))
    if output.quantization:
        pooled = quantize_linear(write, pooled, output.reshaped(shape))
    return pooled if is_native else layout.channels_last(write, pooled)


def _tosa(op: str, write: Writer, output: TensorSpec, image: Value) -> Value:
    write, image = _with_counted_padding(write, image)
    image, pad = layout.tosa_fitted(write, image)
    case, pool = write.case, write.attributes
    node = partial(write, result=output, kernel=[*pool.kernel], stride=[*pool.strides], pad=pad)
    if op == "MAX_POOL2D":
        return with_activation(write, node(op, image, nan_mode=tosa_nan_mode(case)))
    zero_points = tosa_zero_points(write, image.spec, output)
    return with_activation(write, node(op, image, *zero_points, acc_type=accumulator_of(case)))


def _is_unnamed_average(case: Case) -> bool:
    return isinstance(case.attributes, Average) and not _padding_name(_after_counted_padding(case))


_DILATED = when(lambda case: case.attributes.is_dilated, "only ONNX dilates a pooling window")
_ONLY_NAMES = "the format's node has only `same` and `valid` padding, which never counts"


def _needs_more_than_a_name(case: Case) -> bool:
    is_named = case.attributes.padding in layout.TFLITE_PADDING
    return not is_named or case.attributes.ceil_mode or counts_padding(case)


_UNNAMED = when(_needs_more_than_a_name, _ONLY_NAMES)


def named_padding_only(format_name: str, *further: str) -> Exemption:
    """For the faults that `tf_pool3d` or `tflite_l2_pool` cannot have."""
    names = (
        "explicit_pads_ignored pads_in_other_order same_lower_run_as_same",
        "ceil_mode_ignored window_past_the_input",
    )
    return Exemption(_ONLY_NAMES, formats=[format_name]).of(" ".join((*names, *further)))


def onnx_pool(op: str, types: Sequence[DType]) -> Form:
    return onnx(partial(_onnx, op), types).named(op, f"Global{op}")


def tf_pool3d(op: str) -> Form:
    return tf(partial(_tf, op), [F32]).named(op).unless(_UNNAMED, _DILATED)


def tflite_l2_pool() -> Form:
    form = tflite(partial(_tflite, "L2_POOL_2D"), {F32: 1})
    return form.named("L2_POOL_2D").unless(_UNNAMED, _DILATED)


def pooling_forms(
    tf_op: str, tflite_op: str, onnx_op: str, tosa_op: str, types: Sequence[DType]
) -> Iterator[Form]:
    """`types` are those that are not quantized. TOSA has fp8 besides."""
    unnamed = when(_is_unnamed_average, "the format leaves only `same` padding out of an average")
    yield tf(partial(_tf, tf_op), types).named(tf_op).unless(unnamed, _DILATED)
    yield (
        tflite(partial(_tflite, tflite_op), _TFLITE_VERSIONS)
        .named(tflite_op)
        .unless(unnamed, _DILATED)
    )
    yield onnx_pool(onnx_op, (*types, *QUANTIZED))
    signed = [dtype for dtype in types if dtype is not U8] + [*FP8]
    plain = tosa(lambda write, image: _tosa(tosa_op, write, write.case.outputs[0], image), signed)
    for form in (plain, quantized_tosa(partial(_tosa, tosa_op))):
        yield form.named(tosa_op).unless(_DILATED, layout.tosa_window_obstacle)
