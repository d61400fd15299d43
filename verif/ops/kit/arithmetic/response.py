"""How an operator's results respond to operands that are only known within limits.

A graph's bound is carried from node to node by these rules (see docs/graphs.md). Each one asks the
operator's own reference at a few points, so that the operator's own error is part of the result.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Interval
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.rule import require
from verif.ops.kit.arithmetic.activation import activated, activation_of

Accepted = Callable[[Case, Arrays], list[Interval]]
"""From real operands, which the case's types hold, to the real limits of each output."""
Limits = Callable[[Case, Sequence[Interval], Accepted], list[Interval]]
"""The same for all the operands within limits. It raises `IllegalCall` where it cannot tell."""
Reach = Callable[[Case, Arrays, Arrays], Array]
"""From the operands' centres and radii to how far the exact result can move."""
Terms = Callable[[Case], int]
_OWN_ERROR_OF_REACH = 2.0**-6
"""A result that has moved has that much more error of its own: two ulps of bf16."""
_COORDINATE_ERROR = 32 * FLOAT32_ROUNDING
"""As a share of an axis's length, for all the axes of a blend together."""


def reduced_terms(case: Case) -> int:
    return case.operands[0].size // max(case.outputs[0].size, 1)


@dataclass(frozen=True)
class Response:
    limits: Limits
    """A call that rounds quantized values is given to it in f32."""
    operands: Collection[int] | None = None
    """The positions of those that may be inexact, or None for every real one."""
    terms: Terms = reduced_terms
    """The most that it sums for one result."""
    applies: Callable[[Case], object] = lambda case: True
    """In any other call, every operand must be exact."""

    def takes(self, case: Case, position: int) -> bool:
        spec = case.operands[position]
        is_real = spec.dtype.is_float or spec.quantization is not None
        is_listed = self.operands is None or position in self.operands
        return is_real and is_listed and position < len(case.tensors) and bool(self.applies(case))

    def only_if(self, applies: Callable[[Case], object]) -> "Response":
        return replace(self, applies=applies)

    def requiring(self, holds: Callable[..., Array], rule: str) -> "Response":
        """`holds` gets the case and each operand's limits, and must be true everywhere."""

        def limits(case: Case, given: Sequence[Interval], accepted: Accepted) -> list[Interval]:
            require(holds(case, *given).all(), rule)
            return self.limits(case, given, accepted)

        return replace(self, limits=limits)

    def widened_by(
        self, slack: Callable[[Case, Sequence[Interval], Accepted], Array]
    ) -> "Response":
        """For an own error that can be larger between the points that the rule asks about."""

        def limits(case: Case, given: Sequence[Interval], accepted: Accepted) -> list[Interval]:
            ((low, high),), more = self.limits(case, given, accepted), slack(case, given, accepted)
            return [Interval(np.asarray(low - more), np.asarray(high + more))]

        return replace(self, limits=limits)


def error_at_largest(case: Case, given: Sequence[Interval], accepted: Accepted) -> Array:
    """A slack, where a result's own error grows with elements that hardly move the result."""
    ((low, high),) = accepted(case, [_nearest_and_farthest(each).upper for each in given])
    return np.asarray((high - low) / 2)


def _error_of_blend(case: Case, given: Sequence[Interval], accepted: Accepted) -> Array:
    """A rounded coordinate takes a little of a neighbour, whatever that is within its limits."""
    low, high = given[0]
    drift = _COORDINATE_ERROR * max(low.shape)
    return np.asarray(error_at_largest(case, given, accepted) + drift * (high - low).max(initial=0))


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


def _envelope(case: Case, corners: Iterable[list[Interval]]) -> list[Interval]:
    """Of what is accepted at the points where each result is least and greatest.

    A bound can jump, so between those points the largest own error may meet either extreme. There
    it may also reach one more number of the type.
    """

    def envelope(dtype: DType, *accepted: Interval) -> Interval:
        if not dtype.is_float:
            return hull(accepted)
        widths = [high - low for low, high in accepted]
        widest = np.max(widths, axis=0)
        is_only_flushed = widest <= dtype.smallest_normal
        spare = (np.where(is_only_flushed, 0.0, (widest - width) / 2) for width in widths)
        pairs = zip(accepted, spare, strict=True)
        ends = hull([Interval(low - more, high + more) for (low, high), more in pairs])
        below, above = (np.where(is_only_flushed, 0.0, dtype.spacing(end)) for end in ends)
        return Interval(np.asarray(ends.lower - below), np.asarray(ends.upper + above))

    return list(map(envelope, (spec.dtype for spec in case.outputs), *corners))


def _rising(case: Case, operands: Sequence[Interval], accepted: Accepted) -> list[Interval]:
    lowest = accepted(case, [each.lower for each in operands])
    highest = accepted(case, [each.upper for each in operands])
    return _envelope(case, [lowest, highest])


def rising(*operands: int, terms: Terms = reduced_terms) -> Response:
    """No result falls when an element of these operands rises. Without any, that holds for all."""
    return Response(_rising, operands or None, terms)


def _nearest_and_farthest(ends: Interval) -> Interval:
    """From zero."""
    farthest = np.where(abs(ends.lower) > abs(ends.upper), ends.lower, ends.upper)
    return ends if is_point(ends) else Interval(np.asarray(np.clip(0, *ends)), farthest)


def _by_size(case: Case, operands: Sequence[Interval], accepted: Accepted) -> list[Interval]:
    return _rising(case, list(map(_nearest_and_farthest, operands)), accepted)


def _multiplying(case: Case, operands: Sequence[Interval], accepted: Accepted) -> list[Interval]:
    ((low, high),) = _by_size(case, operands, accepted)
    size, has_either_sign = np.maximum(-low, high), (low <= 0) & (high >= 0)
    return [Interval(np.where(has_either_sign, -size, low), np.where(has_either_sign, size, high))]


def turning(turns: Callable[[Case, Interval], Iterable[Array | float]]) -> Response:
    """Each result has one element of each operand, and is monotone in it between some points.

    `turns` gives those, or at least the ones where a result within an operand's limits is extreme.
    """

    def limits(case: Case, given: Sequence[Interval], accepted: Accepted) -> list[Interval]:
        def points(ends: Interval) -> list[Array]:
            if is_point(ends):
                return [ends.lower]
            inside = (x for x in turns(case, ends) if ((ends.lower < x) & (x < ends.upper)).any())
            return [*ends, *(np.asarray(np.clip(turn, *ends)) for turn in inside)]

        return _envelope(case, (accepted(case, each) for each in product(*map(points, given))))

    return Response(limits)


def elementwise(*turns: float, operands: Collection[int] | None = None) -> Response:
    """As `turning`, where the points are the same in every call."""
    return replace(turning(lambda case, ends: turns), operands=operands)


def meeting(result: float) -> Response:
    """Elementwise in two operands, and monotone but where they are equal, which gives `result`."""

    def limits(case: Case, given: Sequence[Interval], accepted: Accepted) -> list[Interval]:
        (left, right), (ends,) = given, ELEMENTWISE.limits(case, given, accepted)
        may_meet = (left.lower <= right.upper) & (right.lower <= left.upper)
        return [hull([ends, Interval(*(np.where(may_meet, result, end) for end in ends))])]

    return Response(limits)


def reaching(reach: Reach, *operands: int, terms: Terms = reduced_terms) -> Response:
    """The one result moves by at most `reach`, from what the operands' centres give."""

    def limits(case: Case, given: Sequence[Interval], accepted: Accepted) -> list[Interval]:
        centres, radii = centres_and_radii(case, given)
        (at_centre,) = accepted(case, centres)
        return [_around(case, at_centre, reach(case, centres, radii))]

    return Response(limits, operands or None, terms)


def before_rounding(case: Case, accepted: Interval) -> Interval:
    """What rounds to the accepted floats. Limits that are moved on must start from there."""
    below, above = (case.outputs[0].dtype.spacing(end) / 2 for end in accepted)
    return Interval(accepted.lower - below, accepted.upper + above)


def _around(case: Case, at_centre: Interval, reach: Array) -> Interval:
    low, high = before_rounding(case, at_centre)
    reach = reach * (1 + _OWN_ERROR_OF_REACH)
    lower = np.where(reach == 0, at_centre.lower, low - reach)
    return Interval(lower, np.where(reach == 0, at_centre.upper, high + reach))


def products(
    terms: Terms, factors: int | None = 2, unsigned: Callable[[Case], Case] = lambda case: case
) -> Response:
    """Sums of products of the first operands (of all, for None), to which the others are added.

    `unsigned` gives the call with the sizes of any factors that its attributes state.
    """

    def limits(case: Case, given: Sequence[Interval], accepted: Accepted) -> list[Interval]:
        linear = case if activation_of(case) == "none" else case.with_attributes(activation=None)
        centres, radii = centres_and_radii(case, given)
        moves = _moves(centres, radii, len(given) if factors is None else factors)
        reach = sum((accepted(unsigned(linear), each)[0].upper for each in moves), np.zeros(()))
        (at_centre,) = accepted(linear, centres)
        result = _around(case, at_centre, reach)
        return [Interval(activated(case, result.lower), activated(case, result.upper))]

    return Response(limits, terms=terms)


def _moves(centres: Arrays, radii: Arrays, factors: int) -> Iterator[Arrays]:
    """One factor after another goes from its centre to its limits, and each time the sum moves
    by at most the same sum of that factor's radii and the others' sizes.
    """
    sizes = [abs(centre) + radius for centre, radius in zip(centres, radii, strict=True)]
    addends = list(radii[factors:])
    for at in range(factors):
        if any(each.any() for each in (radii[at], *addends)):
            yield [*sizes[:at], radii[at], *map(np.abs, centres[at + 1 : factors]), *addends]
            addends = [np.zeros_like(each) for each in addends]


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
BLENDING = rising(0).widened_by(_error_of_blend)
"""Each result is a mean of the first operand's elements around a coordinate."""
BY_SIZE = Response(_by_size)
"""No result falls when the size of an element rises."""
MULTIPLYING = Response(_multiplying)
"""Each result is a product of elements."""
DIVIDING = ELEMENTWISE.requiring(
    lambda case, left, right: (right.lower > 0) | (right.upper < 0), "a divisor must not be near 0"
)
CONVERTING = Response(lambda case, operands, accepted: [operands[0]], operands=[0])
"""The real number stays the same, between a float and a quantized type or between two of those."""
