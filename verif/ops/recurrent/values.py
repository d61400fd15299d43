"""Inputs that keep the gates on their slopes, and the errors from growing."""

import math

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.rule import IllegalCall
from verif.core.tensor import TensorSpec
from verif.ops.recurrent.accuracy import check_values
from verif.ops.recurrent.attributes import Lengths, Recurrent, lengths_of
from verif.ops.recurrent.reference import Layer

SATURATED = "saturated"
"""Some biases put their gates past where float32's exponential overflows."""
LARGE_CELL = "large_cell"
"""The initial cell state is far outside the range of tanh."""
EMPTY_SEQUENCE = "empty_sequence"
_SHORT = 6
_FEW_TERMS = 64
_SCALES = (1.0, 2.0**-1, 2.0**-2, 2.0**-4, 2.0**-8)


def fill(layer: Layer, case: Case[Recurrent], stream: Stream) -> Arrays:
    """Unbounded activations can make the state explode. The values shrink until it does not."""
    specs = layer.signature.inputs_of(case, case.operands)
    if case.expects_refusal:
        return [spec.dtype.from_real(np.ones(spec.shape)) for spec in specs.values()]
    n = lengths_of(case)
    is_small = n.steps <= _SHORT and n.input_size + n.hidden_size <= _FEW_TERMS
    is_tame = is_small and not case.attributes.activations
    for scale in _SCALES:
        operands = [_drawn(case, role, spec, stream, scale) for role, spec in specs.items()]
        if is_tame or _is_legal(layer, case, operands):
            break
    return operands


def _is_legal(layer: Layer, case: Case[Recurrent], operands: Arrays) -> bool:
    try:
        check_values(layer, case, operands)
    except IllegalCall:
        return False
    return True


def _drawn(case: Case, role: str, spec: TensorSpec, stream: Stream, scale: float) -> Array:
    n = lengths_of(case)
    if role == "sequence_lens":
        return _sequence_lens(n, stream, case.data).astype(spec.dtype.storage)
    reach = {
        "x": 2.0,
        "w": 1.5 / math.sqrt(n.input_size),
        # The sizes in a row add up to 1.5, or to 0.75: an error can grow by that much in a step.
        "r": (3.0 if n.steps <= _SHORT else 1.5) / n.hidden_size,
        "b": 0.5,
        "initial_c": 6.0 if case.data == LARGE_CELL else 1.0,
    }.get(role, 1.0)
    real = stream.uniform(spec.size, -reach, reach).reshape(spec.shape) * scale
    if role == "b" and case.data == SATURATED:
        of_w = real[:, : spec.shape[1] // 2]
        of_w[:, 0::4] += 100
        of_w[:, 2::4] -= 100
    return spec.dtype.from_real(real)


def _sequence_lens(n: Lengths, stream: Stream, pattern: str) -> Array:
    """In no order. The first is short, the second whole, and the third has a single step."""
    lengths = stream.integers(n.batch, 1, n.steps)
    first = 0 if pattern == EMPTY_SEQUENCE else max(n.steps - 1, 1)
    lengths[:3] = [first, n.steps, 1][: n.batch]
    return lengths
