"""A row of the table of patterns, and the graphs that follow from it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from verif.core.call import Call
from verif.core.dtypes import DType
from verif.ops.graphs.builder import Builder, Tensor
from verif.ops.kit.calls import attribute_word
from verif.ops.kit.types import F16, F32, QI8, QI16, QU8

PATTERN = "pattern"
NEAR_MISS = "near_miss"
REAL_TYPES = (F32, QI8, QU8, F16, QI16)
Options = Mapping[str, Any]


@dataclass(frozen=True)
class Pattern:
    name: str
    write: Callable[..., Tensor | Sequence[Tensor]]
    """From a `Builder` and one row of options to the graph's outputs."""
    types: Sequence[DType]
    variants: Sequence[Options] = ({},)
    """Those that a compiler may rewrite. The options are words of the id."""
    near_misses: Sequence[Options] = ()
    """Those that look alike, and where the same rewrite would be wrong."""
    taps: int = 3
    """Of the first variant in the first type: the most intermediates that give near misses."""

    def calls(self) -> Iterator[Call]:
        for dtype in self.types:
            for tag, rows in ((PATTERN, self.variants), (NEAR_MISS, self.near_misses)):
                for options in rows:
                    graph, outputs = self._written(dtype, options)
                    yield self._named(graph.call(*outputs), options).tagged(tag)
        if self.taps and self.variants:
            yield from self._tapped(self.types[0], self.variants[0])

    def _tapped(self, dtype: DType, options: Options) -> Iterator[Call]:
        """Near misses of any pattern: an intermediate is an output too, or is read twice."""
        graph, outputs = self._written(dtype, options)
        inner = [place for place, each in enumerate(graph.results) if each not in outputs]
        for place in _spread(inner, self.taps):
            graph, outputs = self._written(dtype, options)
            named = self._named(graph.call(*outputs, graph.results[place]), options)
            yield named.variant(f"output{place}").tagged(NEAR_MISS)
            named = self._named(graph.call(*outputs, _reread(graph, graph.results[place])), options)
            yield named.variant(f"reread{place}").tagged(NEAR_MISS)

    def _written(self, dtype: DType, options: Options) -> tuple[Builder, Sequence[Tensor]]:
        graph = Builder(dtype)
        made = self.write(graph, **options)
        return graph, [made] if isinstance(made, Tensor) else made

    def _named(self, call: Call, options: Options) -> Call:
        return call.but(label=(self.name, *(_word(*each) for each in options.items())))


def grid(**choices: Sequence[Any]) -> list[Options]:
    """Every combination."""
    return [dict(zip(choices, row, strict=True)) for row in product(*choices.values())]


def _reread(graph: Builder, x: Tensor) -> Tensor:
    """A node that takes any type, keeps the bound, and is no part of any pattern."""
    x = x if x.shape else graph("reshape", x, shape=(1,))
    return graph("reverse", x, axes=(len(x.shape) - 1,))


def _word(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return name if value else f"no_{name}"
    return attribute_word(name, value).replace(" ", "_")


def _spread(places: Sequence[int], count: int) -> list[int]:
    """At most that many, with the first and the last."""
    last, gaps = len(places) - 1, max(count - 1, 1)
    return sorted({places[last * at // gaps] for at in range(count)}) if places else []
