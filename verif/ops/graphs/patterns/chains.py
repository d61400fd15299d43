"""Patterns in which each node feeds the next, written as words: `pad conv.valid mul.rows relu`.

Each word is a step's name, and then its modifiers after dots. The words are also those of the id.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from verif.core.dtypes import DType
from verif.core.tensor import Shape
from verif.ops.graphs.builder import Builder, Tensor
from verif.ops.graphs.patterns.flow import WIDE, Flow
from verif.ops.graphs.patterns.layer_steps import LAYER_STEPS
from verif.ops.graphs.patterns.steps import STEPS
from verif.ops.graphs.patterns.table import Options, Pattern
from verif.ops.kit.types import F32

_ALL_STEPS = LAYER_STEPS | STEPS


def through(flow: Flow, x: Tensor, chain: str) -> Tensor:
    for word in chain.split():
        name, *modifiers = word.split(".")
        step, options = _ALL_STEPS[name], dict[str, Any]()
        for modifier in modifiers:
            options |= step.modifiers[modifier]
        x = step.write(flow, x, **options)
    return x


@dataclass(frozen=True)
class Source:
    """The input that chains start from."""

    shape: Shape
    """With the channels last, whatever the layout."""
    layout: Literal["NCHW"] | None = None
    is_float: bool = False
    """Whether it is f32 in a quantized graph too."""

    def flow(self, graph: Builder) -> Flow:
        batch, *spatial, channels = self.shape
        shape = (batch, channels, *spatial) if self.layout else self.shape
        return Flow(graph, graph.input(shape, WIDE, F32 if self.is_float else None), self.layout)

    def pattern(
        self,
        name: str,
        write: Callable[..., Tensor | Sequence[Tensor]],
        types: Sequence[DType],
        variants: Sequence[Options] = ({},),
        near_misses: Sequence[Options] = (),
        taps: int = 0,
    ) -> Pattern:
        """`write` takes a `Flow` from this source, and one row of options."""

        def in_graph(graph: Builder, **options: Any) -> Tensor | Sequence[Tensor]:
            return write(self.flow(graph), **options)

        words = ("nchw " if self.layout else "") + name
        return Pattern("_".join(words.split()), in_graph, types, variants, near_misses, taps)

    def patterns(self, types: Sequence[DType], *chains: str, taps: int = 0) -> list[Pattern]:
        return [self.pattern(each, partial(whole, each), types, taps=taps) for each in chains]

    def near_misses(self, types: Sequence[DType], *chains: str) -> list[Pattern]:
        return [self.pattern(each, partial(whole, each), types, (), ({},)) for each in chains]


def whole(chain: str, flow: Flow) -> Tensor:
    return through(flow, flow.source, chain)
