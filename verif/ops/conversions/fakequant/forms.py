"""The models."""

import numpy as np

from verif.core.case import Case
from verif.core.graph import Value
from verif.core.tensor import Quantization, TensorSpec
from verif.ops.conversions.fakequant.reference import DEFAULTS, grid_of, setting
from verif.ops.conversions.linear_forms import float_constant
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.requantizing import dequantize_linear, quantize_linear
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import F32, QI16, QU8


def is_per_channel(case: Case) -> bool:
    return isinstance(setting(case, "min"), tuple)


def _tf(write: Writer, value: Value, *fed: Value) -> Value:
    case = write.case
    stated = {name: case.attributes.get(name) for name in DEFAULTS}
    if not fed and not is_per_channel(case):
        return write("FakeQuantWithMinMaxArgs", value, T=None, **stated)
    constants = [write.graph.constant(setting(case, name), F32) for name in ("min", "max")]
    del stated["min"], stated["max"]
    op = "FakeQuantWithMinMaxVars" + "PerChannel" * is_per_channel(case)
    return write(op, value, *(fed or constants), T=None, **stated)


def _tflite(write: Writer, value: Value) -> Value:
    low, high, bits = (setting(write.case, name) for name in ("min", "max", "num_bits"))
    return write("FAKE_QUANT", value, options="FakeQuantOptions", min=low, max=high, numBits=bits)


def _tflite_obstacle(case: Case) -> str | None:
    if is_per_channel(case):
        return "FAKE_QUANT has one range"
    if setting(case, "narrow_range"):
        return "LiteRT has no kernel for `narrow_range`"
    if not setting(case, "min") <= 0 <= setting(case, "max"):
        return "LiteRT requires the range to hold zero"
    return None


def _clamped(write: Writer, value: Value) -> Value:
    scale, first, last = grid_of(write.case)
    low, high = (float_constant(write, np.asarray(end * scale), value) for end in (first, last))
    if write.format == "onnx":
        return write("Max", write("Min", value, high), low)
    below = write("MINIMUM", value, high, nan_mode="PROPAGATE")
    return write("MAXIMUM", below, low, nan_mode="PROPAGATE")


def _onnx(write: Writer, value: Value) -> Value:
    case, grid = write.case, grid_of(write.case)
    dtype = QU8 if setting(case, "num_bits") <= 8 else QI16
    quantization = Quantization(
        tuple(np.ravel(grid.scale).tolist()),
        tuple(np.ravel(dtype.lowest - grid.first).astype(int).tolist()),
        len(value.spec.shape) - 1 if is_per_channel(case) else None,
    )
    stored = TensorSpec(dtype, value.spec.shape, quantization)
    return dequantize_linear(write, quantize_linear(write, _clamped(write, value), stored))


def _tosa(write: Writer, value: Value) -> Value:
    scale = grid_of(write.case).scale
    steps = write.product(_clamped(write, value), float_constant(write, 1 / scale, value))
    whole = write("FLOOR", write("ADD", steps, write.number(0.5, steps)))
    return write.product(whole, float_constant(write, scale, value))


def _fed_obstacle(case: Case) -> str | None:
    return "the format takes the range only as a constant" if len(case.inputs) > 1 else None


FORMS = (
    tf(_tf, (F32,)),
    tflite(_tflite, {F32: 1}).unless(_fed_obstacle).unless(_tflite_obstacle),
    onnx(_onnx, (F32,)).unless(_fed_obstacle),
    tosa(_tosa, (F32,)).unless(_fed_obstacle),
)
