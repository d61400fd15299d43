"""A fault as a compiler's rule: the nodes that it matches, and what it computes there."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from verif.core.case import Case
from verif.core.dag import Dag
from verif.core.dtypes import Array, Arrays
from verif.core.errors import Refusal
from verif.core.fault import Exemption, Fault
from verif.core.rule import IllegalCall
from verif.core.tensor import TensorSpec
from verif.ops import family_of, operator_named
from verif.ops.graphs.evaluation import dag_of, invocations_of, nearest_values
from verif.ops.kit.arithmetic.steps import load, store


@dataclass(frozen=True)
class Site:
    """A node, and the way to its neighbours."""

    dag: Dag
    place: int
    results: range

    @property
    def case(self) -> Case:
        return self.dag.nodes[self.place].case

    @property
    def op(self) -> str:
        return self.case.op

    @property
    def inputs(self) -> tuple[int, ...]:
        return self.dag.nodes[self.place].inputs

    @property
    def output(self) -> TensorSpec:
        return self.case.outputs[0]

    @property
    def is_layer(self) -> bool:
        """A convolution or a matrix product."""
        return self.op == "gemm" or family_of(self.op) == "dot_products"

    def setting(self, name: str) -> Any:
        """An attribute, stated or not. None if the operator has none of that name."""
        return getattr(self.case.attributes, name, None)

    def producer(self, position: int = 0) -> "Site | None":
        return next((s for s in sites_of(self.dag) if self.inputs[position] in s.results), None)

    def follows(self, *ops: str) -> bool:
        source = self.producer()
        return source is not None and source.op in ops

    def operands(self, tensors: Arrays) -> list[Array]:
        return [tensors[tensor] for tensor in self.inputs]

    def reals(self, tensors: Arrays) -> list[Array]:
        pairs = zip(self.case.operands, self.operands(tensors), strict=True)
        return [load(*pair) for pair in pairs]

    def run(self, tensors: Arrays, changes: dict[int, Array] | None = None) -> list[Array]:
        """Its right results, for its operands but those that are changed, by position."""
        operands = dict(enumerate(self.operands(tensors))) | (changes or {})
        return node_results(self.case, list(operands.values()))

    def giving(self, real: Array) -> list[Array]:
        """Its one output with these real values, in their order."""
        return [np.asarray(store(self.output, np.resize(real, self.output.shape)))]


Rewrite = Callable[[Site, list[Array]], Arrays]
"""From the tensors so far, which it may overwrite, to the node's outputs."""


def node_results(case: Case, operands: Arrays) -> list[Array]:
    """A fault can hand a node values or shapes that it cannot take, which stops the device."""
    if [values.shape for values in operands] != [spec.shape for spec in case.operands]:
        raise Refusal(f"an input of {case.op} has another shape than the model states")
    try:
        operator_named(case.op).check_values(case, operands)
    except IllegalCall as error:
        raise Refusal(error) from error
    return nearest_values(case, operands)


def sites_of(dag: Dag) -> Iterator[Site]:
    return (Site(dag, place, results) for place, (_, results) in enumerate(dag.with_results()))


def rewriting(
    name: str,
    explanation: str,
    matches: Callable[[Site], object],
    rewrite: Rewrite,
    *exemptions: Exemption,
    report: str | None = None,
) -> Fault:
    def applies(case: Case) -> bool:
        return any(map(matches, sites_of(dag_of(case))))

    run = partial(rewritten, matches, rewrite)
    return Fault(name, explanation, run, applies, exemptions, report)


def rewritten(
    matches: Callable[[Site], object], rewrite: Rewrite, case: Case, operands: Arrays
) -> list[Array]:
    outputs = []
    for call, values in invocations_of(case, operands):
        dag, tensors = dag_of(call), list(values)
        for site in sites_of(dag):
            tensors.extend(rewrite(site, tensors) if matches(site) else site.run(tensors))
        outputs += [tensors[tensor] for tensor in dag.outputs]
    return outputs


def zeros(spec: TensorSpec) -> Array:
    return np.asarray(store(spec, np.zeros(spec.shape)))
