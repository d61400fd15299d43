"""Transposes that cancel, that sink through other nodes, or that spell another operator."""

from verif.core.tensor import Shape
from verif.ops.graphs.builder import Builder, Tensor
from verif.ops.graphs.patterns.table import Options, Pattern, grid
from verif.ops.graphs.patterns.terms import CUBE, Axes, usual
from verif.ops.kit.types import F16, F32, I32, QI8, QI16, QU8

_FORTH, _BACK = (1, 2, 0), (2, 0, 1)
"""Inverses of each other, and so not of themselves."""


def _transposed(graph: Builder, perm: Axes = _FORTH, shape: Shape = CUBE) -> Tensor:
    return graph("transpose", usual(graph, shape), perm=perm)


def _transposes(graph: Builder, then: Axes = _BACK) -> Tensor:
    return graph("transpose", _transposed(graph), perm=then)


_PASSED: dict[str, Options] = {
    "relu": {},
    "softmax": {"axis": 2},
    "reduce_mean": {"axes": (0,), "keep_dims": True},
    "cumsum": {"axis": 1},
    "pad": {"pads": ((1, 0), (0, 2), (0, 0))},
    "slice": {"begin": (1, 0, 2), "size": (4, 5, 3)},
    "tile": {"multiples": (2, 1, 1)},
    "reverse": {"axes": (0,)},
}
"""What a transpose can sink through, if the attributes are permuted to suit."""


def _around(graph: Builder, op: str, then: Axes = _BACK) -> Tensor:
    return graph("transpose", graph(op, _transposed(graph), **_PASSED[op]), perm=then)


def _around_constant(graph: Builder, op: str, shape: Shape) -> Tensor:
    result = graph(op, _transposed(graph), graph.constant(shape, (1.0, 2.0)))
    return graph("transpose", result, perm=_BACK)


def _around_two(graph: Builder, op: str, second: Axes = _FORTH) -> Tensor:
    operands = _transposed(graph), _transposed(graph, second)
    result = graph(op, *operands, axis=1 if op == "concat" else None)
    return graph("transpose", result, perm=_BACK)


def _before_dropped_axis(graph: Builder, op: str, axis: int) -> Tensor:
    """The transpose can go only if the two axes that are left are in their first order."""
    x = _transposed(graph, shape=(7, 7, 7))
    return graph(op, x, axis=axis) if op == "argmax" else graph(op, x, axes=(axis,))


def _of_unit_axes(graph: Builder, perm: Axes) -> Tensor:
    """A reshape, as long as the two long axes stay in order."""
    return graph("reshape", _transposed(graph, perm, (1, 8, 1, 8)), shape=(4, 16))


def _regrouped(graph: Builder, shape: Shape, split: Shape, perm: Axes, merged: Shape) -> Tensor:
    parts = graph("reshape", usual(graph, shape), shape=split)
    return graph("reshape", graph("transpose", parts, perm=perm), shape=merged)


def _depth_to_space(graph: Builder, perm: Axes) -> Tensor:
    """Channels first, with blocks of 2 and as many channels left."""
    return _regrouped(graph, (1, 8, 3, 3), (1, 2, 2, 2, 3, 3), perm, (1, 2, 6, 6))


def _space_to_depth(graph: Builder, perm: Axes) -> Tensor:
    return _regrouped(graph, (1, 2, 6, 6), (1, 2, 3, 2, 3, 2), perm, (1, 8, 3, 3))


def _channel_shuffle(graph: Builder, groups: int = 2, perm: Axes = (0, 2, 1, 3, 4)) -> Tensor:
    return _regrouped(graph, (1, 6, 3, 3), (1, groups, 6 // groups, 3, 3), perm, (1, 6, 3, 3))


def _there_and_back(graph: Builder, mode: str, layout: str = "NCHW") -> Tensor:
    x = graph("space_to_depth", usual(graph, (1, 4, 4, 4)), block=2, layout=layout)
    return graph("depth_to_space", x, block=2, layout=layout, mode=mode)


PATTERNS = [
    Pattern("transposes", _transposes, (F32,), near_misses=grid(then=(_FORTH, (2, 1, 0)))),
    Pattern("transposes", _transposes, (F16, I32, QI8, QI16), taps=0),
    Pattern(
        "transposes_around",
        _around,
        (F32,),
        grid(op=list(_PASSED)),
        grid(op=("relu", "softmax"), then=(_FORTH,)),
        taps=1,
    ),
    Pattern(
        "transposes_around",
        _around,
        (QI8,),
        grid(op=("relu", "softmax", "reduce_mean", "pad")),
        taps=0,
    ),
    Pattern(
        "transposes_around",
        _around_constant,
        (F32,),
        [
            {"op": "add", "shape": (5,)},
            {"op": "mul", "shape": (5, 5)},
            {"op": "prelu", "shape": (5, 1)},
        ],
        taps=0,
    ),
    Pattern(
        "transposes_around_two",
        _around_two,
        (F32,),
        grid(op=("sub", "concat")),
        grid(op=("sub", "concat"), second=(_BACK,)),
        taps=0,
    ),
    Pattern(
        "transpose_before",
        _before_dropped_axis,
        (F32,),
        grid(op=("reduce_max", "argmax"), axis=(2,)),
        grid(op=("reduce_max", "argmax"), axis=(0,)),
        taps=0,
    ),
    Pattern(
        "transpose_of_unit_axes",
        _of_unit_axes,
        (F32,),
        [{"perm": (2, 1, 3, 0)}],
        [{"perm": (0, 3, 2, 1)}],
        taps=0,
    ),
    Pattern(
        "depth_to_space",
        _depth_to_space,
        (F32,),
        grid(perm=((0, 3, 4, 1, 5, 2), (0, 1, 4, 2, 5, 3))),
        grid(perm=((0, 3, 4, 2, 5, 1), (0, 1, 2, 4, 3, 5))),
        taps=1,
    ),
    Pattern(
        "space_to_depth",
        _space_to_depth,
        (F32,),
        [{"perm": (0, 3, 5, 1, 2, 4)}],
        grid(perm=((0, 1, 3, 5, 2, 4), (0, 5, 3, 1, 2, 4))),
        taps=0,
    ),
    Pattern(
        "channel_shuffle",
        _channel_shuffle,
        (F32, QU8),
        grid(groups=(2, 3)),
        [{"perm": (0, 2, 1, 4, 3)}],
        taps=0,
    ),
    Pattern(
        "space_to_depth_and_back",
        _there_and_back,
        (F32,),
        grid(mode=("DCR",), layout=("NCHW", "NHWC")),
        [{"mode": "CRD"}],
        taps=0,
    ),
]
