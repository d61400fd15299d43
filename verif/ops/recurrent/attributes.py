"""What a call of a recurrent layer states, the shapes that follow from it, and its rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from verif.core.attributes import Attributes, Float32
from verif.core.call import Call
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.operands import unknown_lengths
from verif.ops.kit.refusable import refusable
from verif.ops.kit.types import I32
from verif.ops.recurrent.activations import ALPHAS, BETAS, Activation, Dealing, Name, consumed

T = TypeVar("T")
REQUIRED_INPUTS = ("x", "w", "r")
_MOST_STEPS = 4096
_MOST_PRODUCTS = 2**32


THREE_AXES = refusable("x, w and r must have three axes", "rank_unchecked")
WEIGHTS_FIT = refusable(
    "w and r must suit x, the direction and the hidden size", "weights_unchecked"
)
OTHERS_FIT = refusable("each optional input must have the shape of its role", "shapes_unchecked")
LENGTHS_FIT = refusable("sequence_lens must be from 0 to the number of steps", "lengths_unchecked")
ACTIVATION_COUNT = refusable("activations must list each direction's functions", "count_unchecked")
RULES = (THREE_AXES, WEIGHTS_FIT, OTHERS_FIT, LENGTHS_FIT, ACTIVATION_COUNT)


class Recurrent(Attributes):
    hidden_size: int | None = None
    """The last length of r. ONNX Runtime refuses a model that leaves it out."""
    direction: Literal["forward", "reverse", "bidirectional"] = "forward"
    layout: Literal[0, 1] = 0
    """With 1, the batch is the first axis of x, the initial states and the outputs."""
    activations: tuple[Name, ...] | None = None
    """The forward direction's functions, then the reverse one's."""
    activation_alpha: tuple[Float32, ...] | None = None
    """Each activation that has an alpha takes the next one."""
    activation_beta: tuple[Float32, ...] | None = None
    """Each activation that has a beta takes the next one."""
    clip: Float32 | None = None
    """The argument of every activation is held between -clip and clip."""
    optional_inputs: (
        tuple[Literal["b", "sequence_lens", "initial_h", "initial_c", "p"], ...] | None
    ) = None
    """The inputs after x, w and r, in ONNX's order. Unless stated, none is skipped."""
    outputs: tuple[Literal["y", "y_h", "y_c"], ...] | None = None
    """Those that the model asks for, in ONNX's order; all unless stated."""


@dataclass(frozen=True, kw_only=True)
class Lengths:
    steps: int
    batch: int
    input_size: int
    hidden_size: int
    directions: int = 1


@dataclass(frozen=True, kw_only=True)
class Signature:
    """What tells the three operators' nodes apart."""

    op_type: str
    attributes: type[Recurrent]
    gates: str
    """A letter for each, in the order of their weights."""
    activations: tuple[str, ...]
    """One direction's, unless a call states others."""
    optional_inputs: tuple[str, ...] = ("b", "sequence_lens", "initial_h")
    outputs: tuple[str, ...] = ("y", "y_h")

    def inputs_of(self, call: Call[Recurrent], operands: Sequence[T]) -> dict[str, T]:
        """Specs, arrays or a graph's values, by their roles."""
        stated = call.attributes.optional_inputs
        optional = self.optional_inputs if stated is None else stated
        return dict(zip((*REQUIRED_INPUTS, *optional), operands, strict=False))

    def outputs_of(self, call: Call[Recurrent]) -> tuple[str, ...]:
        return self.outputs if call.attributes.outputs is None else call.attributes.outputs

    def activations_of(self, call: Call[Recurrent], deal: Dealing = consumed) -> list[Activation]:
        stated = call.attributes
        names = stated.activations or self.activations * direction_count(stated)
        alphas = deal(names, stated.activation_alpha or (), ALPHAS)
        betas = deal(names, stated.activation_beta or (), BETAS)
        return list(map(Activation, names, alphas, betas))

    def shapes(self, n: Lengths, layout: int) -> dict[str, Shape]:
        """Of every input and output, by its role."""
        rows = len(self.gates) * n.hidden_size
        if layout:
            x, y = (n.batch, n.steps), (n.batch, n.steps, n.directions)
            state = (n.batch, n.directions, n.hidden_size)
        else:
            x, y = (n.steps, n.batch), (n.steps, n.directions, n.batch)
            state = (n.directions, n.batch, n.hidden_size)
        return {
            "x": (*x, n.input_size),
            "w": (n.directions, rows, n.input_size),
            "r": (n.directions, rows, n.hidden_size),
            "b": (n.directions, 2 * rows),
            "sequence_lens": (n.batch,),
            "p": (n.directions, 3 * n.hidden_size),
            "y": (*y, n.hidden_size),
            **dict.fromkeys(("initial_h", "initial_c", "y_h", "y_c"), state),
        }

    def infer(self, call: Call[Recurrent]) -> list[TensorSpec]:
        self._check_roles(call)
        given = self.inputs_of(call, call.operands)
        THREE_AXES.require(all(len(given[role].shape) == 3 for role in REQUIRED_INPUTS))
        n = lengths_of(call)
        shapes = self.shapes(n, call.attributes.layout)
        WEIGHTS_FIT.require(call.attributes.hidden_size in (None, n.hidden_size))
        for role, spec in given.items():
            rule = WEIGHTS_FIT if role in REQUIRED_INPUTS else OTHERS_FIT
            rule.require(spec.shape == shapes[role])
            dtype = I32 if role == "sequence_lens" else call.dtype
            require(spec.dtype is dtype, f"the type of {role} must be {dtype}")
            require(spec.size, "no input may be empty")
        require(n.steps <= _MOST_STEPS, f"a sequence may have at most {_MOST_STEPS} steps")
        products = n.steps * n.batch * (given["w"].size + given["r"].size)
        require(products <= _MOST_PRODUCTS, f"a call may have at most {_MOST_PRODUCTS:,} products")
        self._check_functions(call)
        outputs = [call.output(shapes[role]) for role in self.outputs_of(call)]
        return list(unknown_lengths(outputs)) if any(s.dynamic for s in call.operands) else outputs

    def _check_roles(self, call: Call[Recurrent]) -> None:
        for name in ("optional_inputs", "outputs"):
            stated, known = getattr(call.attributes, name) or (), getattr(self, name)
            is_in_order = stated == tuple(role for role in known if role in stated)
            require(is_in_order, f"{name} must be some of {', '.join(known)}, in that order")
        require(self.outputs_of(call), "a model must ask for an output")
        if (optional := call.attributes.optional_inputs) is not None:
            count = len(REQUIRED_INPUTS) + len(optional)
            require(len(call.operands) == count, "optional_inputs must name each input after r")

    def _check_functions(self, call: Call[Recurrent]) -> None:
        stated = call.attributes
        counts = {len(self.activations) * direction_count(stated)}
        if self.op_type == "RNN":  # Its default names two, whatever the direction.
            counts.add(2)
        ACTIVATION_COUNT.require(stated.activations is None or len(stated.activations) in counts)
        self.activations_of(call)
        require((stated.clip or 0) >= 0, "clip must not be negative")
        parameters = (*(stated.activation_alpha or ()), *(stated.activation_beta or ()))
        fit = all(abs(each) <= call.dtype.highest for each in parameters)
        require(fit, f"each alpha and beta must be in the range of {call.dtype}")


def direction_count(stated: Recurrent) -> int:
    return 2 if stated.direction == "bidirectional" else 1


def lengths_of(call: Call[Recurrent]) -> Lengths:
    (first, second, input_size), r = call.operands[0].shape, call.operands[2]
    steps, batch = (second, first) if call.attributes.layout else (first, second)
    return Lengths(
        steps=steps,
        batch=batch,
        input_size=input_size,
        hidden_size=r.shape[-1],
        directions=direction_count(call.attributes),
    )
