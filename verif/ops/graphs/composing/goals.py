"""Which type, formats and operator each random graph aims at."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from verif.core.call import Call
from verif.core.dag import GRAPH
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.errors import InputError
from verif.core.formats import FORMATS
from verif.ops import operator_named
from verif.ops.graphs.composing.composer import Goal, composed
from verif.ops.kit.types import F16, F32, I32, QI8, QI16, QU8

_ONNX, _TFLITE, _BOTH = ("onnx",), ("tflite",), ("tflite", "onnx")
_WEIGHTS: dict[DType, dict[tuple[str, ...], int]] = {
    F32: {_BOTH: 16, _ONNX: 14, _TFLITE: 8, ("tf",): 3, ("tosa",): 3, FORMATS: 2},
    QI8: {_BOTH: 14, _ONNX: 6, _TFLITE: 11, ("tosa",): 4},
    F16: {_ONNX: 4, ("tosa",): 1},
    QU8: {_BOTH: 3, _ONNX: 1, _TFLITE: 1},
    QI16: {_TFLITE: 4},
    I32: {_BOTH: 2, _ONNX: 1, _TFLITE: 1, ("tosa",): 1},
}
"""Of a hundred graphs. The formats are those whose runtimes have many kernels for the type."""
_ATTEMPTS, _ATTEMPTS_AT_A_GOAL = 96, 4


@dataclass(frozen=True)
class Scope:
    """What a graph must have: one of each list. An empty list sets no limit."""

    ops: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()
    formats: tuple[str, ...] = ()

    @cached_property
    def goals(self) -> list[list[Goal]]:
        """For each operator that can be in such a graph. Likelier goals are listed more often."""
        found = [goals for op in self.ops or [None] if (goals := self._goals_around(op))]
        if not found:
            raise InputError(f"no random graph {self.description()}")
        return found

    @cached_property
    def widened(self) -> "Scope":
        return Scope(self.ops)

    def _goals_around(self, op: str | None) -> list[Goal]:
        operator = operator_named(op or GRAPH)

        def suits(dtype: DType, formats: Sequence[str]) -> bool:
            written = {form.format for form in operator.forms if dtype in form.types}
            return written.issuperset(formats) and self.admits(dtype, formats)

        usual = [
            (dtype, formats)
            for dtype, weights in _WEIGHTS.items()
            for formats, weight in weights.items()
            for _ in range(weight)
        ]
        others = product(operator_named(GRAPH).types, ((name,) for name in FORMATS))
        cells = [each for each in usual if suits(*each)] or [x for x in others if suits(*x)]
        return [Goal(dtype, formats, [[op]] if op else ()) for dtype, formats in cells]

    def admits(self, dtype: DType, formats: Collection[str]) -> bool:
        has_format = not self.formats or any(name in self.formats for name in formats)
        return has_format and (not self.dtypes or dtype in self.dtypes)

    def description(self) -> str:
        limits = {
            "contains": self.ops,
            "has the type": self.dtypes,
            "has a model in": () if len(self.formats) == len(FORMATS) else self.formats,
        }
        return " and ".join(f"{verb} {' or '.join(x)}" for verb, x in limits.items() if x)


def random_call(stream: Stream, scope: Scope) -> Call:
    """A narrower type or format keeps the stream's graph if that fits, and else draws another."""
    graph = operator_named(GRAPH)
    narrow, goals = scope.goals, stream.choice(scope.widened.goals)
    first, second = (Stream(stream.integer(0, 2**62), "graph") for _ in range(2))
    call = _composed(goals, first)
    if call and scope.admits(call.dtype, graph.formats_of(graph.case_of(call))):
        return call
    for at in second.permutation(len(narrow)):
        if call := _composed(narrow[at], second):
            return call
    raise InputError(f"no random graph was found that {scope.description()}")


def _composed(goals: Sequence[Goal], stream: Stream) -> Call | None:
    for attempt in range(_ATTEMPTS):
        if attempt % _ATTEMPTS_AT_A_GOAL == 0:
            goal = stream.choice(goals)
        if call := composed(goal, stream):
            return call
    return None
