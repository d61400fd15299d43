"""Layers with weights of their own, whose results are about as large as their inputs."""

import math
from typing import Any

from verif.core.tensor import Shape
from verif.ops import operator_named
from verif.ops.graphs.builder import Builder, Tensor

USUAL = (-4.0, 4.0)
"""The range of an input. A relu6 after a layer then clamps at both ends."""


def weights(
    graph: Builder, op: str, shape: Shape, terms: int, bias: int | None, gain: float = 1.0
) -> list[Tensor]:
    """For sums of that many terms, and a bias of that length. Quantized ones are the operator's."""
    if graph.dtype.is_float:
        size = gain * 2.5 / math.sqrt(terms)
        made = [graph.constant(shape, (-size, size))]
        return made + ([graph.constant((bias,), (-2 * gain, 2 * gain))] if bias else [])
    _, *roles = operator_named(op).operands
    shapes = [shape, (bias,)] if bias else [shape]
    pairs = zip(roles, shapes, strict=False)
    return [graph.constant(each, dtype=role.types_for(graph.dtype)[0]) for role, each in pairs]


def filter_shape(
    x: Tensor, channels: int, kernel: int, groups: int = 1, layout: str | None = None
) -> Shape:
    """Of the weights of a convolution over any number of spatial axes."""
    taps = (kernel,) * (len(x.shape) - 2)
    if layout == "NCHW":
        return (channels, x.shape[1] // groups, *taps)
    return (channels, *taps, x.shape[-1] // groups)


def conv(
    graph: Builder, x: Tensor, channels: int, kernel: int = 1, bias: bool = True, **attributes: Any
) -> Tensor:
    """A conv2d with the padding `same`, unless the attributes give another."""
    shape = filter_shape(x, channels, kernel, attributes.get("groups", 1), attributes.get("layout"))
    operands = weights(graph, "conv2d", shape, math.prod(shape[1:]), channels if bias else None)
    attributes = {"padding": "same"} | attributes
    return graph("conv2d", x, *operands, kernel=(kernel, kernel), **attributes)


def linear(
    graph: Builder, x: Tensor, channels: int, bias: bool = True, **attributes: Any
) -> Tensor:
    shape = (channels, x.shape[-1])
    operands = weights(graph, "dynamic_linear", shape, shape[1], channels if bias else None)
    return graph("dynamic_linear", x, *operands, **attributes)
