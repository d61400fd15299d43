"""The kinds of operator. A random graph draws a kind first, so that no large family crowds it."""

from collections import defaultdict
from functools import cache
from typing import NamedTuple

from verif.core.dag import GRAPH, Dag
from verif.core.dtypes import DType
from verif.ops import family_of, operator_named, operator_names

CONVOLUTION, MATMUL, OTHER = "convolution", "matmul", "other"
_BY_FAMILY = {
    "dot_products": MATMUL,
    "pooling": "pooling",
    "reductions": "reduction",
    "normalization": "normalization",
    "unary": "curve",
    "binary": "arithmetic",
    "layout": "layout",
    "split": "layout",
    "indexing": "indexing",
    "resize": "resize",
    "conversions": "conversion",
}
_LISTED = {
    MATMUL: "gemm einsum blockwise_matmul",
    "softmax": "softmax log_softmax",
    "activation": "relu relu6 relu1 relu0To1 leaky_relu prelu clip elu gelu hard_sigmoid hard_swish"
    " sigmoid swish tanh",
    "comparison": "equal not_equal less less_equal greater greater_equal",
}
"""Those that a compiler treats otherwise than the rest of their families."""
_FEED_TYPES = {DType.F32: DType.F32, DType.QI8: DType.QI8, DType.QU8: DType.QI8}


@cache
def kind_of(op: str) -> str:
    for kind, names in _LISTED.items():
        if op in names.split():
            return kind
    kind = _BY_FAMILY.get(family_of(op) or "", OTHER)
    has_window = any("kernel" in each.fields() for each in operator_named(op).attribute_classes)
    return CONVOLUTION if kind == MATMUL and has_window else kind


class Feed(NamedTuple):
    """One kind of operator takes the result of another."""

    producer: str
    consumer: str
    dtype: DType
    """F32, or QI8 for both quantized types of 8 bits."""


def feeds(dag: Dag) -> set[Feed]:
    """A bool or an index counts in the type from which it was computed."""
    found = set()
    for node, results in dag.with_results():
        for tensor, spec in zip(results, node.case.outputs, strict=True):
            is_real = spec.dtype.is_float or spec.dtype.is_quantized
            if dtype := _FEED_TYPES.get(spec.dtype if is_real else node.case.dtype):
                consumers = (kind_of(dag.ops[place]) for place in dag.readers(tensor))
                found |= {Feed(kind_of(node.case.op), each, dtype) for each in consumers}
    return found


@cache
def operators_by_kind() -> dict[str, list[str]]:
    """The built-in ones, so that installing a plug-in changes no graph."""
    kinds = defaultdict[str, list[str]](list)
    for name in operator_names():
        if name != GRAPH and family_of(name):
            kinds[kind_of(name)].append(name)
    return dict(kinds)
