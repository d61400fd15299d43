"""Softmax, attention and rotary embedding, node by node as exporters write them."""

import math
from functools import partial
from typing import Any

import numpy as np

from verif.core.tensor import Shape
from verif.ops.graphs.builder import Builder, Tensor
from verif.ops.graphs.patterns.layers import USUAL
from verif.ops.graphs.patterns.table import Pattern, grid
from verif.ops.graphs.patterns.terms import CUBE, Axes, again, binary, part, with_number
from verif.ops.kit.arithmetic.quantization import quantized
from verif.ops.kit.types import BOOL, F16, F32, QI8, QI16

_HEADS = _TOKENS = _DEPTH = 4
"""Equal, so that any of them fits in another's place."""
_WIDTH = _HEADS * _DEPTH
_BY_HEAD = (1, _HEADS, _TOKENS, _DEPTH)
_BY_TOKEN = (1, _TOKENS, _WIDTH)
_HEADS_FIRST = (0, 2, 1, 3)
_SMALL = (-1.5, 1.5)
"""Of queries and keys, whose softmax then has no single winner."""
_LOGITS = (-2.0, 2.0)
_PROBABILITIES = quantized(QI8, (), 1 / 256, -128)
"""As TFLite prescribes. A fitted scale can be near enough to pass for it."""
_MASKED = -10000.0
_CAUSAL = np.tri(_TOKENS, dtype=bool)


def _softmax(
    graph: Builder,
    log: bool = False,
    shifted: bool = True,
    axis: int = -1,
    shift_axis: int | None = None,
    keep_dims: bool = True,
    total: str = "reduce_sum",
    exchanged: bool = False,
    other_input: bool = False,
) -> Tensor:
    x = graph.input(CUBE, _LOGITS)
    if shifted:
        most = graph("reduce_max", x, axes=(shift_axis or axis,), keep_dims=keep_dims)
        x = binary(graph, "sub", x, most, exchanged)
    powers = graph("exp", x)
    summed = graph("exp", graph.input(CUBE, _LOGITS)) if other_input else powers
    sums = graph(total, summed, axes=(axis,), keep_dims=keep_dims)
    return graph("sub", x, graph("log", sums)) if log else graph("div", powers, sums)


def _log_of_softmax(graph: Builder, axis: int = -1, beta: float | None = None) -> Tensor:
    return graph("log", graph("softmax", graph.input(CUBE, _LOGITS), axis=axis, beta=beta))


def _softmax_after(graph: Builder, op: str, shape: Shape = ()) -> Tensor:
    """A factor can become the softmax's beta, and an addend that is even along a row can go."""
    x = graph.input(CUBE, _LOGITS)
    logits = graph(op, x, graph.constant(shape, (0.25, 1.5)))
    return graph("softmax", logits, result=_PROBABILITIES if graph.dtype is QI8 else None)


def _masked(graph: Builder, scores: Tensor, mask: str) -> Tensor:
    if mask == "causal_add":
        return graph("add", scores, graph.given(np.where(_CAUSAL, 0, _MASKED)))
    if mask in ("key_bias", "query_bias"):
        shape = (1, 1, 1, _TOKENS) if mask == "key_bias" else (1, 1, _TOKENS, 1)
        return graph("add", scores, graph.input(shape, _SMALL))
    is_seen = graph.given(_CAUSAL, BOOL)
    hidden = graph.number(-1 if mask == "weak_select" else _MASKED)
    branches = (hidden, scores) if mask == "inverse_select" else (scores, hidden)
    return graph("select", is_seen, *branches, dtype=graph.dtype)


def _attended(
    graph: Builder,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    scale: str = "div_scores",
    divisor: float = math.sqrt(_DEPTH),
    mask: str | None = None,
    axis: int = -1,
) -> Tensor:
    """The keys are already transposed."""
    if scale == "mul_query":
        query = with_number(graph, "mul", query, 1 / divisor)
    elif scale == "mul_both":
        query, key = (
            with_number(graph, "mul", each, 1 / math.sqrt(divisor)) for each in (query, key)
        )
    scores = graph("matmul", query, key)
    if scale == "div_scores":
        scores = with_number(graph, "div", scores, divisor)
    elif scale == "mul_scores":
        scores = with_number(graph, "mul", scores, 1 / divisor)
    elif scale == "mul_columns":
        scores = graph("mul", scores, graph.constant((_TOKENS,), (0.25, 1.0)))
    if mask:
        scores = _masked(graph, scores, mask)
    if scale == "div_masked":
        scores = with_number(graph, "div", scores, divisor)
    return graph("matmul", graph("softmax", scores, axis=axis), value)


def _attention(graph: Builder, key_perm: Axes = (0, 1, 3, 2), **options: Any) -> Tensor:
    query, key = graph.input(_BY_HEAD, _SMALL), graph.input(_BY_HEAD, _SMALL)
    key = graph("transpose", key, perm=key_perm)
    return _attended(graph, query, key, graph.input(_BY_HEAD, USUAL), **options)


def _dense(graph: Builder, x: Tensor, width: int) -> Tensor:
    """A product and then a sum, as a linear layer of rank 3 is exported."""
    depth = x.shape[-1]
    size = 1.5 / math.sqrt(depth)
    product = graph("matmul", x, graph.constant((depth, width), (-size, size)))
    return graph("add", product, graph.constant((width,), (-0.5, 0.5)))


def _self_attention(
    graph: Builder,
    x: Tensor,
    value_perm: Axes = _HEADS_FIRST,
    merge_perm: Axes = _HEADS_FIRST,
    **options: Any,
) -> Tensor:
    def heads(perm: Axes) -> Tensor:
        split = graph("reshape", _dense(graph, x, _WIDTH), shape=(1, _TOKENS, _HEADS, _DEPTH))
        return graph("transpose", split, perm=perm)

    query, key, value = heads(_HEADS_FIRST), heads((0, 2, 3, 1)), heads(value_perm)
    merged = graph("transpose", _attended(graph, query, key, value, **options), perm=merge_perm)
    return graph("reshape", merged, shape=_BY_TOKEN)


def _multi_head(graph: Builder, **options: Any) -> Tensor:
    return _self_attention(graph, graph.input(_BY_TOKEN, _SMALL), **options)


def _normalized(graph: Builder, x: Tensor) -> Tensor:
    scale, bias = graph.constant((_WIDTH,), (0.5, 1.0)), graph.constant((_WIDTH,), (-0.5, 0.5))
    return graph("layer_norm", x, scale, bias)


def _feed_forward(graph: Builder, x: Tensor) -> Tensor:
    return _dense(graph, graph("gelu", _dense(graph, x, _WIDTH)), _WIDTH)


def _transformer_layer(graph: Builder, norm_first: bool) -> Tensor:
    def attention(graph: Builder, x: Tensor) -> Tensor:
        return _dense(graph, _self_attention(graph, x, mask="causal_add"), _WIDTH)

    x = graph.input(_BY_TOKEN, _SMALL)
    for block in (attention, _feed_forward):
        if norm_first:
            x = graph("add", x, block(graph, _normalized(graph, x)))
        else:
            x = _normalized(graph, graph("add", block(graph, x), x))
    return x


def _rotary(
    graph: Builder,
    halves: str = "slices",
    axis: int = 3,
    negated: int = 1,
    swapped: bool = True,
    other_input: bool = False,
) -> Tensor:
    """x * cos + (-second half, first half) * sin. The tables' halves differ, as they may."""
    x, half = graph.input(_BY_HEAD, USUAL), _DEPTH // 2
    if halves == "split":
        parts = list(graph.several("split", x, axis=axis, count=2))
    else:
        parts = [part(graph, x, axis, start, start + half) for start in (0, half)]
    parts[negated] = graph("negate", parts[negated])
    rotated = graph("concat", *(reversed(parts) if swapped else parts), axis=axis)
    cos, sin = (graph.constant((_TOKENS, _DEPTH), (-1.0, 1.0)) for _ in range(2))
    return graph("add", graph("mul", again(graph, x, other_input), cos), graph("mul", rotated, sin))


PATTERNS = [
    Pattern(
        "softmax",
        _softmax,
        (F32,),
        [{}, {"axis": 1}, {"shifted": False}],
        [
            {"shift_axis": 1},
            {"keep_dims": False},
            {"shifted": False, "keep_dims": False},
            {"total": "reduce_mean"},
            {"exchanged": True},
            {"shifted": False, "other_input": True},
        ],
        taps=2,
    ),
    Pattern(
        "log_softmax",
        partial(_softmax, log=True),
        (F32,),
        [{}, {"axis": 1}],
        [{"shift_axis": 1}, {"keep_dims": False}, {"other_input": True}],
        taps=0,
    ),
    Pattern("softmax", _softmax, (F16,), taps=0),
    Pattern("log_of_softmax", _log_of_softmax, (F32,), [{}, {"axis": 1}], [{"beta": 0.5}]),
    Pattern(
        "softmax_after",
        _softmax_after,
        (F32, QI8),
        [{"op": "mul"}, {"op": "add", "shape": (5, 1)}],
        grid(op=("mul", "add"), shape=((5,),)),
        taps=0,
    ),
    Pattern(
        "attention",
        _attention,
        (F32,),
        [
            *grid(scale=("div_scores", "mul_scores", "mul_query", "mul_both", "unscaled")),
            *grid(mask=("causal_add", "key_bias", "causal_select")),
        ],
        [
            {"divisor": 3},
            {"scale": "mul_columns"},
            {"scale": "div_masked", "mask": "key_bias"},
            *grid(mask=("query_bias", "weak_select", "inverse_select")),
            {"axis": 2},
            *grid(key_perm=((0, 1, 2, 3), (0, 2, 3, 1))),
        ],
        taps=2,
    ),
    Pattern("attention", _attention, (F16, QI8, QI16), [{"scale": "mul_query"}], taps=0),
    Pattern(
        "multi_head",
        _multi_head,
        (F32,),
        [{}, {"mask": "key_bias"}],
        [{"value_perm": (0, 2, 3, 1)}, {"merge_perm": (0, 2, 3, 1)}],
        taps=0,
    ),
    Pattern(
        "transformer_layer", _transformer_layer, (F32,), grid(norm_first=(False, True)), taps=0
    ),
    Pattern(
        "rotary",
        _rotary,
        (F32,),
        [{}, {"halves": "split"}],
        [{"axis": 2}, {"negated": 0}, {"swapped": False}, {"other_input": True}],
        taps=1,
    ),
    Pattern("rotary", _rotary, (F16,), taps=0),
]
