"""An operator's models as a table: for each format and some types, a node or a composition.

A form's `op` is a recipe, or the name of one node. That node takes all the tensors and then the
named `parameters`, and its attributes may be functions of the case.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.fault import Condition
from verif.core.formats import BY_NAME
from verif.core.graph import Graph, Value
from verif.ops.kit.nodes.lengths import parameter
from verif.ops.kit.nodes.plain_reader import plain_reader
from verif.ops.kit.nodes.reading import Reader
from verif.ops.kit.nodes.writer import Writer

Recipe = Callable[..., Value | Sequence[Value]]
"""From a `Writer` and the values of a call's tensors to its outputs, which then get their specs."""
Obstacle = Callable[[Case], str | None]
_TOSA_RANK = 6
_ANY_VALUE = ("version", "options", "result")


@dataclass(frozen=True)
class Form:
    format: str
    types: Collection[DType]
    recipe: Recipe
    obstacle: Obstacle = lambda case: None
    names: tuple[str, ...] = ()
    """The format's own names for the operator. A composition of other operators has none."""
    is_custom: bool = False
    reader: Reader | None = None
    """Of a form that is one node and no recipe."""

    def unless(self, *obstacles: Obstacle) -> "Form":
        """The same, but not for a case that one of these gives a reason against."""

        def first_reason(case: Case) -> str | None:
            return next(filter(None, (each(case) for each in (self.obstacle, *obstacles))), None)

        return replace(self, obstacle=first_reason)

    def named(self, *names: str) -> "Form":
        return replace(self, names=names)


def when(condition: Condition, reason: str) -> Obstacle:
    return lambda case: reason if condition(case) else None


def tf(op: str | Recipe, types: Collection[DType], /, *parameters: str, **attributes: Any) -> Form:
    return _form("tf", op, types, parameters, attributes)


def tflite(
    op: str | Recipe, versions: Mapping[DType, int], /, *parameters: str, **attributes: Any
) -> Form:
    """`versions` holds the types, and what TFLiteConverter stamps on a named node for each."""
    version = {"version": lambda case: versions[case.dtype]}
    return _form("tflite", op, versions, parameters, version | attributes)


def onnx(
    op: str | Recipe,
    types: Collection[DType],
    /,
    *parameters: str,
    opset: int = 13,
    **attributes: Any,
) -> Form:
    """Quantized tensors are their stored integers; `quantized_onnx` gives them their meaning."""
    form = _form("onnx", op, types, parameters, attributes)

    def recipe(write: Writer, *operands: Value) -> Value | Sequence[Value]:
        write.require_opset(opset)
        return form.recipe(write, *operands)

    return replace(form, recipe=recipe)


def tosa(
    op: str | Recipe, types: Collection[DType], /, *parameters: str, **attributes: Any
) -> Form:
    return _form("tosa", op, types, parameters, attributes).unless(tosa_limits)


def by_type(versions: Mapping[int, Collection[DType]]) -> dict[DType, int]:
    """From the types of each version of a TFLite operator to the version for each type."""
    return {dtype: version for version, types in versions.items() for dtype in types}


def types_of(forms: Sequence[Form]) -> list[DType]:
    return [dtype for dtype in DType if any(dtype in form.types for form in forms)]


def obstacle(forms: Sequence[Form], case: Case) -> str | None:
    """Why none of one format's forms suits the case."""
    reasons = [form.obstacle(case) for form in forms if case.dtype in form.types]
    if not reasons:
        return f"{BY_NAME[forms[0].format].title} does not have this operator for {case.dtype}"
    return reasons[0] if all(reasons) else None


def write_call(
    forms: Sequence[Form], graph: Graph, case: Case, operands: Sequence[Value]
) -> list[Value]:
    """Adds the call's nodes to a graph, in which any values may be its operands."""
    form = next(f for f in forms if case.dtype in f.types and f.obstacle(case) is None)
    count = len(case.tensors)
    run_time = dict(zip(case.parameters, operands[count:], strict=True))
    made = form.recipe(Writer(graph, case, form.format, run_time), *operands[:count])
    outputs = [made] if isinstance(made, Value) else list(made)
    for value, spec in zip(outputs, case.outputs, strict=True):
        value.spec = spec
    return outputs


def _form(
    format_name: str,
    op: str | Recipe,
    types: Collection[DType],
    parameters: Sequence[str],
    attributes: Mapping[str, Any],
) -> Form:
    if not isinstance(op, str):
        return Form(format_name, types, op)

    def single_node(write: Writer, *operands: Value) -> Value | list[Value]:
        inputs = [*operands, *(parameter(write, name) for name in parameters)]
        settings = {k: v(write.case) if callable(v) else v for k, v in attributes.items()}
        if len(write.case.outputs) > 1:
            return write.several(op, *inputs, results=write.case.outputs, **settings)
        return write(op, *inputs, **settings)

    fixed = {k: v for k, v in attributes.items() if not callable(v) and k not in _ANY_VALUE}
    reader = plain_reader(format_name, op, *parameters, fixed=fixed)
    return Form(format_name, types, single_node, names=(op,), reader=reader)


def tosa_limits(case: Case) -> str | None:
    specs = (*case.operands, *case.outputs)
    if any(spec.dynamic for spec in specs):
        return "TOSA 1.0 has no unknown lengths"
    if any(spec.size == 0 for spec in specs):
        return "TOSA has no empty tensors"
    if any(len(spec.shape) > _TOSA_RANK for spec in specs):
        return f"TOSA's level 8K stops at rank {_TOSA_RANK}"
    return None
