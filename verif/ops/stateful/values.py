"""The values of a layer's operands, and the scales that suit them."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.quantization import quantized, scale_of, spanning
from verif.ops.kit.arithmetic.steps import store
from verif.ops.kit.operands import or_else
from verif.ops.kit.types import F32, QI8, QI16
from verif.ops.stateful.layer import SCALE_ERROR, Layer, is_hybrid

WIDE, PAUSES, COUNTING = "wide", "pauses", "counting"
LARGEST_BIAS = 2**24
"""In steps, of those that are drawn."""
LARGEST_TIME_WEIGHT = 512
"""The converter gives SVDF's 16-bit time weights ten bits, so that their sums fit in 32."""
_LARGEST_FLOAT = 2.0**24
_LARGEST_RESULT = 2.0**48


def input_reach(call: Call) -> float:
    return 24.0 if call.data == WIDE else 2.0


def reach(name: str, spec: TensorSpec) -> float:
    """The largest size of a constant's values. Small recurrent weights keep the bound narrow."""
    terms = spec.shape[-1] if len(spec.shape) == 2 else 1
    if name.startswith("recurrent"):
        usual = min(2.5 / terms, 1.0)
    else:
        usual = 0.25 if name == "projection_bias" else min(math.sqrt(3 / terms), 1.0)
    return usual * (1 - sum(name.encode()) % 16 / 50)  # No two gates share a scale.


def _largest_step(name: str, spec: TensorSpec) -> int:
    is_short = name == "time_weights" and spec.dtype is QI16
    return LARGEST_TIME_WEIGHT if is_short else int(spec.dtype.highest)


def fill(layer: Layer, case: Case, stream: Stream) -> Arrays:
    first = case.invocation()
    constants = zip(layer.names(first), first.operands[1:], strict=True)
    x, *later = (_input(case, turn, stream) for turn in range(case.invocations))
    return [x, *(_constant(case, name, spec, stream) for name, spec in constants), *later]


def _input(case: Case, turn: int, stream: Stream) -> Array:
    spec = case.operands[0]
    if case.data == COUNTING:
        return store(spec, np.full(spec.shape, turn + 1.0))
    if case.data == PAUSES and turn % 2:
        return store(spec, np.zeros(spec.shape))
    return _drawn(spec, input_reach(case), int(min(spec.dtype.highest, 2**15)), stream)


def _constant(case: Case, name: str, spec: TensorSpec, stream: Stream) -> Array:
    if case.data == COUNTING:
        steps = np.arange(spec.size).reshape(spec.shape) % 100 + 1
        return (steps * (not name.startswith("bias"))).astype(spec.dtype.storage)
    if spec.quantization and not spec.dtype.is_quantized:
        largest = int(min(reach(name, spec) / float(scale_of(spec)), LARGEST_BIAS))
    else:
        largest = _largest_step(name, spec)
    return _drawn(spec, reach(name, spec), largest, stream)


def _drawn(spec: TensorSpec, size: float, steps: int, stream: Stream) -> Array:
    if spec.dtype is F32:
        return F32.from_real(stream.uniform(spec.size, -size, size)).reshape(spec.shape)
    lowest = -steps if spec.constant else int(spec.dtype.lowest)
    return stream.integers(spec.size, lowest, steps).astype(spec.dtype.storage).reshape(spec.shape)


def with_usual_scales(call: Call, names: Iterable[str]) -> Call:
    """Of the input and the weights. The scales of biases follow from those."""
    x, *constants = call.operands
    x = or_else(x, spanning(x.dtype, x.shape, -0.8 * input_reach(call), input_reach(call)))
    require(x.dtype is not QI16 or not x.stored_zero, "16-bit values have no zero point")
    operands = [x]
    for name, spec in zip(names, constants, strict=True):
        if spec.dtype.is_quantized:
            spec = or_else(
                spec, quantized(spec.dtype, (), reach(name, spec) / _largest_step(name, spec))
            )
        if spec.quantization:
            is_plain = spec.quantization.axis is None and not spec.stored_zero
            require(is_plain, f"{name} must have one scale, and no zero point")
        operands.append(spec)
    return call.but(operands=tuple(operands))


def as_bias(name: str, spec: TensorSpec, scale: float) -> TensorSpec:
    """The kernels add a bias to a sum of this scale, whatever the model says."""
    require(F32.smallest_normal <= scale <= F32.highest, f"float32 must hold the scale of {name}")
    spec = or_else(spec, quantized(spec.dtype, (), scale))
    fits = abs(scale_of(spec) / scale - 1) <= SCALE_ERROR
    require(fits, f"the scale of {name} must be that of the sum that it joins, {scale:.9g}")
    return spec


def with_output(call: Call, low: float, high: float) -> Call:
    """With the quantization for this range, unless the call states its own."""
    (output,) = call.outputs
    is_held = 2.0**-100 < high - low < 2.0**100
    require(is_held, "the scales must not be so extreme that float32 cannot hold the output's")
    output = or_else(output, spanning(output.dtype, (), low, high))
    require(output.dtype is not QI16 or not output.stored_zero, "16-bit values have no zero point")
    return call.but(outputs=(replace(output, constant=False),))


def check_floats(layer: Layer, case: Case, operands: Arrays) -> None:
    """The bound holds where nothing overflows."""
    for spec, values in zip(case.operands, operands, strict=True):
        if spec.dtype is F32:
            is_moderate = (np.abs(values) <= _LARGEST_FLOAT).all()
            require(is_moderate, "floats must be finite, and at most 2^24 in size")
        elif spec.dtype is QI8 and is_hybrid(case):
            require(values.min() > QI8.lowest, "8-bit weights must lie from -127 to 127")
    if case.dtype is F32:
        with np.errstate(all="ignore"):
            sizes = layer.real_result(case, operands).size
        require((sizes <= _LARGEST_RESULT).all(), "the results must stay below 2^48 in size")
