"""What the forms of operators that only move data share."""

from verif.core.case import Case
from verif.core.graph import Value
from verif.ops.movement.row import unfed_count
from verif.ops.nodes.lengths import Lengths
from verif.ops.nodes.writer import Writer


def parameter(write: Writer, name: str) -> Value:
    """An integer attribute as a node's operand: the input that feeds it, or else a constant."""
    fed = write.case.attributes.get("fed", ())
    if name not in fed:
        return write.integers(write.case.attributes[name])
    value = write.graph.operands[unfed_count(write.case) + fed.index(name)]
    return value if write.format == "tf" else Lengths(write.graph, write.format).converted(value)


def fed_attributes(case: Case) -> str | None:
    """The obstacle of a form that takes its parameters only as constants."""
    return (
        "the format takes these parameters only as constants" if "fed" in case.attributes else None
    )
