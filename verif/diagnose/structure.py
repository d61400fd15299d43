"""What sets failing graphs apart from passing ones: their nodes, their wiring and their context."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from verif.check.examination import Judged
from verif.check.features import FEATURES
from verif.core.case import Case
from verif.core.dag import Dag
from verif.diagnose.separation import Passes, Separation
from verif.diagnose.traits import TYPE, conditions_of, type_classes
from verif.suite.read import StoredCase

# Prices, in nats. The more terms there are of a kind, the likelier one is to fit by chance.
_TYPE, _TYPE_CLASS, _CONTEXT, _OPERATOR, _PAIR, _NODE, _CHAIN = 2.0, 2.1, 2.5, 4.0, 4.5, 5.5, 6.0
_MOST_TERMS = 3
_SHORTLIST = 12
_LEAST_GRAPHS = 2
_LEAST_FAILING_SHARE = 0.2
_GRAPH_FEATURES = ("dynamic_shapes", "empty_tensors", "invocations")


class _Rule(NamedTuple):
    terms: tuple[str, ...]
    graphs: int
    """Those that meet it, as the bits of an integer."""
    price: float


class GraphPasses(Passes):
    """The graphs that a device got right, or near enough."""

    def __init__(self, graphs: Sequence[Judged], strict: bool) -> None:
        super().__init__((), strict)
        self._graphs = graphs
        self._bit = {stored.id: 1 << place for place, (stored, _) in enumerate(graphs)}
        self._passing = self._bits(s for s, verdict in graphs if verdict.status in self._right)

    def separation(self, failed: Sequence[StoredCase]) -> Separation:
        own = self._bits(failed)
        shared = [term for term in self._terms if term.graphs & own == own]
        return self._worded(self._best(own, shared), own)

    def parts(self, failed: Sequence[Judged]) -> Iterator[tuple[Separation | None, list[Judged]]]:
        """A greedy cover by rules. The graphs that fit no rule come last."""
        left = self._bits(stored for stored, _ in failed)
        while left:
            usable = [t for t in self._terms if (t.graphs & left).bit_count() >= _LEAST_GRAPHS]
            rule = self._best(left, usable)
            own = rule.graphs & left
            cases = [pair for pair in failed if self._bit[pair[0].id] & own]
            yield self._worded(rule, own) if rule.terms else None, cases
            left &= ~own

    def _best(self, failed: int, terms: Sequence[_Rule]) -> _Rule:
        """A beam search. A rule without terms is the best if none earns its price."""
        passing = self._passing & ~failed
        usual = failed.bit_count() / (failed | passing).bit_count()

        def share(rule: _Rule) -> float:
            return (rule.graphs & failed).bit_count() / (
                rule.graphs & (failed | passing)
            ).bit_count()

        def worth(rule: _Rule) -> float:
            """How much likelier the verdicts are if the graphs that meet it have their own odds."""
            wrong, right = ((rule.graphs & each).bit_count() for each in (failed, passing))
            if wrong < _LEAST_GRAPHS or wrong / (wrong + right) <= usual:
                return -math.inf
            others = _likelihood(failed.bit_count() - wrong, passing.bit_count() - right)
            gain = _likelihood(wrong, right) + others - unexplained
            return round(gain - rule.price, 6)

        unexplained = _likelihood(failed.bit_count(), passing.bit_count())
        nothing = _Rule((), failed | passing, 0.0)
        beam, found = [nothing], []
        for _ in range(_MOST_TERMS):
            longer = {
                frozenset((*rule.terms, *term.terms)): _Rule(
                    (*rule.terms, *term.terms), both, rule.price + term.price
                )
                for rule in beam
                for term in terms
                if (both := rule.graphs & term.graphs) != rule.graphs and both & failed
            }
            beam = sorted(longer.values(), key=worth, reverse=True)[:_SHORTLIST]
            found += [rule for rule in beam if worth(rule) > 0]
        credible = (rule for rule in found if share(rule) >= _LEAST_FAILING_SHARE)
        return max(credible, key=worth, default=nothing)

    def _worded(self, rule: _Rule, failed: int) -> Separation:
        exceptions = (rule.graphs & self._passing & ~failed).bit_count()
        # Without a passing graph, the selection may hold no other.
        terms = rule.terms if self._passing else ()
        return Separation(terms, exceptions, failed.bit_count(), 0, of_graphs=True)

    def _bits(self, cases: Iterable[StoredCase]) -> int:
        return sum(self._bit[stored.id] for stored in cases)

    @cached_property
    def _terms(self) -> list[_Rule]:
        meeting: dict[tuple[float, str], int] = defaultdict(int)
        for stored, _ in self._graphs:
            for term in _terms_of(stored):
                meeting[term] |= self._bit[stored.id]
        return [_Rule((text,), graphs, price) for (price, text), graphs in sorted(meeting.items())]


def _likelihood(wrong: int, right: int) -> float:
    """Its logarithm, at the odds that fit best."""
    return sum(count * math.log(count / (wrong + right)) for count in (wrong, right) if count)


def _terms_of(stored: StoredCase) -> Iterator[tuple[float, str]]:
    """Each completes "a graph with ...", and has its price."""
    case, dag = stored.case, stored.case.dag
    assert dag is not None
    yield _TYPE, f"{TYPE} = {case.dtype}"
    yield from ((_TYPE_CLASS, text) for text in type_classes(case.dtype))
    yield from ((_CONTEXT, text) for text, holds in _contexts(case, dag).items() if holds)
    for node, (_, results) in zip(stored.nodes, dag.with_results(), strict=True):
        yield _OPERATOR, node.op
        yield from ((_NODE, f"{node.op} ({condition})") for condition in conditions_of(node).every)
        for second in _readers(dag, results):
            pair = f"{node.op} -> {dag.ops[second]}"
            yield _PAIR, pair
            for position, tensor in enumerate(dag.nodes[second].inputs):
                if tensor in results:
                    yield _NODE, f"{pair} (as input {position})"
            made = list(dag.with_results())[second][1]
            yield from ((_CHAIN, f"{pair} -> {dag.ops[third]}") for third in _readers(dag, made))


def _readers(dag: Dag, tensors: range) -> list[int]:
    return [place for tensor in tensors for place in dag.readers(tensor)]


def _contexts(case: Case, dag: Dag) -> dict[str, bool]:
    first = case.invocation()
    fixed = {tensor for tensor, spec in enumerate(first.operands) if spec.constant}
    for node, results in dag.with_results():
        if fixed.issuperset(node.inputs):
            fixed.update(results)
    made = [tensor for _, results in dag.with_results() for tensor in results]
    features = (FEATURES[key] for key in _GRAPH_FEATURES)
    return {
        "all inputs constant": not case.inputs,
        "some node whose inputs are all constant": not fixed.isdisjoint(made),
        "one tensor given to several inputs of a node": any(
            len(set(node.inputs)) < len(node.inputs) for node in dag.nodes
        ),
        "an input that several nodes read": any(
            len(dag.readers(tensor)) > 1 for tensor in range(dag.operand_count)
        ),
        "an intermediate that several nodes read": any(len(dag.readers(t)) > 1 for t in made),
        "an intermediate that is also an output": any(map(dag.readers, dag.outputs)),
        "an unused result": any(t not in dag.outputs and not dag.readers(t) for t in made),
        "several outputs": len(dag.outputs) > 1,
        "other lengths in a later invocation": any(
            case.invocation(turn).operands != first.operands for turn in range(case.invocations)
        ),
        **{feature.description: feature.is_used_by(case) for feature in features},
    }
