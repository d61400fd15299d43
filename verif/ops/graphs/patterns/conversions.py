"""Chains of casts and of quantization, in which a step may lose nothing, or something."""

import math

import numpy as np

from verif.core.dtypes import DType
from verif.core.tensor import TensorSpec
from verif.ops.graphs.builder import Builder, Tensor
from verif.ops.graphs.patterns.layers import USUAL
from verif.ops.graphs.patterns.table import Options, Pattern, grid
from verif.ops.graphs.patterns.terms import MATRIX
from verif.ops.kit.arithmetic.quantization import spanning
from verif.ops.kit.types import BOOL, F16, F32, I8, I16, I32, I64, QI8, QI16, QU8, U8

_RANGES = {"same": USUAL, "wider": (-6.0, 6.0), "narrower": (-2.0, 3.0), "positive": (0.0, 4.0)}


def _numbers(graph: Builder, most: int) -> Tensor:
    """With zeros. A fraction is under a half, so TOSA's rounding cuts it off as the others do."""
    count = math.prod(MATRIX)
    steps = np.arange(count) * 31 % count - count // 2
    whole = steps * most // (count // 2)
    fractions = np.sign(whole) * 0.3 if graph.dtype.is_float else 0
    return graph.given((whole + fractions).reshape(MATRIX), constant=False)


def _casts(graph: Builder, through: DType, to: DType | None = None, most: int = 100) -> Tensor:
    x = graph("cast", _numbers(graph, most), result=through)
    return graph("cast", x, result=to or graph.dtype)


def _cast_around(graph: Builder, through: DType, op: str) -> Tensor:
    """In the other type a quotient is cut off, or is not."""
    x = graph("cast", _numbers(graph, 100), result=through)
    return graph("cast", graph(op, x, graph.number(4, dtype=through)), result=graph.dtype)


def _spec(graph: Builder, name: str, dtype: DType | None = None) -> TensorSpec:
    return spanning(dtype or graph.dtype, (), *_RANGES[name])


def _requantized(graph: Builder, through: str, dtype: DType | None = None) -> Tensor:
    """The middle of three steps can go, unless a narrower range makes it a clamp."""
    x = graph("rescale", graph.input(MATRIX, (-3.5, 3.5)), result=_spec(graph, "same"))
    x = graph("rescale", x, result=_spec(graph, through, dtype))
    return graph("rescale", x, result=_spec(graph, "same"))


_IN_FLOATS: dict[str, Options] = {
    "relu": {},
    "relu6": {},
    "transpose": {"perm": (1, 0)},
    "reshape": {"shape": (-1,)},
    "pad": {"pads": ((1, 0), (0, 2))},
    "reduce_max": {"axes": (2,)},
}


def _through_floats(graph: Builder, to: str, op: str | None = None) -> Tensor:
    """The operator can work on the stored integers only if both sides have one quantization."""
    x = graph("dequantize", graph.input((*MATRIX, 2) if op == "reduce_max" else MATRIX, USUAL))
    if op:
        x = graph(op, x, **_IN_FLOATS[op])
    return graph("quantize", x, result=_spec(graph, to))


def _relu_requantized(graph: Builder, op: str, to: str) -> Tensor:
    """A range that starts at zero clamps as a relu does, and a compiler may then drop that."""
    x = graph("add", *(graph.input(MATRIX, (-2.0, 2.0)) for _ in range(2)))
    return graph("rescale", graph(op, x), result=_spec(graph, to))


def _quantized_and_back(graph: Builder, through: str) -> Tensor:
    x = graph("quantize", graph.input(MATRIX, USUAL, F32), result=_spec(graph, through))
    return graph("dequantize", x)


PATTERNS = [
    Pattern(
        "casts",
        _casts,
        (F32,),
        [{"through": F32}],
        [*grid(through=(F16, I32, I8)), {"through": BOOL, "most": 2}, {"through": I32, "to": F16}],
    ),
    Pattern("casts", _casts, (F16,), [{"through": F32}], [{"through": I32}], taps=0),
    Pattern(
        "casts",
        _casts,
        (I32,),
        grid(through=(I64, F32)),
        [
            *grid(through=(I8, U8), most=(1000,)),
            {"through": F32, "most": 10**9},
            {"through": BOOL, "most": 2},
            {"through": I16, "to": F32, "most": 100000},
        ],
        taps=0,
    ),
    Pattern("casts", _casts, (I8,), [{"through": I32}], [{"through": U8, "to": I32}], taps=0),
    Pattern("cast_around", _cast_around, (F16,), grid(through=(F32,), op=("mul",)), taps=0),
    Pattern(
        "cast_around", _cast_around, (F32,), (), grid(through=(I32,), op=("mul", "div")), taps=0
    ),
    Pattern(
        "requantized",
        _requantized,
        (QI8, QU8),
        grid(through=("same", "wider")),
        grid(through=("narrower", "positive")),
        taps=1,
    ),
    Pattern(
        "requantized", _requantized, (QI8,), grid(through=("same",), dtype=(QU8, QI16)), taps=0
    ),
    Pattern(
        "requantized",
        _requantized,
        (QI16,),
        (),
        grid(through=("narrower",), dtype=(QI8, QI16)),
        taps=0,
    ),
    Pattern(
        "through_floats",
        _through_floats,
        (QI8,),
        [
            {"to": "same"},
            *grid(op=("transpose", "pad", "reduce_max"), to=("same",)),
            {"op": "relu", "to": "positive"},
        ],
        [
            {"to": "narrower"},
            *grid(op=("transpose", "reshape", "pad", "reduce_max"), to=("narrower",)),
            *grid(op=("relu", "relu6"), to=("same",)),
        ],
    ),
    Pattern(
        "through_floats",
        _through_floats,
        (QU8,),
        [{"to": "same"}],
        [{"to": "wider"}, {"op": "relu", "to": "same"}],
        taps=0,
    ),
    Pattern(
        "requantized_after",
        _relu_requantized,
        (QI8, QU8),
        [{"op": "relu", "to": "positive"}],
        [{"op": "relu", "to": "wider"}, {"op": "relu1", "to": "positive"}],
        taps=1,
    ),
    Pattern(
        "quantized_and_back",
        _quantized_and_back,
        (QI8,),
        [{"through": "same"}],
        [{"through": "narrower"}],
        taps=0,
    ),
]
