"""Reading either of TFLite's LSTM nodes. Which inputs it has decides most of the attributes."""

from collections.abc import Sequence
from typing import Any

from verif.core.call import Call
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.kit.nodes.reading import Reading
from verif.ops.kit.types import QI8
from verif.ops.stateful import family, lstm_operands
from verif.ops.stateful.lstm_operands import GATES, SLOTS

_POSITIONS = {name: position for position, name in enumerate(SLOTS, 1)}


def read_lstm(rank: int, node: Reading) -> Call:
    present = [name for name in SLOTS if node.has(_POSITIONS[name]) and not name.endswith("_state")]
    output_state, cell_state = (node.state(_POSITIONS[f"{x}_state"]) for x in ("output", "cell"))
    stated: dict[str, Any] = {
        "cifg": "input_to_input" not in present,
        "peepholes": "peephole_output" in present,
        "layer_norm": "norm_output" in present,
        "projection": "projection" in present,
        "projection_bias": "projection_bias" in present,
        "cell_clip": node.attribute("cellClip"),
        "projection_clip": node.attribute("projClip"),
        "diagonal_recurrent": node.flag("diagonalRecurrentTensors"),
    }
    intermediates = node.attribute("intermediates", ())
    if cell_state.quantization:
        stated["cell_scale"] = cell_state.quantization.scale[0]
        stated |= _inner_scales(intermediates, stated, output_state)
    stated = {name: value for name, value in stated.items() if value or name == "hidden_zero_point"}
    positions = (_POSITIONS[name] for name in present)
    call = node.call(node.kind, 0, *positions, **stated, **family.read_options(node))
    require(lstm_operands.names(call) == present, "its optional inputs must come in whole sets")

    (output,) = lstm_operands.infer(rank, call)
    whole = call.but(outputs=(call.outputs[0].reshaped(output.shape),))
    family.require_state(output_state, lstm_operands.output_state(whole))
    family.require_state(cell_state, lstm_operands.cell_state(whole))
    return call


def _inner_scales(
    intermediates: Sequence[Value], stated: dict[str, Any], output_state: TensorSpec
) -> dict[str, Any]:
    """TFLM's qi16 kernel has no intermediates, and LiteRT's 8-bit one with 12 is not ours."""
    if output_state.dtype is not QI8:
        return {}
    require(len(intermediates) == len(GATES) + 1, "a qi8 LSTM must have five intermediates")
    *gates, hidden = (value.spec.quantization for value in intermediates)
    scales: dict[str, Any] = {}
    if stated["layer_norm"]:  # With CIFG, the input gate's may have no scale.
        scales["gate_scales"] = tuple(x.scale[0] if x else lstm_operands.GATE_SCALE for x in gates)
    if stated["projection"] and hidden:
        scales |= {"hidden_scale": hidden.scale[0], "hidden_zero_point": hidden.zero_point[0]}
    else:
        require(
            hidden == output_state.quantization, "its last intermediate must be like its output"
        )
    return scales
