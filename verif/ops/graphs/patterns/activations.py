"""Activations, node by node as exporters write them."""

import math

from verif.core.tensor import Shape
from verif.ops.graphs.builder import Builder, Tensor
from verif.ops.graphs.patterns.layers import USUAL
from verif.ops.graphs.patterns.table import Pattern, grid
from verif.ops.graphs.patterns.terms import (
    CUBE,
    MATRIX,
    SignedPowers,
    again,
    binary,
    number_like,
    with_number,
)
from verif.ops.kit.types import F16, F32, QI8, QI16, QU8

_ROOT_2 = math.sqrt(2)
_TANH_FACTOR = math.sqrt(2 / math.pi)
_CUBIC = 0.044715


def _gated(graph: Builder, x: Tensor, gate: Tensor, order: str, half: float, one: float) -> Tensor:
    """half * x * (one + gate), with the two products in each order that exporters have."""
    gate = with_number(graph, "add", gate, one)
    if order == "half_x":
        return graph("mul", with_number(graph, "mul", x, half), gate)
    if order == "half_gate":
        return graph("mul", x, with_number(graph, "mul", gate, half))
    return with_number(graph, "mul", graph("mul", x, gate), half)


def _erf_gelu(
    graph: Builder,
    order: str = "half_last",
    scaling: str = "div",
    root: float = _ROOT_2,
    root_shape: Shape = (),
    half: float = 0.5,
    one: float = 1,
    bias: Shape | None = None,
    exchanged: bool = False,
    other_input: bool = False,
) -> Tensor:
    x = graph.input(CUBE, USUAL)
    if bias:
        x = graph("add", x, graph.constant(bias, (-1.0, 1.0)))
    number = root if scaling == "div" else 1 / root
    gate = graph("erf", with_number(graph, scaling, x, number, root_shape, exchanged))
    return _gated(graph, again(graph, x, other_input), gate, order, half, one)


def _tanh_gelu(
    graph: Builder,
    order: str = "half_x",
    cube: str = "pow",
    exponent: float = 3,
    cubic: float = _CUBIC,
    factor: float = _TANH_FACTOR,
    half: float = 0.5,
    other_input: bool = False,
) -> Tensor:
    x = graph.input(MATRIX, USUAL)
    y = again(graph, x, other_input)
    if cube == "factored":
        quadratic = graph("mul", with_number(graph, "mul", x, cubic), y)
        polynomial = with_number(graph, "add", quadratic, 1)
        inner = graph("mul", with_number(graph, "mul", x, factor), polynomial)
    else:
        if cube == "pow":
            power = with_number(graph, "pow", y, exponent)
        else:
            power = graph("mul", x, graph("mul", x, y))
        polynomial = graph("add", x, with_number(graph, "mul", power, cubic))
        inner = with_number(graph, "mul", polynomial, factor)
    # ONNX Runtime does not fuse it if its result is an output.
    return graph("negate", _gated(graph, x, graph("tanh", inner), order, half, 1))


def _swish(
    graph: Builder,
    beta: float | None = None,
    beta_shape: Shape = (),
    by_channel: bool = False,
    gate: str = "sigmoid",
    exchanged: bool = False,
    other_input: bool = False,
) -> Tensor:
    """A `beta` of 1.702 makes it the quick GELU."""
    x = inner = graph.input(MATRIX, USUAL)
    if by_channel:
        inner = graph("mul", x, graph.constant(MATRIX[-1:], (0.5, 2.0)))
    elif beta:
        inner = with_number(graph, "mul", x, beta, beta_shape)
    return binary(graph, "mul", again(graph, x, other_input), graph(gate, inner), exchanged)


def _swish_by_exp(graph: Builder, one: float = 1, other_input: bool = False) -> Tensor:
    x = graph.input(MATRIX, USUAL)
    divisor = with_number(graph, "add", graph("exp", graph("negate", x)), one)
    return graph("div", again(graph, x, other_input), divisor)


def _ramp(graph: Builder, x: Tensor, clamp: str, shift: float, top: float) -> Tensor:
    """x + shift, kept between 0 and `top`."""
    if clamp == "fused":
        return graph("add", x, graph.number(shift), activation="relu6")
    shifted = with_number(graph, "add", x, shift)
    if clamp == "clip":
        return graph("clip", shifted, min=0.0, max=float(top))
    if clamp == "relu_min":
        return with_number(graph, "min", graph("relu", shifted), top)
    return graph("relu6", shifted)


def _sixth(graph: Builder, x: Tensor, scaling: str, divisor: float) -> Tensor:
    return with_number(graph, scaling, x, divisor if scaling == "div" else 1 / divisor)


def _hard_sigmoid(
    graph: Builder,
    clamp: str = "relu6",
    scaling: str = "mul",
    shift: float = 3,
    top: float = 6,
    divisor: float = 6,
) -> Tensor:
    ramp = _ramp(graph, graph.input(MATRIX, USUAL), clamp, shift, top)
    return _sixth(graph, ramp, scaling, divisor)


def _hard_swish(
    graph: Builder,
    clamp: str = "relu6",
    scaling: str = "mul",
    gate_first: bool = False,
    shift: float = 3,
    top: float = 6,
    divisor: float = 6,
    other_input: bool = False,
) -> Tensor:
    x = graph.input(MATRIX, USUAL)
    ramp, x = _ramp(graph, x, clamp, shift, top), again(graph, x, other_input)
    if gate_first:
        return graph("mul", x, _sixth(graph, ramp, scaling, divisor))
    return _sixth(graph, graph("mul", x, ramp), scaling, divisor)


def _times_hard_sigmoid(
    graph: Builder, alpha: float = 1 / 6, beta: float = 0.5, other_input: bool = False
) -> Tensor:
    x = graph.input(MATRIX, USUAL)
    gate = graph("hard_sigmoid", x, alpha=alpha, beta=beta)
    return graph("mul", again(graph, x, other_input), gate)


def _log_of_exp_plus(graph: Builder, x: Tensor, one: float) -> Tensor:
    return graph("log", with_number(graph, "add", graph("exp", x), one))


def _softplus(graph: Builder, one: float = 1) -> Tensor:
    return _log_of_exp_plus(graph, graph.input(MATRIX, USUAL), one)


def _mish(graph: Builder, one: float | None = None, other_input: bool = False) -> Tensor:
    """With a `one`, the softplus is written out too."""
    x = graph.input(MATRIX, USUAL)
    soft = _log_of_exp_plus(graph, x, one) if one else graph("softplus", x)
    return graph("mul", again(graph, x, other_input), graph("tanh", soft))


def _leaky_relu(
    graph: Builder,
    slope: float = 0.2,
    choice: str = "max",
    exchanged: bool = False,
    other_input: bool = False,
) -> Tensor:
    x = graph.input(MATRIX, USUAL)
    scaled = graph("mul", x, graph.number(slope), result=x.spec)
    return binary(graph, choice, again(graph, x, other_input), scaled, exchanged)


def _leaky_relu_by_select(graph: Builder, test: str = "greater", threshold: float = 0) -> Tensor:
    x = graph.input(MATRIX, USUAL)
    is_kept = with_number(graph, test, x, threshold)
    return graph("select", is_kept, x, with_number(graph, "mul", x, 0.2), dtype=graph.dtype)


def _clamp(
    graph: Builder,
    low: float = -1,
    high: float = 2,
    min_first: bool = False,
    shape: Shape = (),
    exchanged: bool = False,
) -> Tensor:
    """Crossed limits leave one number, so a last sum gives the output something to tell."""
    x = clamped = graph.input(MATRIX, USUAL)
    steps = [("min", high), ("max", low)] if min_first else [("max", low), ("min", high)]
    for op, limit in steps:
        clamped = binary(graph, op, clamped, number_like(graph, x, limit, shape), exchanged)
    return graph("add", clamped, x) if low > high else clamped


_OTHER_INPUT = {"other_input": True}
_EXCHANGED = {"exchanged": True}
_QUICK = {"beta": 1.702}

PATTERNS = [
    Pattern(
        "erf_gelu",
        _erf_gelu,
        (F32,),
        [
            *grid(order=("half_last", "half_x", "half_gate")),
            {"order": "half_x", "scaling": "mul"},
            {"bias": (5,)},
        ],
        [
            {"root": 1.5},
            {"root": 1.41},
            {"root": 2, "scaling": "mul"},
            {"root_shape": (2, 1, 1, 1)},
            {"half": 0.6},
            {"half": 0.6, "order": "half_x"},
            {"one": 2},
            {"bias": (5, 1)},
            _EXCHANGED,
            _OTHER_INPUT,
            _OTHER_INPUT | {"order": "half_x"},
        ],
        taps=2,
    ),
    Pattern("erf_gelu", _erf_gelu, (F16,), [{}, {"bias": (5,)}], taps=0),
    SignedPowers(
        "tanh_gelu",
        _tanh_gelu,
        (F32,),
        [*grid(cube=("pow", "mul", "factored")), *grid(order=("half_gate", "half_last"))],
        [
            {"exponent": 2},
            {"cubic": 0.05},
            {"factor": 0.75},
            {"half": 0.6},
            {"cube": "factored", "cubic": 0.05},
            *grid(cube=("pow", "mul", "factored"), other_input=(True,)),
        ],
        taps=2,
    ),
    SignedPowers("tanh_gelu", _tanh_gelu, (F16,), taps=0),
    Pattern(
        "swish",
        _swish,
        (F32, QI8),
        [{}, _EXCHANGED, _QUICK],
        [{"by_channel": True}, {"gate": "tanh"}, _OTHER_INPUT, _QUICK | _OTHER_INPUT],
    ),
    Pattern("swish", _swish, (F32,), [{"beta": -1}], [_QUICK | {"beta_shape": (2, 1, 1)}], taps=0),
    Pattern("swish", _swish, (F16, QU8, QI16), [{}, _QUICK], taps=0),
    Pattern("swish_by_exp", _swish_by_exp, (F32,), near_misses=[{"one": 2}, _OTHER_INPUT], taps=0),
    Pattern(
        "hard_sigmoid",
        _hard_sigmoid,
        (F32,),
        [{}, {"clamp": "clip", "scaling": "div"}, {"clamp": "relu_min"}],
        [{"shift": 2}, {"clamp": "clip", "top": 5}, {"divisor": 5}],
        taps=0,
    ),
    Pattern("hard_sigmoid", _hard_sigmoid, (QI8, QU8), [{}, {"clamp": "fused"}], taps=0),
    Pattern(
        "hard_swish",
        _hard_swish,
        (F32,),
        [
            {},
            {"gate_first": True},
            {"clamp": "fused"},
            *grid(clamp=("clip", "relu_min"), scaling=("div",)),
        ],
        [{"shift": 2}, {"clamp": "clip", "top": 5}, {"divisor": 5}, _OTHER_INPUT],
        taps=1,
    ),
    Pattern("hard_swish", _hard_swish, (F16, QI8, QU8, QI16), [{"clamp": "fused"}], taps=0),
    Pattern(
        "times_hard_sigmoid",
        _times_hard_sigmoid,
        (F32,),
        near_misses=[{"alpha": 0.2}, {"beta": 0.6}, _OTHER_INPUT],
        taps=0,
    ),
    Pattern("softplus", _softplus, (F32,), near_misses=[{"one": 2}], taps=0),
    Pattern("mish", _mish, (F32,), [{}, {"one": 1}], [{"one": 2}, _OTHER_INPUT], taps=1),
    Pattern("mish", _mish, (F16,), taps=0),
    Pattern(
        "leaky_relu",
        _leaky_relu,
        (F32,),
        [{}, _EXCHANGED, {"slope": -0.5}],
        [{"slope": 1.5}, {"choice": "min"}, _OTHER_INPUT],
    ),
    Pattern("leaky_relu", _leaky_relu, (F16, QI8, QU8), taps=0),
    Pattern(
        "leaky_relu_by_select",
        _leaky_relu_by_select,
        (F32,),
        near_misses=[{"test": "less"}, {"threshold": 1}],
        taps=0,
    ),
    Pattern(
        "clamp",
        _clamp,
        (F32,),
        [{}, {"min_first": True}, _EXCHANGED],
        [*grid(shape=((1, 1, 1), (2, 1, 1))), *grid(low=(3,), min_first=(False, True))],
    ),
    Pattern("clamp", _clamp, (F16, QI8, QU8), taps=0),
]
