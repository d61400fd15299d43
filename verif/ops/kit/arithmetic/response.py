"""How an operator's results respond to operands that are only known within limits.

A graph's bound is carried from node to node by these rules (see docs/graphs.md). Each one asks the
operator's own reference at a few points, so that the operator's own error is part of the result.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from verif.core.answer import Interval
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.ops.kit.arithmetic.activation import activated, activation_of

Accepted = Callable[[Case, Arrays], list[Interval]]
"""From real operands, which the case's types hold, to the real limits of each output."""
Limits = Callable[[Case, Sequence[Interval], Accepted], list[Interval]]
"""The same for all the operands within limits. It raises `IllegalCall` where it cannot tell."""


def reduced_terms(case: Case) -> int:
    return case.operands[0].size // max(case.outputs[0].size, 1)


@dataclass(frozen=True)
class Response:
    limits: Limits
    """A call that rounds quantized values is given to it in f32."""
    operands: Collection[int] | None = None
    """The positions of those that may be inexact, or None for every real one."""
    terms: Callable[[Case], int] = reduced_terms
    """The most that it sums for one result."""
    applies: Callable[[Case], object] = lambda case: True
    """In any other call, every operand must be exact."""

    def takes(self, case: Case, position: int) -> bool:
        spec = case.operands[position]
        is_real = spec.dtype.is_float or spec.quantization is not None
        is_listed = self.operands is None or position in self.operands
        return is_real and is_listed and position < len(case.tensors) and bool(self.applies(case))


def is_point(limits: Interval) -> bool:
    return limits.lower is limits.upper


def hull(intervals: Sequence[Interval]) -> Interval:
    """Of real limits. A NaN in any of them stays."""
    lowers, uppers = zip(*intervals, strict=True)
    return Interval(np.asarray(np.min(lowers, axis=0)), np.asarray(np.max(uppers, axis=0)))


def rounded_outward(dtype: DType, limits: Interval) -> Interval:
    """To numbers of a float type."""
    low_step, high_step = dtype.spacing(limits.lower), dtype.spacing(limits.upper)
    lower = np.floor(limits.lower / low_step) * low_step
    return Interval(np.asarray(lower), np.asarray(np.ceil(limits.upper / high_step) * high_step))


def _rising(case: Case, operands: Sequence[Interval], accepted: Accepted) -> list[Interval]:
    lowest = accepted(case, [each.lower for each in operands])
    highest = accepted(case, [each.upper for each in operands])
    return [hull(pair) for pair in zip(lowest, highest, strict=True)]


def rising(*operands: int, terms: Callable[[Case], int] = reduced_terms) -> Response:
    """No result falls when an element of these operands rises. Without any, that holds for all."""
    return Response(_rising, operands or None, terms)


def elementwise(*turns: float, operands: Collection[int] | None = None) -> Response:
    """Each result has one element of each operand, and is monotone in it between the `turns`."""

    def limits(case: Case, given: Sequence[Interval], accepted: Accepted) -> list[Interval]:
        def points(ends: Interval) -> list[Array]:
            if is_point(ends):
                return [ends.lower]
            inside = (turn for turn in turns if ((ends.lower < turn) & (turn < ends.upper)).any())
            return [*ends, *(np.asarray(np.clip(turn, *ends)) for turn in inside)]

        corners = [accepted(case, each) for each in product(*map(points, given))]
        return [hull(output) for output in zip(*corners, strict=True)]

    return Response(limits, operands)


def products(terms: Callable[[Case], int], factors: int | None = 2) -> Response:
    """Sums of products of the first operands (of all, for None), to which the others are added."""

    def limits(case: Case, given: Sequence[Interval], accepted: Accepted) -> list[Interval]:
        linear = case if activation_of(case) == "none" else case.with_attributes(activation=None)
        count = len(given) if factors is None else factors
        (result,) = _sums_of_products(linear, given, count, accepted)
        return [Interval(activated(case, result.lower), activated(case, result.upper))]

    return Response(limits, terms=terms)


def _sums_of_products(
    case: Case, given: Sequence[Interval], factors: int, accepted: Accepted
) -> list[Interval]:
    """One factor after another goes from its centre to its limits, and each time the sum moves
    by at most the same sum of that factor's radii and the others' sizes.
    """
    centres, radii = centres_and_radii(case, given)
    sizes = [np.maximum(abs(ends.lower), abs(ends.upper)) for ends in given]
    (at_centre,) = accepted(case, centres)
    reach, addends = np.zeros_like(at_centre.lower), list(radii[factors:])
    for position in range(factors):
        moved = [*sizes[:position], radii[position], *sizes[position + 1 : factors], *addends]
        if any(each.any() for each in (radii[position], *addends)):
            reach = reach + accepted(case, moved)[0].upper
            addends = [np.zeros_like(each) for each in addends]
    return [Interval(at_centre.lower - reach, at_centre.upper + reach)]


def centres_and_radii(case: Case, operands: Sequence[Interval]) -> tuple[Arrays, Arrays]:
    """Of float operands, as numbers that their types hold."""
    pairs = zip(case.operands, operands, strict=True)
    centres, radii = zip(*(_centre_and_radius(s.dtype, ends) for s, ends in pairs), strict=True)
    return centres, radii


def _centre_and_radius(dtype: DType, ends: Interval) -> tuple[Array, Array]:
    if is_point(ends):
        return ends.lower, np.zeros_like(ends.lower)
    centre = dtype.to_real(dtype.from_real((ends.lower + ends.upper) / 2))
    radius = np.maximum(ends.upper - centre, centre - ends.lower)
    return centre, rounded_outward(dtype, Interval(radius, radius)).upper


RISING = rising()
ELEMENTWISE = elementwise()
CONVERTING = Response(lambda case, operands, accepted: [operands[0]], operands=[0])
"""The real number stays the same, between a float and a quantized type or between two of those."""
