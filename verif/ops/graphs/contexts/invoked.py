"""Further invocations of one loaded model, with other data and, if it can be, other lengths."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dag import GRAPH
from verif.core.dtypes import DType
from verif.core.formats import OUTSIDE_TOSA
from verif.core.rule import IllegalCall
from verif.core.tensor import TensorSpec
from verif.ops import operator_named
from verif.ops.graphs.contexts.examples import Examples
from verif.ops.graphs.contexts.writing import Inapplicable, alone, as_case
from verif.ops.graphs.evaluation import rounds

_Growth = Mapping[int, int]
"""From a length to the step by which it can grow. Equal lengths are taken to belong together."""
_STEPS = (1, 2, 0)
"""For each invocation: the second is larger than the first, and the third smaller than both."""


def invoked(examples: Examples) -> list[Call]:
    if examples.operator.keeps_state:
        raise Inapplicable("its own cases have several invocations")
    if not examples.best.inputs:
        raise Inapplicable("it has no run-time input")
    resized = [call.variant("resized") for call in islice(_resizings(examples), 1)]
    if not resized:
        return [alone(examples.best).invoked(2)]
    return [*resized, *(alone(case).invoked(2) for case in _for_fixed_lengths(examples))]


def _for_fixed_lengths(examples: Examples) -> list[Case]:
    """TOSA and microcontrollers cannot resize. A kernel that rounds may leave stale sums there."""
    if not rounds(examples.best):
        return []
    case = (examples.ranked(DType.QI8) or [examples.best])[0]
    return [case] if examples.operator.formats_of(case, ("tflite", "tosa")) else []


def _resizings(examples: Examples) -> Iterator[Call]:
    """Those for which each of the call's formats has one model that suits all the lengths."""
    for case in examples.ranked(examples.usual_type):
        formats = examples.operator.formats_of(case, OUTSIDE_TOSA)
        for growth in _growths(case) if formats else ():
            with suppress(IllegalCall):
                call = _resized(case, growth)
                if operator_named(GRAPH).formats_of(as_case(call), formats) == formats:
                    yield call


def _growths(case: Case) -> Iterator[_Growth]:
    """The first and the last length that can grow, and then each of them alone."""
    largest = max(case.inputs, key=lambda spec: spec.size)
    found = [growth for length in largest.shape if (growth := _growth_of(case, length))]
    if found and found[0] != found[-1]:
        yield {**found[0], **found[-1]}
        yield found[0]
    yield from found[-1:]


def _growth_of(case: Case, length: int) -> _Growth:
    """A length that must stay a multiple of something grows by itself."""
    for step in (1, length):
        with suppress(IllegalCall):
            for steps in filter(None, _STEPS):
                operands = _grown(case, {length: step}, steps)
                operator_named(case.op).inferred(case.but(operands=operands))
            return {length: step}
    return {}


def _grown(case: Case, growth: _Growth, steps: int) -> tuple[TensorSpec, ...]:
    def grown(spec: TensorSpec) -> TensorSpec:
        dynamic = tuple(axis for axis, length in enumerate(spec.shape) if length in growth)
        shape = tuple(length + steps * growth.get(length, 0) for length in spec.shape)
        return spec if spec.constant else replace(spec, shape=shape, dynamic=dynamic)

    return (*map(grown, case.tensors), *case.parameters.values())


def _resized(case: Case, growth: _Growth) -> Call:
    first, *later = (_grown(case, growth, steps) for steps in _STEPS)
    inputs = [spec for each in later for spec in each if not spec.constant]
    call = alone(case.but(operands=first))
    return call.but(operands=(*call.operands, *inputs), invocations=len(_STEPS))
