"""The models."""

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.formats import FORMATS
from verif.core.graph import Value
from verif.core.tensor import Quantization, TensorSpec
from verif.ops.conversions.common import float_constant
from verif.ops.conversions.fakequant.reference import FakeQuant, grid_of
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.requantizing import dequantize_linear, quantize_linear
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import F32, QI16, QU8


def meant_for(call: Call[FakeQuant]) -> tuple[str, ...]:
    return {None: FORMATS, "up": ("tf", "tflite", "tosa"), "even": ("onnx",)}[call.attributes.ties]


def _tf(write: Writer[FakeQuant], value: Value) -> Value:
    own, stated = write.attributes, write.attributes.stated
    ends = {name: stated.get(name) for name in ("min", "max")}
    levels = {name: stated.get(name) for name in ("num_bits", "narrow_range")}
    if not own.fed and not own.is_per_channel:
        return write("FakeQuantWithMinMaxArgs", value, T=None, **ends, **levels)
    inputs = write.run_time.values() or [
        write.graph.constant(end, F32) for end in (own.min, own.max)
    ]
    op = "FakeQuantWithMinMaxVars" + "PerChannel" * own.is_per_channel
    return write(op, value, *inputs, T=None, **levels)


def _tflite(write: Writer[FakeQuant], value: Value) -> Value:
    low, high, bits = write.attributes.min, write.attributes.max, write.attributes.num_bits
    return write("FAKE_QUANT", value, options="FakeQuantOptions", min=low, max=high, numBits=bits)


def _tflite_obstacle(case: Case) -> str | None:
    if case.attributes.is_per_channel:
        return "FAKE_QUANT has one range"
    if case.attributes.narrow_range:
        return "LiteRT has no kernel for `narrow_range`"
    if not case.attributes.min <= 0 <= case.attributes.max:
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
    grid = grid_of(write.case)
    dtype = QU8 if write.attributes.num_bits <= 8 else QI16
    quantization = Quantization(
        tuple(np.ravel(grid.scale).tolist()),
        tuple(np.ravel(dtype.lowest - grid.first).astype(int).tolist()),
        len(value.spec.shape) - 1 if write.attributes.is_per_channel else None,
    )
    stored = TensorSpec(dtype, value.spec.shape, quantization)
    return dequantize_linear(write, quantize_linear(write, _clamped(write, value), stored))


def _tosa(write: Writer, value: Value) -> Value:
    scale = grid_of(write.case).scale
    steps = write.product(_clamped(write, value), float_constant(write, 1 / scale, value))
    whole = write("FLOOR", write("ADD", steps, write.number(0.5, steps)))
    return write.product(whole, float_constant(write, scale, value))


def _needs_constants(case: Case) -> str | None:
    return "the format takes the range only as a constant" if case.parameters else None


FORMS = (
    tf(_tf, [F32]).named(*(f"FakeQuantWithMinMax{x}" for x in ("Args", "Vars", "VarsPerChannel"))),
    tflite(_tflite, {F32: 1}).named("FAKE_QUANT").unless(_needs_constants).unless(_tflite_obstacle),
    onnx(_onnx, [F32]).unless(_needs_constants),
    tosa(_tosa, [F32]).unless(_needs_constants),
)
