"""A random graph as it grows, and what a further node must satisfy."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from verif.core.call import Call
from verif.core.case import NONCANONICAL, Case
from verif.core.dag import GRAPH
from verif.core.rule import require
from verif.ops import operator_named
from verif.ops.graphs.builder import Builder, Tensor
from verif.ops.graphs.carrying import Standard, carry
from verif.ops.graphs.composing import telling
from verif.ops.graphs.composing.proposals import MOST_ELEMENTS
from verif.ops.graphs.evaluation import dag_of, rounds
from verif.ops.kit.types import BOOL, F16, F32, I8, I16, I32, I64, QI8, QI16, QU8, U8

_HIGHEST_RANK = 5
_RESULT_TYPES = (F32, F16, QI8, QU8, QI16, I8, U8, I16, I32, I64, BOOL)


@dataclass(frozen=True)
class Draft:
    builder: Builder
    formats: tuple[str, ...]
    """Each must have a model."""
    operands: tuple[Tensor, ...] = ()
    unread: tuple[Tensor, ...] = ()
    """The results that no node takes yet."""
    live: tuple[Tensor, ...] = ()
    """The tensors whose values vary, and follow from a run-time input."""
    inexact: tuple[Tensor, ...] = ()

    def with_node(
        self,
        op: str,
        call: Call,
        inputs: Sequence[Tensor],
        sources: Sequence[int],
        *,
        is_lenient: bool,
    ) -> "Draft":
        """Raises `IllegalCall` unless the graph gains by it. `sources` must move the results.

        `is_lenient` admits an operator that cannot do better: one that ignores its operands'
        values, or that a runtime is known not to run.
        """
        operator = operator_named(op)
        # Each attempt fails at its cheapest check, before the node is computed.
        alone = operator.case_of(call.but(operands=tuple(each.spec for each in inputs)))
        self._require_suitable(alone, inputs)
        require(is_lenient or _is_usual(alone), "runtimes must be known to run it")

        builder = _forked(self.builder)
        new = [each for each in dict.fromkeys(inputs) if each not in self.tensors]
        for tensor, spec in zip(inputs, alone.operands, strict=True):
            require(tensor in new or tensor.spec == spec, "an input must keep its quantization")
        results = builder.add(op, call, inputs)
        whole = operator_named(GRAPH).case_of(builder.call(*results))
        case = dag_of(whole).nodes[-1].case
        given = [builder.sample(each) for each in inputs]
        operator.check_values(case, given)
        values = [builder.sample(each) for each in results]
        require(all(map(telling.is_moderate, case.outputs, values)), "no result may be huge")

        live = [*self.live, *(each for each in new if not each.spec.constant)]
        varying = [at for at, each in enumerate(inputs) if each in live]
        followed = [at for at in sources if at in varying] or varying[:1]
        is_live = followed and all(telling.responds(case, given, values, at) for at in followed)
        pairs = zip(results, values, strict=True)
        varied = [r for r, each in pairs if is_live and telling.is_varied(case, r.spec, each)]
        require(is_lenient or varied, "the results must vary with the input")

        grown = replace(
            self,
            builder=builder,
            operands=(*self.operands, *new),
            unread=(*(each for each in self.unread if each not in inputs), *results),
            live=(*live, *varied),
        )
        return grown._bounded(whole, results)

    @property
    def tensors(self) -> list[Tensor]:
        return [*self.operands, *self.builder.results]

    def _require_suitable(self, case: Case, inputs: Sequence[Tensor]) -> None:
        operator = operator_named(case.op)
        for spec in (*case.operands, *case.outputs):
            is_small = 0 < spec.size <= MOST_ELEMENTS and len(spec.shape) <= _HIGHEST_RANK
            require(is_small, "a tensor must be small, and not empty")
        require(all(each.dtype in _RESULT_TYPES for each in case.outputs), "types must be usual")
        for position, tensor in enumerate(inputs):
            takes = operator.response and operator.response.takes(case, position)
            require(takes or tensor not in self.inexact, "this input must be exact")
        is_own = not any(each.ends or each in self.tensors for each in inputs)
        require(is_own or not _shape_follows_values(case), "it must draw its own operands")
        has_models = not any(operator.obstacle(case, name) for name in self.formats)
        require(has_models, "each of the graph's formats must have the node")

    def _bounded(self, whole: Case, results: Sequence[Tensor]) -> "Draft":
        """With what the bound says of the last node's results."""
        dag = dag_of(whole)
        if not any(rounds(node.case) for node in dag.nodes):
            return self
        sample = [self.builder.sample(each) for each in self.operands]
        carried = carry(whole, sample, Standard.primary(dag))[-len(results) :]
        inexact = list(self.inexact)
        for tensor, (expected, limits) in zip(results, carried, strict=True):
            require(telling.is_narrow(tensor.spec, expected), "the bound must be sharp")
            if rounds(dag.nodes[-1].case) or not np.array_equal(*limits):
                inexact.append(tensor)
        return replace(self, inexact=tuple(inexact))


def _is_usual(case: Case) -> bool:
    defects = operator_named(case.op).defects_in(case)
    return NONCANONICAL not in case.tags and all(each.kind == "tolerated" for each in defects)


def _shape_follows_values(case: Case) -> bool:
    """Only the operator's own data then give the declared shape with every seed."""
    if not any(spec.dynamic for spec in case.outputs):
        return False
    static = case.but(operands=tuple(replace(spec, dynamic=()) for spec in case.operands))
    return any(spec.dynamic for spec in operator_named(case.op).inferred(static))


def _forked(builder: Builder) -> Builder:
    """One that can grow while this one stays as it is. They share their tensors."""
    fork = copy(builder)
    vars(fork).update({name: copy(each) for name, each in vars(builder).items()})
    return fork
