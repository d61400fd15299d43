"""Tries an operator's response: what it accepts at any point must be within the carried limits."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from verif.check.compare import outside
from verif.core.answer import Expected, Interval
from verif.core.rule import IllegalCall
from verif.ops import operator_named
from verif.ops.graphs.carrying import Carried, Regrouping, Standard, Step
from verif.ops.graphs.evaluation import rounds
from verif.ops.graphs.limits import exactly
from verif.ops.kit.arithmetic.steps import load, store

NARROW, WIDE = 2.0**-8, 0.5
"""The most that a limit lies from its value, as a share of the operand's usual size."""


class Trial(NamedTuple):
    points: int
    """How many were legal. None are if the response cannot tell."""
    escapes: int
    """The elements at which something outside the limits is accepted."""


def trial(case, share, random, points=4):
    operator = operator_named(case.op)
    values = operator.operand_values(case, 1)
    operands = [
        _around(spec, stored, share * operator.response.takes(case, position), random)
        for position, (spec, stored) in enumerate(zip(case.operands, values, strict=True))
    ]
    regrouping = Regrouping.of([case]) if rounds(case) else None  # The least that a graph has.
    step = Step(case, operands, operator.reference, Standard([]), regrouping)
    with np.errstate(all="ignore"):
        try:
            carried = [step.result(at, is_read=False).expected for at in range(len(case.outputs))]
        except IllegalCall:
            return Trial(0, 0)
        counts = []
        for _ in range(points):
            point = [_inside(*pair, random) for pair in zip(case.operands, operands, strict=True)]
            with suppress(IllegalCall):
                operator.check_values(case, point)
                counts.append(_escapes(case, operator.reference(case, point), carried))
    return Trial(len(counts), sum(counts))


def _around(spec, stored, share, random):
    """Some elements stay exact."""
    if not share or not stored.size:
        return Carried(Expected(stored), exactly(spec, stored))
    real = np.nan_to_num(load(spec, stored), nan=1, posinf=2, neginf=-2)
    reach = share * np.abs(real).mean() * (random.random(real.shape) < 0.8)
    low, high = (store(spec, real + side * reach * random.random(real.shape)) for side in (-1, 1))
    return Carried(Expected(store(spec, real)), Interval(load(spec, low), load(spec, high)))


def _inside(spec, operand, random):
    """Each element is at one of its limits, between them, or as near to zero as it can be."""
    low, high = operand.limits
    if low is high:
        return operand.expected.values
    between = low + (high - low) * random.random(low.shape)
    choices = [low, high, between, np.clip(0, low, high)]
    picks = random.choice(4, low.shape, p=random.dirichlet([0.4] * 4))
    return np.asarray(store(spec, np.asarray(np.choose(picks, choices))))


def _escapes(case, accepted, carried):
    return sum(
        np.count_nonzero(outside(end, outer, spec.dtype))
        for spec, inner, outer in zip(case.outputs, accepted, carried, strict=True)
        for interval in inner.accepted
        for end in interval
    )
