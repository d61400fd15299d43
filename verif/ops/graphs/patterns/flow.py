"""What the steps of a chain have in common: the graph, its input, and where the channels are."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from verif.ops.graphs.builder import Builder, Tensor
from verif.ops.graphs.patterns.table import Options

WIDE = (-5.3, 6.7)
"""The range of an input. It is lopsided, so that no 8-bit type stores zero as 0."""


@dataclass
class Flow:
    graph: Builder
    source: Tensor
    """What a skip connection adds: the input, or the tensor at the latest fork."""
    layout: Literal["NCHW"] | None = None
    """None if the channels are last."""
    weights: Sequence[Tensor] = ()
    """Those of the latest layer, with its bias."""

    def channel_axis(self, x: Tensor) -> int:
        return 1 if self.layout else len(x.shape) - 1

    def channels(self, x: Tensor) -> int:
        return x.shape[self.channel_axis(x)]

    def spatial_axes(self, x: Tensor) -> tuple[int, ...]:
        return tuple(axis for axis in range(1, len(x.shape)) if axis != self.channel_axis(x))


@dataclass(frozen=True)
class Step:
    write: Callable[..., Tensor]
    """From a `Flow`, a tensor and options to the next tensor."""
    modifiers: Mapping[str, Options] = field(default_factory=dict)
    """The words that may follow the step's name, and the options that each stands for."""


FUSED: Mapping[str, Options] = {name: {"activation": name} for name in ("relu", "relu6")}
"""An activation that is part of the node."""
