"""The profiles and extensions of TOSA 1.0 that a graph needs."""

from collections.abc import Iterable, Iterator

from verif.core.dtypes import DType
from verif.core.graph import Graph, Node
from verif.formats.tosa_rows import Choices, all_nodes, signless_type, specification

DYNAMIC = "EXT-DYNAMIC"
BY_ROUNDING = {"DOUBLE_ROUND": "EXT-DOUBLEROUND", "INEXACT_ROUND": "EXT-INEXACTROUND"}


def required_profiles(graph: Graph) -> list[str]:
    """Profiles first, then extensions. It names no profile if either will do."""
    needed = {name for node in all_nodes(graph) if not node.custom for name in _of_node(node)}
    for extension, profiles in specification().extensions.items():
        if extension in needed and len(profiles) == 1:
            needed.update(profiles)
    return sorted(needed, key=lambda name: (name.startswith("EXT"), name))


def _of_node(node: Node) -> Iterator[str]:
    operator = specification().operators[node.op]
    types = operator.types_in(node)
    if types in operator.rows:
        yield from _in_every(operator.rows[types])
    else:  # The node is illegal, and any device that has its types must refuse it.
        yield from _to_hold(types) or ["PRO-INT"]
    if node.op in ("COND_IF", "WHILE_LOOP"):  # Their one row takes tensors of any type.
        yield from _to_hold(signless_type(value) for value in node.inputs if value)
    if operator.run_time_inputs(node):
        yield DYNAMIC
    if rounding := BY_ROUNDING.get(node.attributes.get("rounding_mode", "")):
        yield rounding


def _to_hold(types: Iterable[DType]) -> list[str]:
    rows = specification().operators["CONST"].rows
    return [name for each in types for name in _in_every(rows.get((each,), [[]]))]


def _in_every(choices: Choices) -> set[str]:
    return set.intersection(*map(set, choices))
