"""What the forms of operators that only move data share."""

from collections.abc import Collection, Mapping
from typing import Any

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.graph import Value
from verif.ops.kit.movement.row import unfed_count
from verif.ops.kit.nodes.forms import Recipe
from verif.ops.kit.nodes.lengths import Lengths
from verif.ops.kit.nodes.writer import Writer


def parameter(write: Writer, name: str) -> Value:
    """An integer attribute as a node's operand: the input that feeds it, or else a constant."""
    fed = write.case.attributes.get("fed", ())
    if name not in fed:
        return write.integers(write.case.attributes[name])
    value = write.graph.operands[unfed_count(write.case) + fed.index(name)]
    return value if write.format == "tf" else Lengths(write).converted(value)


def native(op: str, /, *parameters: str, **attributes: Any) -> Recipe:
    """One node on the data and then the named parameters. Attributes may depend on the case."""

    def recipe(write: Writer, *operands: Value) -> Value:
        case = write.case
        inputs = [*operands[: unfed_count(case)], *(parameter(write, name) for name in parameters)]
        settings = {name: v(case) if callable(v) else v for name, v in attributes.items()}
        return write(op, *inputs, result=case.outputs[0], **settings)

    return recipe


def index_type(case: Case) -> DType:
    """The type of a TensorFlow node's parameters."""
    return case.operands[-1].dtype if "fed" in case.attributes else DType.I32


def by_type(versions: Mapping[int, Collection[DType]]) -> dict[DType, int]:
    """From the types of each version of a TFLite operator to the version for each type."""
    return {dtype: version for version, types in versions.items() for dtype in types}


def fed_attributes(case: Case) -> str | None:
    """The obstacle of a form that takes its parameters only as constants."""
    return (
        "the format takes these parameters only as constants" if "fed" in case.attributes else None
    )
