"""Short tables: a few calls in every type, and the attributes and refusals in f32."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from verif.core.call import Call
from verif.core.data import Stream
from verif.core.rule import Rule
from verif.core.tensor import TensorSpec
from verif.ops.kit.movement.family import TYPES, copying, form_tags, in_types
from verif.ops.kit.movement.faults import Move
from verif.ops.kit.nodes.forms import Form
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BOOL, F32, I64

TYPES_WITH_I64 = (*TYPES, I64)
PLAIN_TYPES = tuple(dtype for dtype in TYPES_WITH_I64 if not dtype.is_quantized)


@dataclass(frozen=True, kw_only=True)
class LeanTables:
    """Calls in f32, as `call_of` makes them."""

    every_type: Sequence[Call]
    """Between them and `edges`, they catch each fault."""
    edges: Call | None = None
    """Comes in every type with its extremes, and in floats with special values."""
    sweep: Sequence[Call]
    """These keep their types."""
    refusals: Sequence[Call] = ()
    """Each is `breaking` its rule, and has its outputs."""
    random: Callable[[Stream], Call]

    def calls(self, operator: Operator) -> Iterator[Call]:
        yield from in_types(operator, self.every_type, operator.types, "directed")
        for call in in_types(operator, filter(None, [self.edges]), operator.types, "directed"):
            if call.dtype is not BOOL:
                yield call.but(data="extremes").tagged("extremes")
            if call.dtype.is_float:
                yield call.but(data="special").tagged("special")
        yield from (call.tagged("sweep") for call in self.sweep)
        yield from self.refusals

    def random_calls(self, operator: Operator, stream: Stream) -> Iterator[Call]:
        return in_types(operator, [self.random(stream)], operator.types)

    @property
    def rules(self) -> list[Rule]:
        return [replace(call.rule, types=(F32,)) for call in self.refusals if call.rule]


def refusal(rule: Rule, call: Call, *outputs: TensorSpec) -> Call:
    """Unless outputs are given, it declares one like its first operand, of unknown lengths."""
    shape = call.operands[0].shape
    return call.breaking(rule, outputs=outputs or (call.output(shape, range(len(shape))),))


def lean_movement(
    name: str,
    move: Move,
    infer: Callable[[Call], Sequence[TensorSpec]],
    forms: Sequence[Form],
    tables: LeanTables,
    **own: Any,
) -> Operator:
    """As `movement`, without the faults that only a large tensor of every type would show."""
    operator = copying(name, move, infer, forms, tables.calls).extended(
        random_calls=tables.random_calls, tags=form_tags, rules=tables.rules
    )
    return operator.extended(**own)


def moved_output(call: Call, shape: Sequence[int]) -> list[TensorSpec]:
    """The one output. Its lengths are unknown to the models if any operand's is."""
    return [call.output(shape, range(len(shape)) if form_tags(call) else ())]
