"""That the suite's graphs are what docs/graphs.md says."""

from functools import cache
from itertools import product

import pytest

from verif.generate.plan import table_cases
from verif.ops import operator_named
from verif.ops.graphs.composing.kinds import OTHER, feeds, operators_by_kind
from verif.ops.graphs.contexts import CONTEXT, subjects
from verif.ops.graphs.random_set import COMPOSED

TAKING_BOOLS = ("conversion", "indexing", "layout", "reduction")


@cache
def tagged(tag):
    return [case for case in table_cases("graph") if tag in case.tags]


def nodes_of(case):
    return [node for node in case.dag.nodes if node.case.op == case.label[0]]


def in_context(word):
    return [case for case in tagged(CONTEXT) if case.label[1] == word]


def is_constant(case, node):
    return all(spec.constant for spec in node.case.operands) or "first" in case.label


def is_shared(case, node):
    return len(set(node.inputs)) < len(node.inputs)


def is_read_again(case, node):
    computed = (at for at in node.inputs if at >= case.dag.operand_count)
    return any(len(case.dag.readers(tensor)) > 1 for tensor in computed)


def has_unused_result(case, node):
    results = next(made for each, made in case.dag.with_results() if each is node)
    return any(at not in case.dag.outputs and not case.dag.readers(at) for at in results)


def is_invoked_again(case, node):
    return case.invocations > 1 and case.changes_lengths == ("resized" in case.label)


@pytest.mark.parametrize(
    ("word", "holds", "least_share"),
    [
        ("constant", is_constant, 0.95),
        ("shared", is_shared, 0.25),
        ("reread", is_read_again, 0.9),
        ("unused", has_unused_result, 1),
        ("invoked", is_invoked_again, 0.9),
    ],
)
def test_each_context_is_what_it_is_named_and_reaches_the_operators(word, holds, least_share):
    cases = in_context(word)
    assert [c.id for c in cases if not any(holds(c, node) for node in nodes_of(c))] == []
    assert len({case.label[0] for case in cases}) >= least_share * len(subjects())


def test_every_graph_has_a_model():
    formats_of = operator_named("graph").formats_of
    assert [case.id for case in tagged("graph") if not formats_of(case)] == []


def test_each_kind_of_operator_feeds_each_kind():
    kinds = operators_by_kind().keys() - {OTHER}
    met = {(feed.producer, feed.consumer) for case in tagged(COMPOSED) for feed in feeds(case.dag)}
    # Few kinds take the bools that a comparison makes.
    wanted = {*product(kinds - {"comparison"}, kinds), *product(["comparison"], TAKING_BOOLS)}
    assert wanted - met == set()
