"""Convolutions, with what compilers fold into them from either side."""

from verif.ops.graphs.builder import Builder, Tensor
from verif.ops.graphs.patterns.layers import USUAL, conv
from verif.ops.graphs.patterns.table import Pattern, grid
from verif.ops.kit.types import F16, F32, QI8, QI16, QU8


def _activated(graph: Builder, activation: str) -> Tensor:
    return graph(activation, conv(graph, graph.input((1, 5, 6, 3), USUAL), 5, kernel=3))


PATTERNS = [
    Pattern("conv", _activated, (F32, F16, QI8, QU8, QI16), grid(activation=("relu", "relu6"))),
]
