"""The tables that the three operators share."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, get_args

import numpy as np

from verif.core.call import Call
from verif.core.data import Stream
from verif.core.rule import Rule
from verif.core.tensor import TensorSpec
from verif.ops.kit.calls import attribute_word, call_of, data_word, dynamic_word, numbers_word
from verif.ops.kit.operands import unknown_lengths
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32, FLOATS, I32
from verif.ops.recurrent import attributes as rules
from verif.ops.recurrent.activations import ALPHAS, BETAS, Name
from verif.ops.recurrent.attributes import REQUIRED_INPUTS, Lengths, Recurrent, Signature
from verif.ops.recurrent.values import EMPTY_SEQUENCE, SATURATED

USUAL = Lengths(steps=4, batch=3, input_size=6, hidden_size=5)
DIRECTIONS = ("forward", "reverse", "bidirectional")
EVERY_INPUT = "b sequence_lens initial_h initial_c p"
_EXPORTED = "b initial_h initial_c"
"""What exporters write. Many devices lack the others, so most cases do without them."""
_WEIGHTS = ("w", "r", "b", "p")
_SHORT_NAMES = {
    "sequence_lens": "lens",
    "initial_h": "h",
    "initial_c": "c",
    "activation_alpha": "alpha",
    "activation_beta": "beta",
    "linear_before_reset": "linear",
}


def sized(**lengths: int) -> Lengths:
    return replace(USUAL, **lengths)


@dataclass(frozen=True)
class Tables:
    signature: Signature

    def call(self, n: Lengths = USUAL, given: str = _EXPORTED, **attributes: Any) -> Call:
        """`given` names optional inputs, with spaces between. The operator takes those it has."""
        signature, stated = (
            self.signature,
            Recurrent(direction=attributes.get("direction", "forward")),
        )
        n = replace(n, directions=rules.direction_count(stated))
        shapes = signature.shapes(n, attributes.get("layout", 0))
        optional = tuple(role for role in signature.optional_inputs if role in given.split())
        specs = [
            TensorSpec(I32 if role == "sequence_lens" else F32, shapes[role])
            for role in (*REQUIRED_INPUTS, *optional)
        ]
        usual = {"hidden_size": n.hidden_size, "optional_inputs": optional or None}
        return call_of(signature.attributes, *specs, **usual | attributes)

    def with_constant(self, call: Call, roles: tuple[str, ...] = _WEIGHTS) -> Call:
        for position, role in enumerate(self.signature.inputs_of(call, call.operands)):
            call = call.with_operand(position, constant=role in roles)
        return call

    def calls(self, operator: Operator) -> Iterator[Call]:
        for dtype, call in product(operator.types, self._combined()):
            yield call.in_type(dtype).tagged("directed")
        tables = {
            "direction": self._directions,
            "optional": self._optional,
            "activation": self._activations,
            "size": self._sizes,
        }
        for dtype, (tag, table) in product(FLOATS, tables.items()):
            yield from (call.in_type(dtype).tagged("directed", tag) for call in table())
        yield from (call.tagged("directed") for call in self._edges())
        yield from self._refusals()

    def random_calls(self, operator: Operator, stream: Stream) -> Iterator[Call]:
        n = Lengths(
            steps=stream.integer(1, 6),
            batch=stream.integer(1, 4),
            input_size=stream.integer(1, 24),
            hidden_size=stream.integer(1, 24),
        )
        given = " ".join(role for role in self.signature.optional_inputs if stream.integer(0, 1))
        own = self.signature.attributes.fields().keys() - Recurrent.fields().keys()
        flags: dict[str, Any] = {name: stream.choice((None, True)) for name in sorted(own)}
        call = self.call(n, given, direction=stream.choice(DIRECTIONS), **flags)
        return map(stream.choice((call, self.with_constant(call))).in_type, operator.types)

    def words(self, call: Call[Recurrent]) -> Iterator[str]:
        stated = dict(call.attributes.stated)
        yield f"hidden{call.operands[2].shape[-1]}" if call.operands[2].shape else ""
        yield "" if stated.pop("hidden_size", None) else "inferred"
        stated.pop("optional_inputs", None)
        optional = list(self.signature.inputs_of(call, call.operands))[len(REQUIRED_INPUTS) :]
        yield ".".join(_SHORT_NAMES.get(role, role) for role in optional)
        yield ".".join(stated.pop("outputs", ())).replace("_", "")
        yield ".".join(stated.pop("activations", ())).lower()
        for name, value in sorted(stated.items()):
            yield attribute_word(_SHORT_NAMES.get(name, name), value)
        if constants := [position for position, spec in enumerate(call.tensors) if spec.constant]:
            yield f"constant{numbers_word(constants)}"
        yield dynamic_word(call.operands[0].dynamic)
        yield data_word(call)

    def _with_last(self, *names: str) -> tuple[str, ...]:
        """The usual activations, but for each direction's last."""
        return tuple(each for name in names for each in (*self.signature.activations[:-1], name))

    def _combined(self) -> Iterator[Call]:
        """Between them they reach every fault that the operators share."""
        wide = sized(steps=3, batch=53, input_size=3, hidden_size=17)
        yield self.call(wide, EVERY_INPUT, direction="bidirectional").with_operand(
            0, dynamic=(0, 1)
        )
        yield self.call(direction="bidirectional", layout=1).but(data=SATURATED)
        yield self.call(
            direction="bidirectional",
            activations=self._with_last("ScaledTanh", "Affine"),
            activation_alpha=(1.5, -0.5),
            activation_beta=(0.75, 0.25),
            outputs=self.signature.outputs[-1:],
        )

    def _directions(self) -> Iterator[Call]:
        for direction in DIRECTIONS:
            yield self.call(given=EVERY_INPUT, direction=direction)
            yield self.call(given="", direction=direction)
            yield self.with_constant(self.call(given="b", direction=direction))
        yield self.call(layout=0).with_operand(0, dynamic=(0,))
        yield self.call(direction="bidirectional").but(data=SATURATED)

    def _optional(self) -> Iterator[Call]:
        signature = self.signature
        yield from (self.call(given=role) for role in signature.optional_inputs)
        yield self.call(given="b initial_h", direction="bidirectional")
        yield self.with_constant(
            self.call(given=EVERY_INPUT), ("w", "r", *signature.optional_inputs)
        )
        yield self.with_constant(self.call(), ("r",))
        for role in signature.outputs:
            yield self.call(outputs=(role,))
            yield self.call(given=EVERY_INPUT, outputs=(role,), direction="bidirectional")

    def _activations(self) -> Iterator[Call]:
        for name in get_args(Name):
            yield self.call(
                given="b initial_h",
                activations=self._with_last(name),
                activation_alpha=(0.375,) if name in ALPHAS else None,
                activation_beta=(0.625,) if name in BETAS else None,
            )
        both = self._with_last("Relu", "Softsign")
        yield self.call(given="b", direction="bidirectional", activations=both)
        yield self.call(sized(steps=1), "b initial_h", clip=1.0)

    def _sizes(self) -> Iterator[Call]:
        yield self.call(Lengths(steps=1, batch=1, input_size=1, hidden_size=1))
        yield self.with_constant(self.call(sized(steps=1, batch=1, input_size=16, hidden_size=16)))
        yield self.call(sized(steps=3, batch=3, input_size=3, hidden_size=3))
        yield self.call(sized(steps=2, batch=2, input_size=131, hidden_size=3), "b")
        yield self.with_constant(self.call(sized(steps=3, batch=1, hidden_size=35), "b initial_h"))

    def _edges(self) -> Iterator[Call]:
        yield self.call(sized(steps=67, batch=2, hidden_size=4), "b").tagged("long")
        yield self.call(given=EVERY_INPUT, direction="bidirectional").but(data=EMPTY_SEQUENCE)
        yield self.call(sized(batch=1), "sequence_lens", direction="reverse")
        yield self.call(given="b", hidden_size=None)
        yield self.call(sized(batch=4), EVERY_INPUT, layout=1)
        yield self.call(given="b", clip=0.0, activations=self._with_last("Sigmoid"))
        yield self.call(given="b", clip=2.0**40)
        for name in ("LeakyRelu", "ThresholdedRelu", "HardSigmoid", "Elu"):
            yield self.call(given="b", activations=self._with_last(name))
        late = self._with_last("Tanh", "LeakyRelu")
        yield self.call(
            given="b", direction="bidirectional", activations=late, activation_alpha=(0.25,)
        )
        for name, alpha in product(("LeakyRelu", "ThresholdedRelu", "Elu"), (0.0, -0.5)):
            yield self.call(given="b", activations=self._with_last(name), activation_alpha=(alpha,))

    def _refusals(self) -> Iterator[Call]:
        usual = self.call(given=EVERY_INPUT)
        _, rows, columns = usual.operands[1].shape

        def refused(rule: Rule, word: str, call: Call) -> Call:
            outputs = unknown_lengths(self.signature.infer(usual))
            return call.variant(word).breaking(rule, outputs=outputs)

        yield refused(rules.THREE_AXES, "rank", usual.with_operand(1, shape=(rows, columns)))
        yield refused(rules.WEIGHTS_FIT, "w", usual.with_operand(1, shape=(1, rows, columns + 1)))
        yield refused(rules.WEIGHTS_FIT, "one", usual.with_attributes(direction="bidirectional"))
        yield refused(rules.OTHERS_FIT, "b", usual.with_operand(3, shape=(1, rows)))
        yield refused(rules.OTHERS_FIT, "h", usual.with_operand(5, shape=(1, 1, USUAL.hidden_size)))
        too_long = {4: np.array([1, USUAL.steps + 1, 2], np.int32)}
        yield refused(rules.LENGTHS_FIT, "long", usual.but(values=too_long))
        too_many = usual.with_attributes(activations=("Tanh",) * 5)
        yield refused(rules.ACTIVATION_COUNT, "count", too_many)
