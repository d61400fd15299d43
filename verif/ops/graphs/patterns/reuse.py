"""Tensors that are read twice, left unread or resized, and moves that nearly cancel.

They only move data, so a device with a single type is tested for these faults too.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from verif.core.call import Call
from verif.core.tensor import Shape
from verif.ops.graphs.builder import Builder, Tensor
from verif.ops.graphs.patterns.flow import WIDE
from verif.ops.graphs.patterns.table import Pattern
from verif.ops.graphs.patterns.terms import CUBE, usual
from verif.ops.kit.types import BOOL, F16, F32, I8, I32, QI8, QI16, QU8

_EVERY_TYPE = (F32, F16, I8, I32, BOOL, QI8, QU8, QI16)
_FORTH, _BACK = (1, 2, 0), (2, 0, 1)


class _Repeated(Pattern):
    """The loaded model runs twice."""

    def calls(self) -> Iterator[Call]:
        return (call.invoked(2) for call in super().calls())


class _Resized(Pattern):
    """The loaded model then runs on a longer input, and on a shorter one."""

    def calls(self) -> Iterator[Call]:
        for call in super().calls():
            (first,) = call.operands
            length, *rest = first.shape
            later = (replace(first, shape=(length + more, *rest)) for more in (2, -1))
            yield call.but(operands=(first, *later), invocations=3)


def _turned(graph: Builder, shape: Shape = CUBE) -> Tensor:
    """An intermediate, whose buffer is the runtime's own."""
    return graph("transpose", usual(graph, shape), perm=_FORTH)


def _turned_twice(graph: Builder) -> Tensor:
    return graph("transpose", _turned(graph), perm=_FORTH)


def _turned_and_flattened(graph: Builder) -> Tensor:
    return graph("reshape", _turned(graph), shape=(5, 25))


def _turned_and_gathered(graph: Builder) -> Tensor:
    return graph("gather", _turned(graph), graph.given((4, 0, 3, 1, 2), I32), axis=1)


def _halves_exchanged(graph: Builder) -> Tensor:
    upper, lower = graph.several("unstack", usual(graph, (2, 7, 4)), axis=0)
    return graph("concat", lower, upper, axis=0)


def _read_again(graph: Builder) -> Tensor:
    x = _turned(graph)
    return graph("concat", graph("transpose", x, perm=_FORTH), x, axis=0)


def _also_an_output(graph: Builder) -> list[Tensor]:
    x = _turned(graph)
    return [graph("transpose", x, perm=_FORTH), x]


def _joined_with_itself(graph: Builder) -> Tensor:
    x = _turned(graph)
    return graph("concat", x, x, axis=1)


def _first_piece_unused(graph: Builder) -> list[Tensor]:
    return graph.several("unstack", usual(graph, (3, 7, 5)), axis=0)[1:]


def _turned_both_ways(graph: Builder) -> Tensor:
    x = usual(graph, CUBE)
    return graph("concat", *(graph("transpose", x, perm=perm) for perm in (_FORTH, _BACK)), axis=0)


def _constant_unstacked(graph: Builder) -> Tensor:
    x = graph.input((3, 9), WIDE) if graph.dtype.is_quantized else usual(graph, (3, 9))
    table = graph.constant(x.spec.reshaped((3, 3, 9)), x.ends)
    return graph("concat", *graph.several("unstack", table, axis=1), x, axis=0)


def _of_any_length(graph: Builder) -> Tensor:
    fixed = usual(graph, (3, 4, 5))
    x = graph.input(replace(fixed.spec, dynamic=(0,)), fixed.ends)
    return graph("transpose", graph("transpose", x, perm=_FORTH), perm=_FORTH)


_NEAR_MISSES: dict[str, Callable[[Builder], Tensor | Sequence[Tensor]]] = {
    "turned_twice": _turned_twice,
    "turned_and_flattened": _turned_and_flattened,
    "turned_and_gathered": _turned_and_gathered,
    "turned_both_ways": _turned_both_ways,
    "halves_exchanged": _halves_exchanged,
    "read_again": _read_again,
    "also_an_output": _also_an_output,
}
PATTERNS = [
    *(Pattern(name, write, _EVERY_TYPE, (), [{}]) for name, write in _NEAR_MISSES.items()),
    Pattern("joined_with_itself", _joined_with_itself, _EVERY_TYPE, taps=0),
    Pattern("first_piece_unused", _first_piece_unused, _EVERY_TYPE, taps=0),
    Pattern("constant_unstacked", _constant_unstacked, _EVERY_TYPE, taps=0),
    _Repeated("turned_twice_invoked", _turned_twice, _EVERY_TYPE, taps=0),
    _Resized("turned_twice_resized", _of_any_length, _EVERY_TYPE, taps=0),
]
