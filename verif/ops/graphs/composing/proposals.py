"""Calls that may suit a tensor: an operator's own random ones, fitted to its shape."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from verif.core.call import Call
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.rule import IllegalCall
from verif.core.tensor import Shape, TensorSpec
from verif.ops import operator_named
from verif.ops.graphs.composing.kinds import operators_by_kind

MOST_ELEMENTS = 2048
"""Of any tensor in a random graph."""
_GUESSES = 4
_LENGTHS = (
    *[((1, 2), (3, 7), (3, 7), (2, 8))] * 4,
    ((1, 3), (2, 8), (3, 12)),
    ((1, 3), (2, 8), (3, 12)),
    ((2, 9), (3, 20)),
)
"""The ends of each, in a first input. Most have four axes, as windows need."""


class _Prompted(Stream):
    """Its first integers are a rank and lengths, which is how `random_shape` draws a shape."""

    def __init__(self, stream: Stream, shape: Shape) -> None:
        super().__init__(stream.integer(0, 2**62), "proposal")
        self._prompts = [len(shape), *shape]

    def integer(self, low: int, high: int) -> int:
        if self._prompts and low <= self._prompts[0] <= high:
            return self._prompts.pop(0)
        self._prompts.clear()
        return super().integer(low, high)


def proposals(op: str, shape: Shape, stream: Stream) -> list[Call]:
    """Legal calls in each of its types, on that shape if the operator lets itself be steered."""
    operator = operator_named(op)
    calls = operator.random_calls(operator, _Prompted(stream, shape))
    return [call.invocation() for call in calls if not call.rule] or _from_tables(op)


@cache
def _from_tables(op: str) -> list[Call]:
    cases = (case.invocation() for case in operator_named(op).cases() if not case.rule)
    return [Call(c.dtype, c.operands, c.attributes, c.outputs, data=c.data) for c in cases]


def positions_for(call: Call, dtype: DType) -> list[int]:
    """Where the call could take a computed tensor of the type."""
    return [at for at, spec in enumerate(call.tensors) if spec.dtype is dtype and not spec.constant]


def opened(call: Call) -> Call:
    """Static, and with its quantization left to be chosen for the tensors that it will get."""

    def open_specs(specs: Sequence[TensorSpec]) -> tuple[TensorSpec, ...]:
        return tuple(replace(spec, quantization=None, dynamic=()) for spec in specs)

    operands, outputs = open_specs(call.operands), open_specs(call.outputs)
    return Call(call.dtype, operands, call.attributes, outputs, data=call.data)


def fitted_to(op: str, call: Call, position: int, shape: Shape, stream: Stream) -> Call:
    """With that shape for one operand. Raises `IllegalCall` if no guess at the others is legal."""
    for _ in range(_GUESSES - 1):
        with suppress(IllegalCall):
            return _guess(op, call, position, shape, stream)
    return _guess(op, call, position, shape, stream)


def _guess(op: str, call: Call, position: int, shape: Shape, stream: Stream) -> Call:
    """Lengths that matched the operand's mostly follow it. Some match by chance, above all a 1."""
    old = call.operands[position].shape
    pairs = list(zip(reversed(old), reversed(shape), strict=False))

    def length(own: int) -> int:
        followed = [new for before, new in pairs if before == own]
        return stream.choice([*followed, *[own] * 4] if own == 1 else [*followed * 2, own])

    def adapted(spec: TensorSpec) -> TensorSpec:
        return spec.reshaped(shape if spec.shape == old else tuple(map(length, spec.shape)))

    if old != shape:
        call = call.but(operands=(*map(adapted, call.tensors), *call.parameters.values()))
    operator_named(op).inferred(call)
    return call


@cache
def candidates(
    dtype: DType, rank: int, count: int, formats: tuple[str, ...], is_inexact: bool
) -> list[list[str]]:
    """By kind, the operators that may take that many computed tensors of the type and rank."""

    def may_take(op: str) -> bool:
        ranks, written = _ranks_and_formats(op, dtype, count)
        follows_errors = operator_named(op).response is not None
        has_rank = len(ranks) > 1 or rank in ranks
        return has_rank and written.issuperset(formats) and (follows_errors or not is_inexact)

    by_kind = (list(filter(may_take, names)) for names in operators_by_kind().values())
    return [names for names in by_kind if names]


@cache
def _ranks_and_formats(op: str, dtype: DType, count: int) -> tuple[set[int], set[str]]:
    calls = [call for call in _samples(op) if len(positions_for(call, dtype)) >= count]
    types = {call.dtype for call in calls}
    formats = {form.format for form in operator_named(op).forms if types.intersection(form.types)}
    return {len(call.operands[0].shape) for call in calls}, formats


@cache
def _samples(op: str) -> list[Call]:
    """Of several ranks, unless the operator has only one."""
    stream = Stream(0, op)
    return [call for rank in (2, 3, 4) for call in proposals(op, (4,) * rank, stream)]


def small_shape(stream: Stream) -> Shape:
    return tuple(stream.integer(*ends) for ends in stream.choice(_LENGTHS))
