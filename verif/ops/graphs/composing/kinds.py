"""The kinds of operator. A random graph draws a kind first, so that no large family crowds it."""

from collections import defaultdict
from functools import cache

from verif.core.dag import GRAPH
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


def kind_of(op: str) -> str:
    for kind, names in _LISTED.items():
        if op in names.split():
            return kind
    kind = _BY_FAMILY.get(family_of(op) or "", OTHER)
    has_window = any("kernel" in each.fields() for each in operator_named(op).attribute_classes)
    return CONVOLUTION if kind == MATMUL and has_window else kind


@cache
def operators_by_kind() -> dict[str, list[str]]:
    """The built-in ones, so that installing a plug-in changes no graph."""
    kinds = defaultdict[str, list[str]](list)
    for name in operator_names():
        if name != GRAPH and family_of(name):
            kinds[kind_of(name)].append(name)
    return dict(kinds)
