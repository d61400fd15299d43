"""Layer, RMS and L2 normalization, node by node as exporters write them."""

from verif.core.tensor import Shape
from verif.ops.graphs.builder import Builder, Tensor
from verif.ops.graphs.patterns.layers import USUAL
from verif.ops.graphs.patterns.table import Pattern
from verif.ops.graphs.patterns.terms import (
    CUBE,
    POSITIVE,
    Axes,
    SignedPowers,
    again,
    binary,
    squared,
    with_number,
)
from verif.ops.kit.types import F16, F32, QI8

_EPSILON = 0.25
"""Far above the usual one, so that it shows if a fused kernel loses it."""
_SCALES, _BIASES = (0.5, 2.0), (-1.0, 1.0)
_ROW, _COLUMN, _PLANE = (5,), (5, 1), (5, 5)


def _root(graph: Builder, variance: Tensor, epsilon: str) -> Tensor:
    if epsilon == "epsilon_outside":
        return with_number(graph, "add", graph("sqrt", variance), _EPSILON)
    if epsilon == "epsilon_by_row":
        return graph("sqrt", graph("add", variance, graph.constant(_COLUMN, _SCALES)))
    if epsilon == "epsilon_fed":
        return graph("sqrt", graph("add", variance, graph.input((), _SCALES)))
    is_first = epsilon == "epsilon_first"
    return graph("sqrt", with_number(graph, "add", variance, _EPSILON, exchanged=is_first))


def _affine(graph: Builder, x: Tensor, scale: Shape, bias: Shape) -> Tensor:
    scaled = graph("mul", x, graph.constant(scale, _SCALES))
    return graph("add", scaled, graph.constant(bias, _BIASES))


def _layer_norm(
    graph: Builder,
    axes: Axes = (-1,),
    variance_axes: Axes | None = None,
    keep_dims: bool = True,
    opset: int | None = None,
    square: str = "pow",
    exponent: float = 2,
    epsilon: str = "epsilon_last",
    scale: Shape = _ROW,
    bias: Shape = _ROW,
    exchanged: bool = False,
    other_input: bool = False,
) -> Tensor:
    x = graph.input(CUBE, USUAL)
    mean = graph("reduce_mean", x, axes=axes, keep_dims=keep_dims, opset=opset)
    centred = binary(graph, "sub", again(graph, x, other_input), mean, exchanged)
    squares, axes = squared(graph, centred, square, exponent), variance_axes or axes
    variance = graph("reduce_mean", squares, axes=axes, keep_dims=keep_dims, opset=opset)
    return _affine(graph, graph("div", centred, _root(graph, variance, epsilon)), scale, bias)


def _keras_layer_norm(
    graph: Builder, axes: Axes = (-1,), exchanged: bool = False, other_input: bool = False
) -> Tensor:
    """The mean goes into the bias, as in a batch norm."""
    x = graph.input(CUBE, USUAL)
    mean = graph("reduce_mean", x, axes=axes, keep_dims=True)
    variance = graph("reduce_mean", graph("squared_difference", x, mean), axes=axes, keep_dims=True)
    inverse = graph("rsqrt", with_number(graph, "add", variance, _EPSILON))
    factor = graph("mul", inverse, graph.constant(_ROW, _SCALES))
    bias = graph.constant(_ROW, _BIASES)
    shift = binary(graph, "sub", bias, graph("mul", mean, factor), exchanged)
    return graph("add", graph("mul", again(graph, x, other_input), factor), shift)


def _skip_layer_norm(
    graph: Builder, skip: Shape = CUBE, bias: Shape | None = None, axis: int = -1, join: str = "add"
) -> Tensor:
    x = graph.input(CUBE, USUAL)
    if bias:
        x = graph("add", x, graph.constant(bias, USUAL))
    total = graph(join, x, graph.input(skip, USUAL))
    weights = graph.constant(CUBE[axis:], _SCALES), graph.constant(CUBE[axis:], _BIASES)
    return graph("layer_norm", total, *weights, axis=axis, epsilon=_EPSILON)


def _rms_norm(
    graph: Builder,
    inverse: str = "div",
    square: str = "pow",
    exponent: float = 2,
    axes: Axes = (-1,),
    keep_dims: bool = True,
    count: int | None = None,
    epsilon: str = "epsilon_last",
    scale: Shape = _ROW,
    exchanged: bool = False,
    other_input: bool = False,
) -> Tensor:
    """With a `count`, the mean is a sum times its reciprocal."""
    x = graph.input(CUBE, POSITIVE if exchanged else USUAL)
    squares = squared(graph, x, square, exponent)
    mean = graph("reduce_sum" if count else "reduce_mean", squares, axes=axes, keep_dims=keep_dims)
    if count:
        mean = with_number(graph, "mul", mean, 1 / count)
    x = again(graph, x, other_input)
    if inverse == "rsqrt":
        normal = graph("mul", x, graph("rsqrt", with_number(graph, "add", mean, _EPSILON)))
    elif inverse == "one_over":
        normal = graph("mul", x, graph("div", graph.number(1), _root(graph, mean, epsilon)))
    else:
        normal = binary(graph, "div", x, _root(graph, mean, epsilon), exchanged)
    return graph("mul", normal, graph.constant(scale, _SCALES))


def _l2_norm(
    graph: Builder,
    guard: str = "max",
    inverse: str = "rsqrt",
    square: str = "square",
    exponent: float = 2,
    axes: Axes = (-1,),
    keep_dims: bool = True,
    least: float = 1e-12,
    other_input: bool = False,
) -> Tensor:
    """`guard` keeps the sum of squares at `least` or more. Fused kernels have a fixed one."""
    x = graph.input(CUBE, USUAL)
    total = graph("reduce_sum", squared(graph, x, square, exponent), axes=axes, keep_dims=keep_dims)
    total, x = with_number(graph, guard, total, least), again(graph, x, other_input)
    if inverse == "rsqrt":
        return graph("mul", x, graph("rsqrt", total))
    return graph("div", x, graph("sqrt", total))


_BY_RSQRT = {"inverse": "rsqrt", "square": "mul"}
_BY_DIV = {"inverse": "div", "square": "pow"}

PATTERNS = [
    SignedPowers(
        "layer_norm",
        _layer_norm,
        (F32,),
        [
            {},
            {"opset": 18},
            {"square": "mul"},
            {"epsilon": "epsilon_first"},
            {"axes": (-2, -1), "scale": _PLANE, "bias": _PLANE},
        ],
        [
            {"axes": (-2,)},
            {"axes": (-3, -1), "scale": _PLANE, "bias": _PLANE},
            {"axes": (-2, -1)},
            {"variance_axes": (-2,)},
            {"keep_dims": False},
            {"exponent": 4},
            {"epsilon": "epsilon_outside"},
            {"epsilon": "epsilon_by_row"},
            {"epsilon": "epsilon_fed"},
            {"scale": _COLUMN, "bias": _COLUMN},
            {"bias": (2, 1, 1, 5)},
            {"exchanged": True},
            {"other_input": True},
        ],
    ),
    Pattern(
        "keras_layer_norm",
        _keras_layer_norm,
        (F32,),
        near_misses=[{"axes": (-2,)}, {"exchanged": True}, {"other_input": True}],
        taps=1,
    ),
    Pattern(
        "skip_layer_norm",
        _skip_layer_norm,
        (F32,),
        [{}, {"bias": _ROW}, {"skip": (1, 5, 5)}],
        [{"axis": 1}, {"bias": _COLUMN}, {"skip": (5, 1, 5)}, {"join": "sub"}],
    ),
    SignedPowers(
        "rms_norm",
        _rms_norm,
        (F32,),
        [{}, {"inverse": "one_over"}, _BY_RSQRT, _BY_RSQRT | {"count": 5}],
        [
            {"axes": (-2,)},
            {"keep_dims": False},
            {"exponent": 4},
            {"epsilon": "epsilon_outside"},
            {"epsilon": "epsilon_by_row"},
            {"scale": _COLUMN},
            {"exchanged": True},
            {"other_input": True},
            _BY_RSQRT | {"count": 4},
            _BY_RSQRT | {"axes": (-2,)},
            _BY_RSQRT | {"keep_dims": False},
            _BY_RSQRT | {"other_input": True},
        ],
        taps=2,
    ),
    SignedPowers(
        "l2_norm",
        _l2_norm,
        (F32,),
        [{}, _BY_DIV, _BY_DIV | {"guard": "add"}],
        [
            {"axes": (-2,)},
            {"least": 25},
            _BY_DIV | {"guard": "add", "least": 4},
            _BY_DIV | {"keep_dims": False},
            _BY_DIV | {"exponent": 4},
            {"other_input": True},
        ],
        taps=1,
    ),
    SignedPowers("layer_norm", _layer_norm, (F16,), taps=0),
    Pattern("keras_layer_norm", _keras_layer_norm, (F16, QI8), taps=0),
    Pattern("skip_layer_norm", _skip_layer_norm, (F16,), taps=0),
    Pattern("rms_norm", _rms_norm, (F16, QI8), [_BY_RSQRT], taps=0),
]
