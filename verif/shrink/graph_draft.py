"""A graph under reduction. Its nodes' attributes count as its own, so it takes any call's edits."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from verif.core.case import Case
from verif.core.dag import Dag
from verif.shrink.draft import Draft, Entry, Length, Place


@dataclass(frozen=True, kw_only=True)
class GraphDraft(Draft):
    """An attribute's name starts with its node's place, as `2.strides` does."""

    dag: Dag
    """Its nodes' cases are as they were before any edit."""

    @classmethod
    def of(cls, case: Case) -> "GraphDraft":
        assert case.dag is not None
        attributes = {
            f"{place}.{name}": value
            for place, node in enumerate(case.dag.nodes)
            for name, value in node.case.attributes.stated.items()
        }
        values = tuple(case.values[position] for position in range(len(case.operands)))
        kind, count = type(case.attributes), case.invocations
        return cls(kind, attributes, case.operands, values, (), invocations=count, dag=case.dag)

    def hint(self, name: str) -> Any:
        place, own = _split(name)
        return self.dag.nodes[place].case.attributes.fields()[own].type

    @cached_property
    def by_node(self) -> list[dict[str, Any]]:
        """The attributes of each."""
        by_node: list[dict[str, Any]] = [{} for _ in self.dag.nodes]
        for name, value in self.attributes.items():
            place, own = _split(name)
            by_node[place][own] = value
        return by_node

    def belongs(self, place: Place, nodes: set[int]) -> bool:
        """Whether it is in an attribute of one of these nodes, or in an operand of one."""
        if isinstance(place, Length):
            turn = next(each for each in self.positions() if place.operand in each)
            return not nodes.isdisjoint(self.dag.readers(turn.index(place.operand)))
        names = [place.attribute] if isinstance(place, Entry) else place.attributes
        return any(_split(name)[0] in nodes for name in names)


def _split(name: str) -> tuple[int, str]:
    place, _, own = name.partition(".")
    return int(place), own
