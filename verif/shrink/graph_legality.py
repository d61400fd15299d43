"""From a graph's draft to a case, by asking each node's operator in turn."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import WHOLE_DOMAIN, Case
from verif.core.dag import CallNode
from verif.core.dtypes import Array, Arrays, DType
from verif.core.rule import IllegalCall, require
from verif.core.tensor import TensorSpec
from verif.generate.custom.attributes import parse_attributes
from verif.generate.custom.graph_values import given_to, require_results
from verif.generate.custom.subgraphs import needed_for
from verif.ops import operator_named
from verif.shrink.companions import guesses, integers
from verif.shrink.draft import Change, Draft
from verif.shrink.failure import broadcasts, is_elementwise
from verif.shrink.graph_draft import GraphDraft
from verif.shrink.legality import TAGS, Legality, requantized

_GUESSES_FOR_A_NODE = 120
_GUESSES_FOR_A_GRAPH = 500
_REPAIRS_OF_A_NODE = 2


class _Stop(NamedTuple):
    """Where inference stops."""

    place: int
    operands: tuple[TensorSpec, ...]


@dataclass(frozen=True)
class GraphLegality(Legality):
    def draft_of(self, case: Case) -> GraphDraft:
        return GraphDraft.of(case)

    def has_shapes(self, draft: Draft) -> bool:
        return _first_illegal(draft) is None

    def completions(self, draft: Draft, changes: Sequence[Change], old: int) -> Iterator[Draft]:
        """The nodes are made legal one after the other, so a cut passes through the graph."""
        assert isinstance(draft, GraphDraft)
        return _repaired(draft, changes, old, iter(range(_GUESSES_FOR_A_GRAPH)))

    def _undrawn(self, draft: Draft) -> Case:
        return self._assembled(draft, {})

    def _completed(self, draft: Draft) -> Case:
        draft = _with_parameters(draft)
        case = self._assembled(draft, dict(enumerate(draft.values)))
        require(case.inputs or not self.original.inputs, "an input must be left")
        return self._with_any_values(case, draft)

    def _with_values(self, case: Case, draft: Draft, values: Arrays) -> Case:
        if values is not draft.values:
            case = self._assembled(draft, dict(enumerate(values)))
        require_results(case, values)
        return super()._with_values(case, draft, values)

    def _assembled(self, draft: Draft, values: Mapping[int, Array]) -> Case:
        assert isinstance(draft, GraphDraft)
        call = Call(self.original.dtype, draft.tensors, invocations=draft.invocations, tags=TAGS)
        given = given_to(call.but(values=values))
        specs, nodes = list(draft.tensors[: draft.dag.operand_count]), []
        for node, stated in zip(draft.dag.nodes, draft.by_node, strict=True):
            kind = type(node.case.attributes)
            parse_attributes([kind], json.loads(json.dumps(stated)))
            own = {at: given[tensor] for at, tensor in enumerate(node.inputs) if tensor in given}
            operands = tuple(specs[tensor] for tensor in node.inputs)
            case = _edited(node.case, kind(**stated), operands, draft.start, own)
            nodes.append(CallNode(case, node.inputs))
            specs += (replace(spec, constant=False) for spec in case.outputs)
        dag = replace(draft.dag, nodes=tuple(nodes), ranges=(None,) * draft.dag.operand_count)
        return self.operator.case_of(call.but(dtype=self._type_among(specs), dag=dag))

    def _type_among(self, specs: Sequence[TensorSpec]) -> DType:
        """The original's, while any tensor has it."""
        left = [spec.dtype for spec in specs if spec.dtype in self.operator.types]
        return left[0] if left and self.original.dtype not in left else self.original.dtype


def _edited(
    former: Case,
    attributes: Attributes,
    operands: tuple[TensorSpec, ...],
    start: int,
    values: Mapping[int, Array],
) -> Case:
    """A node keeps its outputs' quantization, unless that has to follow its new inputs'."""
    operator = operator_named(former.op)
    call = Call(former.dtype, operands, attributes, former.outputs, data=former.data, values=values)
    call = call.tagged(*{WHOLE_DOMAIN}.intersection(former.tags))
    inferred = operator.inferred(call)
    require(len(inferred) == len(former.outputs), "a node must keep its outputs")
    require(call.parameters.keys() == former.parameters.keys(), "a node must keep its inputs")
    try:
        case = operator.case_of(call.but(outputs=requantized(inferred, former.outputs, start)))
    except IllegalCall:
        opened = tuple(replace(spec, quantization=None) for spec in inferred)
        case = operator.case_of(call.but(outputs=opened))
    require(case.operands == operands, "an input must keep its quantization")
    return case


@lru_cache(maxsize=4096)
def _outputs(
    former: Case, attributes: Attributes, operands: tuple[TensorSpec, ...], start: int
) -> tuple[TensorSpec, ...] | None:
    """None if the node is illegal. Most edits leave most nodes as they were."""
    if (attributes, operands) == (former.attributes, former.operands):
        return former.outputs
    with suppress(Exception):  # A plug-in may trip over an illegal call, and name no rule.
        case = _edited(former, attributes, operands, start, {})
        # Else a cut of one branch would never reach the other.
        return None if is_elementwise(former) and broadcasts(case) else case.outputs
    return None


def _first_illegal(draft: Draft) -> _Stop | None:
    assert isinstance(draft, GraphDraft)
    turns = [[draft.tensors[at] for at in positions] for positions in draft.positions()]
    for place, (node, stated) in enumerate(zip(draft.dag.nodes, draft.by_node, strict=True)):
        kind = type(node.case.attributes)
        for specs in turns:
            operands = tuple(specs[tensor] for tensor in node.inputs)
            is_whole = kind.takes(stated)
            outputs = is_whole and _outputs(node.case, kind(**stated), operands, draft.start)
            if not outputs:
                return _Stop(place, operands)
            specs += (replace(spec, constant=False) for spec in outputs)
    return None


def _repaired(
    draft: GraphDraft, changes: Sequence[Change], old: int, allowance: Iterator[int]
) -> Iterator[Draft]:
    """`allowance` yields once for each guess that may still be made."""
    changed = draft.changed(*changes)
    if (stop := _first_illegal(changed)) is None:
        yield changed
        return
    repairs = 0
    for more, _ in zip(_guesses_at(stop, draft, changes, old), allowance, strict=False):
        further = _first_illegal(draft.changed(*changes, *more))
        if further is None or further.place > stop.place:
            yield from _repaired(draft, [*changes, *more], old, allowance)
            if (repairs := repairs + 1) == _REPAIRS_OF_A_NODE:
                return


def _guesses_at(
    stop: _Stop, draft: GraphDraft, changes: Sequence[Change], old: int
) -> Iterator[tuple[Change, ...]]:
    """First in the node itself and its operands, then in whatever leads to it.

    They follow the lengths that changed where they reach the node, which a stride makes others.
    """
    node, new, start = draft.dag.nodes[stop.place], int(changes[0].value), changes[0].start
    arrived = (
        pair
        for was, now in zip(node.case.operands, stop.operands, strict=True)
        for pair in zip(was.shape, now.shape, strict=False)
        if pair[1] < pair[0]
    )
    steps = dict.fromkeys(chain(arrived, [(old, new)]))
    upstream = needed_for(draft.dag, set(node.inputs))
    for nodes in [{stop.place}] + [{stop.place, *upstream}] * bool(upstream):
        for was, now in steps:
            numbers = integers(draft, changes, was)
            near = {at: number for at, number in numbers.items() if draft.belongs(at, nodes)}
            own = guesses(near, was, now, start if (was, now) == (old, new) else 0)
            yield from islice(own, 1, _GUESSES_FOR_A_NODE // len(steps))


def _with_parameters(draft: Draft) -> Draft:
    """An operand that carries an attribute at run time follows that attribute."""
    assert isinstance(draft, GraphDraft)
    edited: Draft = draft
    for node, stated in zip(draft.dag.nodes, draft.by_node, strict=True):
        carriers = node.inputs[len(node.case.tensors) :]
        for name, tensor in zip(node.case.parameters, carriers, strict=True):
            for at in {turn[tensor] for turn in draft.positions() if tensor < len(turn)}:
                spec = draft.tensors[at]
                values = spec.dtype.from_real(np.array(stated[name]))
                edited = edited.with_values(at, values).with_tensor(at, spec.reshaped(values.shape))
    return edited
