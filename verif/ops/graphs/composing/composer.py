"""Growing a graph node by node. Calls are proposed at random, and their operators decide."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from verif.core.call import Call
from verif.core.dag import GRAPH
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.rule import IllegalCall, require
from verif.core.tensor import TensorSpec
from verif.ops import operator_named
from verif.ops.graphs.answers import reference, require_bounds
from verif.ops.graphs.builder import Builder, Tensor
from verif.ops.graphs.composing import kinds
from verif.ops.graphs.composing.draft import Draft
from verif.ops.graphs.composing.proposals import (
    candidates,
    fitted_to,
    opened,
    positions_for,
    proposals,
    small_shape,
)
from verif.ops.graphs.composing.telling import is_narrow
from verif.ops.graphs.data import SAMPLE_SEED, drawn
from verif.ops.kit.shapes import broadcasts

FEWEST_NODES, MOST_NODES = 2, 8
_TRIES, _TRIES_OF_A_KIND = 20, 4
"""For one node."""
_INPUT_RANGES = (None, (-4.0, 4.0), (-4.0, 4.0), (-1.0, 1.0), (0.125, 3.0))
"""None leaves it to the first node. Only the last suits a logarithm further on."""


@dataclass(frozen=True)
class Goal:
    dtype: DType
    """That of the first node."""
    formats: tuple[str, ...]
    """Each gets a model. Others may have one too."""
    chain: Sequence[Sequence[str]] = ()
    """The graph has one operator of each list, and each feeds the next."""


def composed(goal: Goal, stream: Stream) -> Call | None:
    """One attempt, which may fail."""
    with np.errstate(all="ignore"):
        return _Composer(goal, stream).graph()


class _Composer:
    def __init__(self, goal: Goal, stream: Stream) -> None:
        self.goal, self.stream = goal, stream

    def graph(self) -> Call | None:
        chain = self.goal.chain
        length = self.stream.integer(max(FEWEST_NODES, len(chain)), MOST_NODES)
        lead = self.stream.integer(0, min(length - len(chain), 2)) if chain else 0
        drafts = [Draft(Builder(self.goal.dtype), self.goal.formats)]
        for place in range(length):
            link = place - lead
            wanted = chain[link] if 0 <= link < len(chain) else None
            if not (grown := self._grown(drafts[-1], wanted)):
                break
            drafts.append(grown)
        # Where the whole falls short, the graph of its first nodes may not.
        for draft in reversed(drafts[max(FEWEST_NODES, lead + len(chain)) :]):
            with suppress(IllegalCall):
                return self._finished(draft)
        return None

    def _happens(self, chance: float) -> bool:
        return bool(self.stream.uniform(1)[0] < chance)

    def _grown(self, draft: Draft, wanted: Sequence[str] | None) -> Draft | None:
        for attempt in range(_TRIES):
            if attempt % _TRIES_OF_A_KIND == 0:
                sources = self._sources(draft, is_free=not wanted)
                names = wanted or self._of_some_kind(draft, sources)
            if not names:
                continue
            op = self.stream.choice(names)
            is_lenient = wanted is not None and len(wanted) == 1 and attempt >= _TRIES // 2
            with suppress(IllegalCall):
                call, placed = self._call(op, sources) if sources else self._first_call(draft, op)
                inputs = [
                    placed.get(at) or self._operand(draft, op, call, at)
                    for at in range(len(call.operands))
                ]
                return draft.with_node(op, call, inputs, list(placed), is_lenient=is_lenient)
        return None

    def _sources(self, draft: Draft, is_free: bool) -> list[Tensor]:
        """What the next node must take: mostly the newest result, and for a join one more."""
        if dull := [each for each in draft.unread if each not in draft.live]:
            return dull[-1:]  # It cannot be an output.
        if not draft.unread or not is_free:
            return list(draft.unread[-1:])
        newest = draft.unread[-1]
        # An unread result counts thrice, since joining it closes a branch.
        others = [*draft.live, *draft.unread * 2]
        partners = [each for each in others if each is not newest and _may_join(each, newest)]
        if partners and self._happens(0.7 if len(draft.unread) > 1 else 0.25):
            return [newest, self.stream.choice(partners)]
        if len(draft.builder.results) > 1 and self._happens(0.25):
            return [self.stream.choice(draft.live)]
        return [newest]

    def _of_some_kind(self, draft: Draft, sources: Sequence[Tensor]) -> Sequence[str]:
        spec = sources[0].spec if sources else TensorSpec(self.goal.dtype, small_shape(self.stream))
        count, is_inexact = len(sources) or 1, any(each in draft.inexact for each in sources)
        by_kind = candidates(spec.dtype, len(spec.shape), count, self.goal.formats, is_inexact)
        return self.stream.choice(by_kind) if by_kind else ()

    def _call(self, op: str, sources: Sequence[Tensor]) -> tuple[Call, dict[int, Tensor]]:
        """With the position that each source takes."""
        first, dtype = sources[0], sources[0].spec.dtype
        calls = proposals(op, first.shape, self.stream)
        calls = [call for call in calls if len(positions_for(call, dtype)) >= len(sources)]
        require(calls, "the operator must take the type")
        call = opened(self.stream.choice(calls))
        positions = positions_for(call, dtype)
        if self._happens(0.4):
            positions = [positions[at] for at in self.stream.permutation(len(positions))]
        call = fitted_to(op, call, positions[0], first.shape, self.stream)
        return call, dict(zip(positions, sources, strict=False))

    def _first_call(self, draft: Draft, op: str) -> tuple[Call, dict[int, Tensor]]:
        shape = small_shape(self.stream)
        calls = [
            call for call in proposals(op, shape, self.stream) if call.dtype is self.goal.dtype
        ]
        require(calls, "the operator must have the type")
        call = opened(self.stream.choice(calls))
        if len(call.operands[0].shape) == len(shape):
            with suppress(IllegalCall):
                call = fitted_to(op, call, 0, shape, self.stream)
        return call, {0: self._first_input(draft.builder, call)}

    def _first_input(self, builder: Builder, call: Call) -> Tensor:
        spec, ends = call.operands[0], self.stream.choice(_INPUT_RANGES)
        if ends and not spec.constant and (spec.dtype.is_float or spec.dtype.is_quantized):
            return builder.input(spec.shape, ends, spec.dtype)
        if ends and spec.dtype is DType.I32:  # Whole-range integers overflow in any sum.
            return builder.input(spec, (-50, 50))
        return builder.input(spec)

    def _operand(self, draft: Draft, op: str, call: Call, position: int) -> Tensor:
        """One that the graph has, which makes a join, or else a new input or constant."""
        spec = call.operands[position]
        if position >= len(call.tensors):
            return draft.builder.input(spec)
        if not spec.constant:
            known = [x for x in draft.live if (x.spec.dtype, x.shape) == (spec.dtype, spec.shape)]
            if known and self._happens(0.3):
                return self.stream.choice(known)
            spec = replace(spec, constant=self._happens(0.5))
        if spec.dtype.is_float and kinds.kind_of(op) in (kinds.CONVOLUTION, kinds.MATMUL):
            size = 2 / math.sqrt(math.sqrt(spec.size))  # So that sums stay about as large.
            return draft.builder.input(spec, (-size, size))
        return draft.builder.input(spec)

    def _finished(self, draft: Draft) -> Call:
        outputs = [each for each in draft.unread if each in draft.live]
        require(len(outputs) == len(draft.unread), "every output must vary with an input")
        inner = [r for r in draft.builder.results if r in draft.live and r not in outputs]
        if inner and self._happens(0.25):
            outputs.insert(self.stream.integer(0, len(outputs)), self.stream.choice(inner))
        require(sum(each.spec.size for each in outputs) >= 4, "there must be several results")
        call, operator = draft.builder.call(*outputs), operator_named(GRAPH)
        case = operator.case_of(call)
        has_models = not any(operator.obstacle(case, name) for name in draft.formats)
        require(has_models, "the nodes must suit one model")
        sample = drawn(case, SAMPLE_SEED)
        try:
            require_bounds(case, sample)
        except ValueError as error:  # TOSA's answer, for a transform that TOSA does not have.
            raise IllegalCall.saying("every answer must be defined") from error
        require(all(map(is_narrow, case.outputs, reference(case, sample))), "it must be sharp")
        return call


def _may_join(one: Tensor, other: Tensor) -> bool:
    return one.spec.dtype is other.spec.dtype and broadcasts(one.shape, other.shape)
