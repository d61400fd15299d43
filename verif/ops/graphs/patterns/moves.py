"""Reshapes, cuts, joins, pads and copies that cancel or merge."""

from verif.core.tensor import Shape
from verif.ops.graphs.builder import Builder, Tensor
from verif.ops.graphs.patterns.layers import USUAL
from verif.ops.graphs.patterns.table import Pattern, grid
from verif.ops.graphs.patterns.terms import Axes, number_like, part, usual
from verif.ops.kit.types import F16, F32, I32, I64, QI8, QI16, QU8

_SQUARE = (8, 8)


def _reshapes(graph: Builder, back: Shape = _SQUARE, bias: Shape | None = None) -> Tensor:
    """A bias between them is broadcast over the inner shape, and not over the outer one."""
    x = graph("reshape", usual(graph, _SQUARE), shape=(8, 2, 4))
    if bias:
        x = graph("add", x, graph.constant(bias, USUAL))
    return graph("reshape", x, shape=back)


def _squeezed_and_expanded(graph: Builder, axis: int) -> Tensor:
    """The sum broadcasts the result, which shows where its unit axis is."""
    x = usual(graph, (5, 1, 5))
    moved = graph("expand_dims", graph("squeeze", x, axes=(1,)), axis=axis)
    return graph("add", moved, graph.constant((5, 5, 5), USUAL))


def _split_and_joined(
    graph: Builder, cut: str = "split", order: Axes = (0, 1, 2), axis: int = 1
) -> Tensor:
    x = usual(graph, (3, 3, 7))
    if cut == "split":
        parts, join = graph.several("split", x, axis=1, count=3), "concat"
    else:
        parts, join = graph.several("unstack", x, axis=1), "stack"
    return graph(join, *(parts[each] for each in order), axis=axis)


def _sliced_and_joined(graph: Builder, cuts: tuple[tuple[int, int], ...], axis: int = 1) -> Tensor:
    x = usual(graph, _SQUARE)
    return graph("concat", *(part(graph, x, 1, *each) for each in cuts), axis=axis)


def _joined_and_cut(
    graph: Builder, cut: str = "slices", at: int = 8, axis: int = 1
) -> list[Tensor]:
    """Cut at 8 along axis 1, it gives back the two inputs."""
    joined = graph("concat", usual(graph, (16, 8)), usual(graph, (16, 8)), axis=1)
    if cut == "split":
        parts = graph.several("split", joined, axis=axis, sizes=(at, 16 - at))
    else:
        parts = [part(graph, joined, axis, 0, at), part(graph, joined, axis, at, 16)]
    return [graph("relu", each) for each in parts]


def _joined_twice(graph: Builder, axis: int) -> Tensor:
    inner = graph("concat", usual(graph, (6, 2)), usual(graph, (6, 4)), axis=1)
    return graph("concat", usual(graph, (6, 6)), inner, axis=axis)


def _strided_twice(graph: Builder, strides: tuple[int, int]) -> Tensor:
    """Each leaves out the first element that it meets."""
    x = usual(graph, (7, 30))
    for stride in strides:
        length = x.shape[1]
        begin, end = (1, length) if stride > 0 else (length - 2, -length - 1)
        x = graph("strided_slice", x, begin=(0, begin), end=(7, end), strides=(1, stride))
    return x


def _padded(graph: Builder, x: Tensor, fill: float | str) -> Tensor:
    pads = ((0, 1), (2, 1))
    if isinstance(fill, str):
        return graph("mirrorpad", x, pads=pads, mode=fill)
    return graph("pad", x, number_like(graph, x, fill), pads=pads)


def _padded_twice(graph: Builder, first: float | str, second: float | str) -> Tensor:
    return _padded(graph, _padded(graph, usual(graph, (6, 6)), first), second)


def _padded_and_sliced(graph: Builder, begin: Axes) -> Tensor:
    return graph("slice", _padded(graph, usual(graph, _SQUARE), 1), begin=begin, size=_SQUARE)


def _gathered(graph: Builder, x: Tensor, indices: int | Axes, axis: int) -> Tensor:
    return graph("gather", x, graph.given(indices, I64), axis=axis)


def _gathers_as_split(graph: Builder, indices: Axes, last_axis: int = 0) -> list[Tensor]:
    """As queries, keys and values are taken from one projection."""
    x = graph("relu", graph.input((3, 3, 17), (-1.0, 4.0)))
    return [_gathered(graph, x, *each) for each in zip(indices, (0, 0, last_axis), strict=True)]


def _gathered_twice(graph: Builder, then: Axes, axis: int = 0) -> Tensor:
    x = _gathered(graph, usual(graph, (4, 4, 4)), (1, 2, 3, 0), 0)
    return _gathered(graph, x, then, axis)


def _copied_and_added(graph: Builder, copy: str, other: Shape, rows: int = 1) -> Tensor:
    """The sum can broadcast by itself only a unit axis, and only to its other operand's length."""
    x = usual(graph, (rows, 8))
    if copy == "tile":
        copies = graph("tile", x, multiples=(8 // rows, 1))
    else:
        copies = graph("broadcastto", x, shape=_SQUARE)
    return graph("add", copies, usual(graph, other))


_HALVES = ((0, 4), (4, 8))

PATTERNS = [
    Pattern(
        "reshapes",
        _reshapes,
        (F32,),
        [{}, {"back": (4, -1)}],
        [{"bias": (2, 1)}, {"bias": (2, 1, 1, 1), "back": (-1, 8)}],
    ),
    Pattern(
        "squeezed_and_expanded",
        _squeezed_and_expanded,
        (F32,),
        [{"axis": 1}],
        grid(axis=(0, -1)),
        taps=0,
    ),
    Pattern(
        "split_and_joined",
        _split_and_joined,
        (F32,),
        grid(cut=("split", "unstack")),
        [*grid(order=((0, 2, 1), (0, 1, 1), (0, 1))), *grid(cut=("split", "unstack"), axis=(0,))],
        taps=1,
    ),
    Pattern("split_and_joined", _split_and_joined, (F16, I32, QU8, QI16), taps=0),
    Pattern(
        "sliced_and_joined",
        _sliced_and_joined,
        (F32, QI8),
        [{"cuts": _HALVES}],
        [
            *grid(cuts=(_HALVES[::-1], ((0, 5), (4, 7)), ((0, 3), (4, 8)))),
            {"cuts": _HALVES, "axis": 0},
        ],
        taps=0,
    ),
    Pattern(
        "joined_and_cut",
        _joined_and_cut,
        (F32,),
        grid(cut=("slices", "split")),
        [*grid(cut=("slices", "split"), at=(7,)), *grid(cut=("slices", "split"), axis=(0,))],
        taps=1,
    ),
    Pattern("joined_twice", _joined_twice, (F32,), [{"axis": 1}], [{"axis": 0}], taps=0),
    Pattern(
        "strided_twice",
        _strided_twice,
        (F32,),
        grid(strides=((1, 1), (2, 2))),
        grid(strides=((-1, -1), (2, -1))),
        taps=0,
    ),
    Pattern(
        "padded_twice",
        _padded_twice,
        (F32, QI8),
        [{"first": 1, "second": 1}],
        [{"first": 1, "second": 0}, {"first": "reflect", "second": "reflect"}],
        taps=0,
    ),
    Pattern(
        "padded_and_sliced",
        _padded_and_sliced,
        (F32,),
        [{"begin": (0, 2)}],
        [{"begin": (1, 1)}],
        taps=0,
    ),
    Pattern(
        "gathers_as_split",
        _gathers_as_split,
        (F32,),
        grid(indices=((0, 1, 2), (2, 0, 1))),
        [{"indices": (0, 1, 1)}, {"indices": (0, 1, 2), "last_axis": 1}],
        taps=0,
    ),
    Pattern(
        "gathered_twice",
        _gathered_twice,
        (F32,),
        grid(then=((3, 0, 1, 2), (0, 1, 2, 3))),
        [{"then": (1, 2, 3, 0)}, {"then": (3, 0, 1, 2), "axis": 1}],
        taps=0,
    ),
    Pattern(
        "copied_and_added",
        _copied_and_added,
        (F32,),
        grid(copy=("tile", "broadcast"), other=(_SQUARE,)),
        [{"copy": "broadcast", "other": (8,)}, {"copy": "tile", "other": _SQUARE, "rows": 2}],
        taps=0,
    ),
]
