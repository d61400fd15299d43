"""Reductions, with the elementwise nodes, reshapes and other reductions around them."""

from verif.core.tensor import Shape
from verif.ops.graphs.builder import Builder, Tensor
from verif.ops.graphs.patterns.table import Pattern, grid
from verif.ops.graphs.patterns.terms import Axes, again, usual, with_number
from verif.ops.kit.types import F16, F32, I32, QI8, QI16, QU8

_CUBE = (7, 7, 7)
_SUM, _MEAN, _MAX, _MIN = "reduce_sum", "reduce_mean", "reduce_max", "reduce_min"


def _between_constants(
    graph: Builder, op: str, before: str = "mul", shape: Shape = (7,), negative: bool = False
) -> Tensor:
    """A constant that is even along the reduced axis, which is 1, can move past the reduction."""
    constant = graph.constant(shape, (-2.0, -1.0) if negative else (1.0, 2.0))
    reduced = graph(op, graph(before, usual(graph, _CUBE), constant), axes=(1,))
    return graph("add", reduced, graph.constant((7, 1), (-1.0, 1.0)))


def _sum_as_mean(graph: Builder, scaling: str, count: int = 7) -> Tensor:
    total = graph(_SUM, usual(graph, _CUBE), axes=(1,))
    return with_number(graph, scaling, total, count if scaling == "div" else 1 / count)


def _sum_of_squares(
    graph: Builder, op: str, other_input: bool = False, activation: str | None = None
) -> Tensor:
    x = usual(graph, _CUBE)
    squares = graph("mul", x, again(graph, x, other_input), activation=activation)
    return graph(op, squares, axes=(2,))


def _reduced_twice(
    graph: Builder, first: str, second: str, axes: Axes = (1, 1), keep_dims: bool = False
) -> Tensor:
    """Without `keep_dims`, the second axis counts among those that are left."""
    x = graph(first, usual(graph, (7, 3, 3, 7)), axes=axes[:1], keep_dims=keep_dims)
    return graph(second, x, axes=axes[1:], keep_dims=keep_dims)


def _reduced_and_reshaped(graph: Builder, op: str, shape: Shape = (5, 1, 5)) -> Tensor:
    """The reshape is `keep_dims` only if it puts the reduced axis back in its place."""
    x = usual(graph, (5, 5, 5))
    return graph("sub", x, graph("reshape", graph(op, x, axes=(1,)), shape=shape))


PATTERNS = [
    Pattern(
        "between_constants",
        _between_constants,
        (F32,),
        [*grid(op=(_SUM, _MEAN, _MAX)), *grid(op=(_MEAN, _MIN), before=("add",))],
        [
            *grid(op=(_SUM, _MAX), shape=((7, 1),)),
            {"op": _MAX, "negative": True},
            {"op": _SUM, "before": "add"},
            {"op": _MEAN, "shape": (3, 1, 1, 1)},
        ],
        taps=1,
    ),
    Pattern(
        "between_constants", _between_constants, (F16, QI8, QU8, QI16, I32), [{"op": _MAX}], taps=0
    ),
    Pattern(
        "between_constants",
        _between_constants,
        (QI8,),
        [{"op": _MIN}],
        [{"op": _MAX, "negative": True}],
        taps=0,
    ),
    Pattern(
        "sum_as_mean",
        _sum_as_mean,
        (F32, F16),
        grid(scaling=("mul", "div")),
        [{"scaling": "mul", "count": 6}],
    ),
    Pattern(
        "sum_of_squares",
        _sum_of_squares,
        (F32,),
        grid(op=(_SUM, _MEAN)),
        [{"op": _SUM, "other_input": True}, {"op": _MEAN, "activation": "relu6"}],
    ),
    Pattern(
        "twice",
        _reduced_twice,
        (F32,),
        [
            *({"first": op, "second": op} for op in (_SUM, _MEAN, _MAX)),
            {"first": _MEAN, "second": _MEAN, "axes": (1, 2), "keep_dims": True},
        ],
        [
            {"first": _MAX, "second": _MIN},
            {"first": _SUM, "second": _SUM, "axes": (1, 2)},
            {"first": _MEAN, "second": _SUM, "keep_dims": True},
        ],
    ),
    Pattern("twice", _reduced_twice, (I32, QI8, QU8), [{"first": _SUM, "second": _SUM}], taps=0),
    Pattern(
        "reduced_and_reshaped",
        _reduced_and_reshaped,
        (F32,),
        grid(op=(_MEAN, _MAX)),
        grid(op=(_MEAN,), shape=((5, 5, 1), (1, 5, 5))),
        taps=1,
    ),
]
