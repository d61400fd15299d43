"""An LSTM's attributes, which of its 24 operands they select, and their shapes and scales."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from verif.core.attributes import Float32
from verif.core.call import Call
from verif.core.dtypes import DType
from verif.core.rule import Rule, require
from verif.core.tensor import Quantization, Shape, TensorSpec
from verif.ops.kit.operands import require_within_limits
from verif.ops.kit.types import F32, I32, I64, QI8, QI16
from verif.ops.stateful import family
from verif.ops.stateful.layer import Activation, LayerAttributes, batch_of, is_hybrid

GATES = ("input", "forget", "cell", "output")
SLOTS = (
    *(f"input_to_{gate}" for gate in GATES),
    *(f"recurrent_to_{gate}" for gate in GATES),
    *(f"peephole_{gate}" for gate in GATES if gate != "cell"),
    *(f"bias_{gate}" for gate in GATES),
    "projection",
    "projection_bias",
    "output_state",
    "cell_state",
    *(f"norm_{gate}" for gate in GATES),
)
"""The node's inputs after the first."""
GATE_SCALE = 2.0**-12
"""Of an activation's argument, which is in Q3.12."""
CLIPS_NOT_NEGATIVE = Rule(
    "a clip must not be negative", ("tflite",), fault="clip_unchecked", types=[F32]
)


class Lstm(LayerAttributes):
    activation: Activation = "tanh"
    """Of the cell gate, and of the cell state on its way out."""
    cifg: bool = False
    """Whether the input gate is 1 less the forget gate, and has no operands."""
    peepholes: bool = False
    layer_norm: bool = False
    projection: bool = False
    projection_bias: bool = False
    cell_clip: Float32 = 0.0
    """The largest size of the cell state. 0 is no limit."""
    projection_clip: Float32 = 0.0
    """The same for a projection's result."""
    cell_scale: Float32 | None = None
    """Of a quantized call's 16-bit cell state: a power of two from 2^-15 to 2^-9."""
    gate_scales: tuple[Float32, ...] | None = None
    """With `layer_norm`, of the input, forget, cell and output gate's sum before it."""
    hidden_scale: Float32 | None = None
    """With `projection`, of its 8-bit input."""
    hidden_zero_point: int | None = None


class SequenceLstm(Lstm):
    time_major: bool = False
    """Whether the input and output are [time, batch, features], and not [batch, time, features]."""
    diagonal_recurrent: bool = False
    """Whether the recurrent weights are f32 vectors, which stand for diagonal matrices."""


def is_diagonal(call: Call) -> bool:
    return getattr(call.attributes, "diagonal_recurrent", False)


def gates_of(call: Call[Lstm]) -> tuple[str, ...]:
    return GATES[call.attributes.cifg :]


def names(call: Call[Lstm]) -> list[str]:
    attributes = call.attributes
    absent = {
        "peephole": not attributes.peepholes,
        "norm": not attributes.layer_norm,
        "projection": not attributes.projection,
    }

    def is_present(name: str) -> bool:
        if name.endswith("_state") or (attributes.cifg and name.endswith("_input")):
            return False
        if name == "projection_bias":
            return attributes.projection_bias
        return not absent.get(name.partition("_")[0])

    return list(filter(is_present, SLOTS))


def specs_of(call: Call[Lstm]) -> dict[str, TensorSpec]:
    return dict(zip(names(call), call.operands[1:], strict=False))


class Size(NamedTuple):
    features: int
    cells: int
    outputs: int


def forms_of(call: Call[Lstm], size: Size, matrices: DType) -> Iterator[tuple[str, Shape, DType]]:
    """Each constant's name, shape and type, where the matrices have that type."""
    is_float = call.dtype is F32
    bias = {F32: F32, QI8: I32, QI16: I64}[call.dtype]
    recurrent = (size.cells, size.outputs), matrices
    forms: dict[str, tuple[Shape, DType]] = {
        "input": ((size.cells, size.features), matrices),
        "recurrent": ((size.cells,), F32) if is_diagonal(call) else recurrent,
        "peephole": ((size.cells,), matrices if is_float else QI16),
        "bias": ((size.cells,), bias),
        "norm": ((size.cells,), F32 if is_float else QI16),
        "projection": ((size.outputs, size.cells), matrices),
        "projection_bias": ((size.outputs,), bias),
    }
    for name in names(call):
        yield name, *forms[name if name in forms else name.partition("_")[0]]


def infer(rank: int, call: Call[Lstm]) -> list[TensorSpec]:
    attributes = call.attributes
    require(attributes.projection or not attributes.projection_bias, "a bias needs its projection")
    specs = family.constants_of(call, names(call), rank)
    cells = specs["bias_output"].size
    outputs = specs["projection"].size // cells if attributes.projection else cells
    size = Size(call.operands[0].shape[-1], cells, outputs)
    matrices = QI8 if call.dtype.is_quantized or is_hybrid(call) else F32
    require(call.dtype is F32 or not is_diagonal(call), "only f32 has diagonal weights")
    for name, shape, dtype in forms_of(call, size, matrices):
        family.require_form(name, specs[name], shape, dtype)
    CLIPS_NOT_NEGATIVE.require(min(attributes.cell_clip, attributes.projection_clip) >= 0)
    require(
        outputs == cells or not is_diagonal(call), "diagonal weights need an output for each cell"
    )
    require_within_limits([TensorSpec(F32, (*call.operands[0].shape[:-1], cells))])
    _require_scales(call)
    return family.output_of(call, outputs)


def _require_scales(call: Call[Lstm]) -> None:
    attributes, is_quantized = call.attributes, call.dtype.is_quantized
    needs = {
        "cell_scale": (is_quantized, "a quantized call"),
        "gate_scales": (is_quantized and attributes.layer_norm, "a quantized layer_norm"),
        "hidden_scale": (is_quantized and attributes.projection, "a quantized projection"),
        "hidden_zero_point": (is_quantized and attributes.projection, "a quantized projection"),
    }
    for name, (is_used, user) in needs.items():
        require(is_used or name not in attributes.stated, f"only {user} has {name}")
    require(not is_quantized or attributes.activation == "tanh", "a quantized LSTM has only tanh")
    require(call.dtype is not QI16 or is_plain(call), "qi16 has only the plain cell")
    is_power = attributes.cell_scale in (None, *(math.ldexp(1, -n) for n in range(9, 16)))
    require(is_power, "cell_scale must be a power of two from 2^-15 to 2^-9")
    gates = attributes.gate_scales
    require(gates is None or len(gates) == len(GATES), "gate_scales must have four entries")
    scales = (*(gates or ()), 1.0 if attributes.hidden_scale is None else attributes.hidden_scale)
    require(min(scales) >= F32.smallest_normal, "a scale must be positive")
    is_held = (attributes.hidden_zero_point or 0) in range(-128, 128)
    require(is_held, "hidden_zero_point must lie from -128 to 127")


def is_plain(call: Call[Lstm]) -> bool:
    """Whether it has four gates, and nothing else."""
    own = call.attributes
    return not (own.cifg or own.peepholes or own.layer_norm or own.projection)


def output_state(call: Call[Lstm]) -> TensorSpec:
    output = call.outputs[0]
    return TensorSpec(call.dtype, (batch_of(call), output.shape[-1]), output.quantization)


def cell_state(call: Call[Lstm]) -> TensorSpec:
    shape = (batch_of(call), call.operands[1].shape[0])
    if (scale := call.attributes.cell_scale) is None:
        return TensorSpec(F32, shape)
    return TensorSpec(QI16, shape, Quantization((scale,), (0,)))


def gate_sum(call: Call[Lstm], gate: str) -> TensorSpec:
    """The intermediate tensor that holds a gate's sum."""
    if call.dtype is F32:
        return TensorSpec(F32, (0,))
    scales = call.attributes.gate_scales
    scale = scales[GATES.index(gate)] if scales else GATE_SCALE
    return TensorSpec(QI16, (0,), Quantization((scale,), (0,)))


def hidden(call: Call[Lstm]) -> TensorSpec:
    """The intermediate tensor before any projection."""
    if (scale := call.attributes.hidden_scale) is None:
        return output_state(call).reshaped((0,))
    return TensorSpec(QI8, (0,), Quantization((scale,), (call.attributes.hidden_zero_point or 0,)))
