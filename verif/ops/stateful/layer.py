"""A layer as a scan over the time steps of all its invocations, with a radius around each value.

Sequences here are [steps, batch, features]. See docs/operators/stateful.md for the bound.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from verif.core.answer import Expected
from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.arithmetic.activation import activated
from verif.ops.kit.arithmetic.quantization import real_range, scale_of
from verif.ops.kit.arithmetic.radius import Ball, Rounded
from verif.ops.kit.arithmetic.steps import accept, load, store
from verif.ops.kit.types import F32, QI8, QI16

Activation = Literal["none", "relu", "relu_n1_to_1", "relu6", "tanh"]
"""In the order of TFLite's ActivationFunctionType."""
IN_F32 = Rounded(F32)
SCALE_ERROR = 2.0**-21
"""Of a scale that is a product of others, each rounded to float32."""
_CEILINGS = {F32: 2.0**-10, QI16: 2.0**-7, QI8: 2.0**-4}
_CEILING_STEPS = 8
_NEGLIGIBLE = 2.0**-300
"""Far below any float32. A shut gate's result can be too small to sum exactly in float64."""
_HYBRID_ERROR = 1 / 253
"""Half of a 127th, and float32's roundings."""


class LayerAttributes(Attributes):
    asymmetric_quantize_inputs: bool = False
    """Whether an f32 call with 8-bit weights gives each row of its input a zero point."""


class Constant(NamedTuple):
    spec: TensorSpec
    stored: Array

    @property
    def real(self) -> Ball:
        return loaded(self.spec, self.stored)

    @property
    def columns(self) -> Ball:
        """As the right side of a product. A vector stands for a diagonal matrix."""
        return self.real.moved(np.transpose if self.stored.ndim == 2 else np.diag)


Weights = Mapping[str, Constant]


def loaded(spec: TensorSpec, stored: Array) -> Ball:
    real = load(spec, stored)
    return Ball(real, SCALE_ERROR * np.abs(real)) if spec.quantization else IN_F32.loaded(real)


def saturated_real(spec: TensorSpec, real: Array) -> Array:
    return np.clip(real, *real_range(spec)) if spec.quantization else real


@dataclass(frozen=True)
class Memory:
    """How variable tensors behave. A fault replaces a part."""

    initial: Callable[[TensorSpec], float] = lambda spec: 0.0
    limit: Callable[[TensorSpec, Array], Array] = saturated_real

    def fresh(self, spec: TensorSpec, shape: Shape) -> Ball:
        return Ball.exactly(np.full(shape, self.initial(spec)))

    def held(self, spec: TensorSpec, x: Ball) -> Ball:
        """A quantized state saturates. It may be rounded, or be kept more finely."""
        rounding = scale_of(spec) / 2 if spec.quantization else 0.0
        return x.widened(rounding).through(lambda real: self.limit(spec, real))


Scan = Callable[[Case, Weights, Ball, Memory], Ball]
"""From the input's sequence to the output's, before that is stored."""


@dataclass(frozen=True)
class Layer:
    names: Callable[[Call], list[str]]
    """Of the constants, which follow the input."""
    scan: Scan
    memory: Memory = Memory()

    def weights(self, case: Case, operands: Arrays) -> dict[str, Constant]:
        first = case.invocation()
        constants = map(Constant, first.operands[1:], operands[1:])
        return dict(zip(self.names(first), constants, strict=True))

    def real_result(self, case: Case, operands: Arrays) -> Ball:
        x = loaded(case.operands[0], input_sequence(case, operands))
        return self.scan(case, self.weights(case, operands), x, self.memory)

    def reference(self, case: Case, operands: Arrays) -> list[Expected]:
        result = self.real_result(case, operands)
        values, radii = as_outputs(case, result.value), as_outputs(case, result.radius)
        return list(map(accept, case.outputs, values, radii))

    def run(self, case: Case, operands: Arrays) -> list[Array]:
        return as_outputs(case, store(case.outputs[0], self.real_result(case, operands).value))


def is_time_major(call: Call) -> bool:
    return getattr(call.attributes, "time_major", False)


def batch_of(call: Call) -> int:
    return call.operands[0].shape[1 if is_time_major(call) else 0]


def input_sequence(case: Case, operands: Arrays) -> Array:
    def time_first(x: Array) -> Array:
        return x[None] if x.ndim == 2 else x if is_time_major(case) else x.swapaxes(0, 1)

    return np.concatenate([time_first(x) for x in case.feeds(operands)])


def as_outputs(case: Case, sequence: Array) -> list[Array]:
    parts = np.split(sequence, case.invocations)
    laid_out = (part if is_time_major(case) else part.swapaxes(0, 1) for part in parts)
    return [np.ascontiguousarray(part).reshape(case.outputs[0].shape) for part in laid_out]


def is_hybrid(call: Call) -> bool:
    """Whether float activations meet 8-bit weights."""
    return call.dtype is F32 and call.operands[1].dtype.is_quantized


def rows_for(case: Case, x: Ball, weights: Constant) -> Ball:
    """Activations, as a kernel reads them to multiply by these weights."""
    x = x.moved(lambda real: np.where(np.abs(real) < _NEGLIGIBLE, 0.0, real))
    if case.dtype is F32 and weights.spec.quantization:  # It rounds each row to 8 bits.
        return x.widened(_HYBRID_ERROR * x.size.max(axis=-1, keepdims=True))
    return x


def product(case: Case, x: Ball, weights: Constant) -> tuple[Ball, Ball]:
    """A pair for `sum_of_products`."""
    return rows_for(case, x, weights), weights.columns


def activation(case: Case, x: Ball) -> Ball:
    if case.attributes.activation == "tanh":
        return IN_F32.tanh(x)
    return x.through(partial(activated, case))


def ceiling(case: Case, inputs: Ball) -> Callable[[Ball], Ball]:
    """For a state that is fed back, whose worst case would grow until any result passed."""
    is_float = case.dtype is F32
    fraction = 2.0**-4 if is_hybrid(case) else _CEILINGS[case.dtype]
    unit = max(1.0, float(np.abs(inputs.value).max())) if is_float else 1.0
    least = 0.0 if is_float else _CEILING_STEPS * float(scale_of(case.outputs[0]))

    def capped(state: Ball) -> Ball:
        largest = np.maximum(np.abs(state.value).max(axis=-1, keepdims=True), unit)
        return Ball(state.value, np.fmin(state.radius, np.maximum(fraction * largest, least)))

    return capped
