"""The algebra by which compilers remove and merge elementwise nodes."""

from typing import Any

import numpy as np

from verif.core.tensor import Shape
from verif.ops.graphs.builder import Builder, Tensor
from verif.ops.graphs.patterns.layers import USUAL
from verif.ops.graphs.patterns.table import REAL_TYPES, Options, Pattern, grid
from verif.ops.graphs.patterns.terms import (
    CUBE,
    MATRIX,
    POSITIVE,
    SignedPowers,
    binary,
    usual,
    with_number,
)
from verif.ops.kit.types import F16, F32, I32, QI8, QI16, QU8


def _neutral(
    graph: Builder,
    op: str,
    number: float,
    shape: Shape = (),
    exchanged: bool = False,
    but_last: bool = False,
    activation: str | None = None,
) -> Tensor:
    """Between two other nodes, so that it can be removed. `but_last` spoils one element."""
    x = graph.input(MATRIX, POSITIVE if op == "div" and exchanged else USUAL)
    x = graph("add", x, graph.input(MATRIX, POSITIVE))
    values = np.full(shape, number, float)
    values.flat[-1] += but_last
    operands = (graph.given(values), x) if exchanged else (x, graph.given(values))
    return graph("negate", graph(op, *operands, activation=activation))


def _with_itself(graph: Builder, op: str, then: str) -> Tensor:
    """x - x and x / x are constants, but still give the next result their shape."""
    x = graph.input(MATRIX, POSITIVE)
    return graph(then, graph(op, x, x), graph.input(MATRIX[-1:], (-2.0, 4.0)))


def _two_constants(
    graph: Builder, first: str, second: str, exchanged: bool = False, activation: str | None = None
) -> Tensor:
    """One constant for each column, and then one for each row."""
    ends = (2.0, 5.0) if graph.dtype is I32 else (1.0, 2.0)
    x = graph(first, usual(graph, MATRIX), graph.constant(MATRIX[1:], ends), activation=activation)
    return binary(graph, second, x, graph.constant((MATRIX[0], 1), ends), exchanged)


def _times_reciprocal(
    graph: Builder, numerator: float = 1, shape: Shape = (), exchanged: bool = False
) -> Tensor:
    """In integers 1 / x is mostly 0, and the product is not y / x."""
    x = graph.input(MATRIX, (1.0, 4.0))
    reciprocal = with_number(graph, "div", x, numerator, shape, exchanged=True)
    return binary(graph, "mul", reciprocal, usual(graph, MATRIX), exchanged)


def _composed(graph: Builder, first: str, second: str) -> Tensor:
    needs_positive = first in ("log", "sqrt", "rcp")
    x = graph.input(MATRIX, POSITIVE) if needs_positive else usual(graph, MATRIX)
    return graph(second, graph(first, x))


def _negated_operand(graph: Builder, op: str, side: str, activation: str | None = None) -> Tensor:
    left, right = graph.input(MATRIX, USUAL), graph.input(MATRIX[-1:], POSITIVE)
    left = left if side == "right" else graph("negate", left)
    right = right if side == "left" else graph("negate", right)
    return graph(op, left, right, activation=activation)


def _powers(graph: Builder, first: float, second: float) -> Tensor:
    """After an even power the base may be negative, and the exponents do not just multiply."""
    x = graph.input(MATRIX, (-2.0, 2.0) if first == 2 else (0.5, 2.0))
    return with_number(graph, "pow", with_number(graph, "pow", x, first), second)


def _clip_after(graph: Builder, first: str, low: float, high: float) -> Tensor:
    """With the input added, since ranges that do not meet leave one number."""
    x = graph.input(MATRIX, (-4.0, 8.0))
    return graph("add", graph("clip", graph(first, x), min=float(low), max=float(high)), x)


def _select_by_negation(graph: Builder, test: str, negations: int = 1) -> Tensor:
    """A third of the compared pairs are equal, which tells `not less` from `greater`."""
    places = np.arange(MATRIX[0] * MATRIX[1]).reshape(MATRIX)
    left, right = (graph.given(each % 3, constant=False) for each in (places, places // 3))
    condition = graph(test, left, right)
    for _ in range(negations):
        condition = graph("logical_not", condition)
    chosen = usual(graph, MATRIX), usual(graph, MATRIX)
    return graph("select", condition, *chosen, dtype=graph.dtype)


_TWINS: dict[str, tuple[Options, Options]] = {
    "leaky_relu": ({"alpha": 0.25}, {"alpha": 0.5}),
    "softmax": ({"axis": 2}, {"axis": 1}),
    "gelu": ({"approximate": "none"}, {"approximate": "tanh"}),
    "reduce_max": ({"axes": (1,), "keep_dims": True}, {"axes": (1,), "keep_dims": False}),
    "cumsum": ({"axis": 1}, {"axis": 1, "reverse": True}),
    "transpose": ({"perm": (1, 2, 0)}, {"perm": (2, 0, 1)}),
    "mirrorpad": (
        {"pads": ((0, 0), (0, 0), (1, 1)), "mode": "reflect"},
        {"pads": ((0, 0), (0, 0), (1, 1)), "mode": "symmetric"},
    ),
}
"""For an operator, some attributes, and the same with one changed."""


def _twins(graph: Builder, op: str, differ: bool = False) -> Tensor:
    x, (same, changed) = graph.input(CUBE, USUAL), _TWINS[op]
    return graph("add", graph(op, x, **same), graph(op, x, **(changed if differ else same)))


def _binary_twins(
    graph: Builder, op: str, exchanged: bool = False, step: float = 0
) -> list[Tensor]:
    """Each has a constant of its own, and the second's last element is `step` more."""
    x, values = graph.input(MATRIX, USUAL), np.arange(1.0, MATRIX[1] + 1) / 4
    first = graph(op, x, graph.given(values))
    second = binary(graph, op, x, graph.given([*values[:-1], values[-1] + step]), exchanged)
    return [graph("negate", first), graph("negate", second)]


def _constant_sum(graph: Builder) -> Tensor:
    constants = (graph.constant(MATRIX, (-1.0, 3.0)) for _ in range(2))
    return graph("mul", graph("add", *constants), usual(graph, MATRIX))


def _pairs(*pairs: tuple[Any, Any], **more: Any) -> list[Options]:
    return [{"first": first, "second": second, **more} for first, second in pairs]


_TIMES_1, _PLUS_0 = {"op": "mul", "number": 1}, {"op": "add", "number": 0}
_OVER_1, _MINUS_0 = {"op": "div", "number": 1}, {"op": "sub", "number": 0}
_EXCHANGED = {"exchanged": True}

PATTERNS = [
    Pattern(
        "neutral",
        _neutral,
        (F32,),
        [_TIMES_1, _PLUS_0, _OVER_1, _MINUS_0, _TIMES_1 | _EXCHANGED, _PLUS_0 | {"shape": MATRIX}],
        [
            _OVER_1 | _EXCHANGED,
            _MINUS_0 | _EXCHANGED,
            _MINUS_0 | _EXCHANGED | {"shape": (2, 1, 1)},
            _TIMES_1 | {"shape": (2, 1, 1)},
            _PLUS_0 | {"shape": (1, 1, 1)},
            _TIMES_1 | {"shape": (11,), "but_last": True},
            _PLUS_0 | {"activation": "relu"},
            _TIMES_1 | {"activation": "relu6"},
            {"op": "mul", "number": 1.0005},
            {"op": "add", "number": 0.0005},
        ],
        taps=1,
    ),
    Pattern("neutral", _neutral, (F16, I32), [_TIMES_1], [_MINUS_0 | _EXCHANGED], taps=0),
    Pattern(
        "with_itself",
        _with_itself,
        (F32,),
        [{"op": "sub", "then": "add"}, {"op": "div", "then": "mul"}],
        [{"op": "sub", "then": "sub"}, {"op": "div", "then": "max"}],
        taps=0,
    ),
    Pattern(
        "two_constants",
        _two_constants,
        (F32,),
        _pairs(("add", "add"), ("mul", "mul"), ("add", "mul"), ("mul", "add"), ("sub", "sub")),
        [*_pairs(("sub", "sub"), exchanged=True), *_pairs(("add", "add"), activation="relu")],
    ),
    Pattern("two_constants", _two_constants, (F16, QI8, QU8, QI16), _pairs(("mul", "add")), taps=0),
    Pattern(
        "two_constants", _two_constants, (F32,), _pairs(("div", "div"), ("div", "mul")), taps=0
    ),
    Pattern(
        "two_constants",
        _two_constants,
        (I32,),
        _pairs(("add", "mul"), ("div", "div")),
        _pairs(("div", "mul"), ("mul", "div")),
        taps=0,
    ),
    Pattern("constant_sum", _constant_sum, REAL_TYPES, taps=0),
    Pattern(
        "times_reciprocal",
        _times_reciprocal,
        (F32,),
        [{}, _EXCHANGED],
        [{"numerator": 2}, {"shape": (2, 1, 1)}],
    ),
    Pattern("times_reciprocal", _times_reciprocal, (I32,), (), [{}], taps=0),
    Pattern(
        "composed",
        _composed,
        (F32,),
        _pairs(
            ("negate", "negate"),
            ("rcp", "rcp"),
            ("exp", "log"),
            ("log", "exp"),
            ("sqrt", "square"),
            ("sqrt", "rcp"),
            ("negate", "abs"),
            ("relu6", "relu1"),
        ),
        _pairs(("square", "sqrt"), ("abs", "negate"), ("negate", "relu"), ("negate", "floor")),
        taps=0,
    ),
    Pattern("composed", _composed, (QI8,), _pairs(("relu", "relu6"), ("relu6", "relu1")), taps=0),
    Pattern(
        "negated_operand",
        _negated_operand,
        (F32,),
        [*grid(op=("add",), side=("left", "right")), *grid(op=("sub", "div"), side=("both",))],
        [
            *grid(op=("sub", "mul"), side=("left",)),
            {"op": "add", "side": "left", "activation": "relu"},
            {"op": "mul", "side": "both", "activation": "relu6"},
        ],
        taps=0,
    ),
    SignedPowers(
        "powers",
        _powers,
        (F32,),
        _pairs((0.5, 2), (1, 3), (-1, -0.5), (2, 2)),
        _pairs((2, 0.5), (2, 1.5)),
        taps=0,
    ),
    Pattern("powers", _powers, (F16,), _pairs((0.5, 3)), taps=0),
    Pattern(
        "clip_after",
        _clip_after,
        (F32,),
        [{"first": "relu", "low": 1, "high": 5}, {"first": "relu6", "low": 1, "high": 7}],
        [
            {"first": "relu", "low": -2, "high": 5},
            {"first": "relu", "low": -3, "high": -1},
            {"first": "relu1", "low": 2, "high": 5},
        ],
        taps=1,
    ),
    Pattern(
        "select_by_negation",
        _select_by_negation,
        (F32,),
        grid(test=("less", "greater_equal", "equal")),
        [{"test": "less", "negations": 2}],
        taps=1,
    ),
    Pattern("select_by_negation", _select_by_negation, (I32, QI8), [{"test": "greater"}], taps=0),
    Pattern(
        "twins",
        _twins,
        (F32,),
        grid(op=("softmax", "transpose")),
        grid(op=list(_TWINS), differ=(True,)),
        taps=0,
    ),
    Pattern(
        "binary_twins",
        _binary_twins,
        (F32,),
        [{"op": "add"}, {"op": "mul", "exchanged": True}],
        [{"op": "sub", "exchanged": True}, {"op": "add", "step": 1}],
        taps=0,
    ),
]
