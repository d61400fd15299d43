"""Checks shared by the operators that only move data."""

from itertools import combinations, product

from tests.ops.support import cases_of
from verif.core.formats import FORMATS
from verif.generate.build import build_case
from verif.ops import operator_named


def results_of(op):
    return [case for case in cases_of(op).values() if not case.expects_refusal]


def shares_that_miss(op, catches):
    """Each (format, type) that has cases, none of which catches the fault."""
    shares, caught = set(), set()
    for case in results_of(op):
        formats = [name for name in FORMATS if operator_named(op).obstacle(case, name) is None]
        own = set(product(formats, [case.dtype.value]))
        shares |= own
        if own - caught and catches(case):
            caught |= own
    return shares - caught


def missing_pairs(rows, choices):
    """The pairs of values that no row holds."""
    wanted = {
        ((first, a), (second, b))
        for first, second in combinations(choices, 2)
        for a, b in product(choices[first], choices[second])
    }
    held = (combinations([(name, row[name]) for name in choices], 2) for row in rows)
    return wanted.difference(*held)


def assert_one_model(cases):
    """Cases fed differently have the same bytes in every format that has them."""
    built = [build_case(case, 0, FORMATS) for case in cases]
    assert len({case.id for case in cases}) == len(cases) > 1
    assert all(len(one.models) >= 1 for one in built)
    for name in FORMATS:
        models = [one.models[name] for one in built if name in one.models]
        assert len(models) != 1 and len(set(models)) <= 1, (cases[0].id, name)
