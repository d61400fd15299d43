"""The ways in which a loop goes wrong."""

from collections.abc import Callable, Sequence

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import only_formats
from verif.ops.control.bodies import InPlace, Sums
from verif.ops.control.family import IN_F32, Program, fault, in_each_invocation
from verif.ops.control.loops import Loop, While

_IN_ONNX = only_formats(["onnx"], "only ONNX's Loop has this")


def running(kind: type[Loop]) -> Program:
    return in_each_invocation(lambda case, operands, sums: kind(case, sums).outputs(operands))


def _tripping(count: Callable[[While, int], int]) -> Program:
    """With another number of trips, from the attributes and the counter's start."""

    class Miscounting(Loop):
        def trips(self, start: int) -> int:
            return count(self.case.attributes, start)

    return running(Miscounting)


def _first_trips_kept(case: Case[While], operands: Arrays, sums: Sums) -> list[Array]:
    trips = case.attributes.trips(operands[0].item())
    return _tripping(lambda stated, start: trips)(case, operands, sums)


class _NotFedBack(Loop):
    def fed_back(self, states: Sequence[Arrays]) -> Arrays:
        return states[0]


class _WrittenByBody(Loop):
    def outputs(self, operands: Arrays) -> list[Array]:
        outputs = super().outputs(operands)
        return outputs if self.trips(operands[0].item()) else list(map(np.zeros_like, outputs))


class _SharedCounter(Loop):
    def states(self, start: int, values: Arrays, depth: int) -> list[Arrays]:
        states = super().states(start, values, depth)
        return states[:2] if depth > 1 else states


class _BranchHoisted(Loop):
    def trip(self, counter: int, number: int, values: Arrays, depth: int) -> Arrays:
        return super().trip(counter - number, number, values, depth)


class _NumberedFromOne(Loop):
    def trip(self, counter: int, number: int, values: Arrays, depth: int) -> Arrays:
        return super().trip(counter, number + 1, values, depth)


class _ScannedBeforeBody(Loop):
    def scanned(self, states: Sequence[Arrays]) -> Array:
        return super().scanned([states[0], *states[:-1]])


class _ScannedByReference(Loop):
    def scanned(self, states: Sequence[Arrays]) -> Array:
        return super().scanned([states[-1]] * len(states))


def _has_both_ends(case: Case[While]) -> bool:
    stated = case.attributes
    return stated.max_trips is not None and max(stated.max_trips, stated.limit) < 1000


LOOP_FAULTS = (
    fault(
        "body_runs_at_least_once",
        "the condition is first tested after a trip",
        _tripping(lambda stated, start: max(1, stated.trips(start))),
    ),
    fault(
        "condition_a_trip_late",
        "the condition reads the values from before the last trip, so there is one trip more",
        _tripping(lambda stated, start: stated.trips(start) + (stated.trips(start) > 0)),
    ),
    fault(
        "last_trip_discarded",
        "the results of the trip that ends the loop are not kept",
        _tripping(lambda stated, start: stated.trips(start) - 1),
    ),
    fault(
        "at_most_255_trips",
        "a loop stops after 255 trips",
        _tripping(lambda stated, start: min(255, stated.trips(start))),
        lambda case: case.attributes.limit > 255,
    ),
    fault(
        "trip_count_cached",
        "every invocation makes as many trips as the first",
        _first_trips_kept,
        lambda case: case.invocations > 1,
    ),
    fault("results_not_fed_back", "every trip reads the node's inputs", running(_NotFedBack)),
    fault(
        "no_trip_leaves_outputs_unwritten",
        "only the body writes the outputs, so a loop without a trip gives zeros",
        running(_WrittenByBody),
    ),
    fault(
        "carried_values_overwritten",
        "a carried value is stored over one that has yet to move",
        running(Loop),
        lambda case: case.attributes.body == "rotate",
        sums=InPlace,
    ),
    fault(
        "nested_loops_share_counter",
        "an inner loop advances the counter of the loop around it",
        running(_SharedCounter),
        lambda case: case.attributes.depth > 1,
        IN_F32,
    ),
    fault(
        "branch_hoisted",
        "a conditional in the body takes the branch of the first trip in every trip",
        running(_BranchHoisted),
        lambda case: case.attributes.first_body,
        IN_F32,
    ),
    fault(
        "trip_count_ignored",
        "a Loop with a condition ignores its trip count",
        _tripping(lambda stated, start: stated.limit - start),
        _has_both_ends,
        IN_F32,
        _IN_ONNX,
    ),
    fault(
        "condition_ignored",
        "a Loop with a trip count ignores its condition",
        _tripping(lambda stated, start: stated.max_trips or 0),
        _has_both_ends,
        IN_F32,
        _IN_ONNX,
    ),
    fault(
        "iterations_numbered_from_1",
        "the body's iteration number starts at 1",
        running(_NumberedFromOne),
        lambda case: case.attributes.adds_trip_number,
        IN_F32,
        _IN_ONNX,
    ),
    fault(
        "scan_output_a_trip_late",
        "a scan output holds the values from before each trip",
        running(_ScannedBeforeBody),
        lambda case: case.attributes.scan_output,
        IN_F32,
        _IN_ONNX,
    ),
    fault(
        "scan_output_not_copied",
        "every row of a scan output is the buffer that the last trip wrote",
        running(_ScannedByReference),
        lambda case: case.attributes.scan_output,
        IN_F32,
        _IN_ONNX,
    ),
)
