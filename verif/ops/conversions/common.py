"""What the conversions share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.dtypes import Array, DType
from verif.core.fault import Fault, Implementation
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.arithmetic.quantization import scale_of
from verif.ops.kit.faults import before
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import PAST_COUNTERS, with_rank
from verif.ops.kit.types import F32, QI4, QI16, QU4

_SHAPES: tuple[Shape, ...] = ((), (3, 37), (2, 3, 1, 2, 5), (300, 2), (2, 300), PAST_COUNTERS)


def converted(call: Call, targets: Sequence[DType]) -> list[TensorSpec]:
    """The input's shape in the type that the call states, or else in the first of `targets`."""
    target = call.outputs[0].dtype if call.outputs else targets[0]
    require(target in targets, f"the output's type must be one of {', '.join(targets)}")
    return [replace(call.operands[0], dtype=target, quantization=None, constant=False)]


def target_of(call: Call) -> DType:
    return call.outputs[0].dtype


def converting(
    source: DType, target: DType, shape: Shape, attributes: Attributes, data: str
) -> Call:
    operand, output = TensorSpec(source, shape), TensorSpec(target, shape)
    return Call(source, (operand,), attributes, (output,), data=data)


def tested_rule(word: str, text: str, formats: tuple[str, ...], **more: Any) -> Rule:
    """`word` ends the ids of its refusal cases, and names the fault of running them."""
    return Rule(text, formats, word=word, fault=f"{word}_accepted", **more)


def require_scales(scales: ArrayLike) -> None:
    """So that no step in float32 overflows or is subnormal, as the bounds assume."""
    is_held = (np.asarray(scales) >= 2.0**-64) & (np.asarray(scales) <= 2.0**64)
    require(is_held.all(), "a scale must lie from 2^-64 to 2^64")


def require_no_nan(real: Array) -> None:
    require(not np.isnan(real).any(), "no value may be NaN, for which no result is defined")


def float_constant(write: Writer, values: Array, like: Value) -> Value:
    """In f32, with the rank of `like`."""
    return write.graph.constant(values.reshape(with_rank(values.shape, len(like.spec.shape))), F32)


def tflite_quantize(write: Writer, value: Value) -> Value:
    (output,) = write.case.outputs
    version = 3 if scale_of(output).ndim else 2 if output.dtype is QI16 else 1
    version = {QI4: 4, QU4: 5}.get(output.dtype, version)
    return write("QUANTIZE", value, result=output, version=version)


def shape_calls(call_for: Callable[[Shape], Call]) -> Iterator[Call]:
    """For the faults of `layout_faults`."""
    for shape in (*_SHAPES, (0, 3)):
        yield call_for(shape).tagged("shape")
    yield call_for((3, 5)).with_dynamic(0).variant("dynamic").tagged("shape")


def with_neighbours(values: Array) -> Array:
    """Stored floats, each followed by the one just nearer to zero and the one just further."""
    bits = values.view(f"u{values.itemsize}").astype(np.int64)
    is_zero = bits % 2 ** (8 * values.itemsize - 1) == 0
    around = np.stack([bits, np.where(is_zero, bits, bits - 1), bits + 1], -1)
    return np.asarray(around.astype(f"u{values.itemsize}").view(values.dtype).ravel())


def read_as_f16(correct: Implementation) -> Fault:
    run = before(correct, lambda dtype, x: dtype.from_real(dtype.to_real(x).astype(np.float16)))
    return Fault("f32_read_as_f16", "f32 inputs are narrowed to f16", run)
