"""The specification's list of TOSA's operators, each with its rows of supported types."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from verif.core.dtypes import DType
from verif.core.graph import Graph, Node, Value

Types = tuple[DType, ...]
Choices = Sequence[Sequence[str]]
"""Lists of profiles and extensions. A device needs all of any one list."""


@dataclass(frozen=True)
class TosaOperator:
    places: Sequence[str]
    """Where a node shows each type of a row: `input N`, `output N`, or an attribute."""
    rows: Mapping[Types, Choices]
    constant_inputs: Mapping[str, int]
    """The positions of those that must be constants, unless the device has EXT-DYNAMIC."""

    def types_in(self, node: Node) -> Types:
        return tuple(_type_at(place, node) for place in self.places)

    def run_time_inputs(self, node: Node) -> list[str]:
        """Those of `constant_inputs` that are no constants in this node."""
        given = {name: node.inputs[at] for name, at in self.constant_inputs.items()}
        return [name for name, value in given.items() if value and value.data is None]


@dataclass(frozen=True)
class Specification:
    version: str
    extensions: Mapping[str, Sequence[str]]
    """The profiles that each can extend."""
    operators: Mapping[str, TosaOperator]


@cache
def specification() -> Specification:
    table = tomllib.loads((files("verif.formats") / "tosa_rows.toml").read_text())
    operators = {
        name: TosaOperator(
            entry["places"],
            {tuple(map(DType, types.split())): needs for types, needs in entry["rows"].items()},
            entry.get("constant_inputs", {}),
        )
        for name, entry in table["operators"].items()
    }
    return Specification(table["version"], table["extensions"], operators)


def all_nodes(graph: Graph) -> Iterator[Node]:
    """With those of subgraphs, and those that the serializer adds to declare constants."""
    for each in graph.graphs():
        for value in each.constants:
            yield Node("CONST_SHAPE" if value.is_shape else "CONST", (), (value,), {})
        yield from each.nodes


def signless_type(value: Value) -> DType:
    """TOSA knows neither quantization nor unsigned types."""
    plain = value.spec.dtype.plain
    return DType.I8 if plain is DType.U8 else plain


def _type_at(place: str, node: Node) -> DType:
    side, _, position = place.partition(" ")
    if not position:
        return DType(node.attributes[place])
    value = (node.inputs if side == "input" else node.outputs)[int(position)]
    assert value is not None
    return signless_type(value)
