"""An operator's builders as a table: for each format and some types, a node or a composition.

A form's `op` is a recipe, or the name of one node that takes all the operands. That node's
attributes may be functions of the case.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.graph import Graph, Value
from verif.core.operator import Builder
from verif.ops.kit.nodes.writer import Writer

Recipe = Callable[..., Value | Sequence[Value]]
"""From a `Writer` and the operands' values to the outputs, which then get the case's specs."""
Obstacle = Callable[[Case], str | None]
_TITLES = {"tf": "TensorFlow", "tflite": "TFLite", "onnx": "ONNX", "tosa": "TOSA 1.0"}
_TOSA_RANK = 6


@dataclass(frozen=True)
class Form:
    format: str
    types: Collection[DType]
    recipe: Recipe
    obstacle: Obstacle = lambda case: None

    def unless(self, obstacle: Obstacle) -> "Form":
        """The same, but not for the cases that `obstacle` gives a reason against."""
        return replace(self, obstacle=lambda case: self.obstacle(case) or obstacle(case))


def tf(op: str | Recipe, types: Collection[DType], /, **attributes: Any) -> Form:
    return Form("tf", types, _recipe(op, attributes))


def tflite(op: str | Recipe, versions: Mapping[DType, int], /, **attributes: Any) -> Form:
    """`versions` holds the types, and what TFLiteConverter stamps on a named node for each."""
    version = {"version": lambda case: versions[case.dtype]}
    return Form("tflite", versions, _recipe(op, version | attributes))


def onnx(op: str | Recipe, types: Collection[DType], /, opset: int = 13, **attributes: Any) -> Form:
    """Quantized tensors are their stored integers; `quantized_onnx` gives them their meaning."""

    def recipe(write: Writer, *operands: Value) -> Value | Sequence[Value]:
        write.require_opset(opset)
        return _recipe(op, attributes)(write, *operands)

    return Form("onnx", types, recipe)


def tosa(op: str | Recipe, types: Collection[DType], /, **attributes: Any) -> Form:
    return Form("tosa", types, _recipe(op, attributes), _tosa_obstacle)


def types_of(forms: Sequence[Form]) -> list[DType]:
    return [dtype for dtype in DType if any(dtype in form.types for form in forms)]


def builders(forms: Sequence[Form]) -> dict[str, Builder]:
    """Each case gets its format's first form that has its type and no obstacle."""
    names = dict.fromkeys(form.format for form in forms)
    groups = {name: [form for form in forms if form.format == name] for name in names}
    return {
        name: Builder(partial(_build, group), partial(_obstacle, group))
        for name, group in groups.items()
    }


def _obstacle(forms: Sequence[Form], case: Case) -> str | None:
    reasons = [form.obstacle(case) for form in forms if case.dtype in form.types]
    if not reasons:
        return f"{_TITLES[forms[0].format]} does not have this operator for {case.dtype}"
    return reasons[0] if all(reasons) else None


def _build(forms: Sequence[Form], graph: Graph, case: Case) -> list[Value]:
    form = next(f for f in forms if case.dtype in f.types and f.obstacle(case) is None)
    made = form.recipe(Writer(graph, case, form.format), *graph.operands)
    outputs = [made] if isinstance(made, Value) else list(made)
    for value, spec in zip(outputs, case.outputs, strict=True):
        value.spec = spec
    return outputs


def _recipe(op: str | Recipe, attributes: Mapping[str, Any]) -> Recipe:
    if not isinstance(op, str):
        return op

    def single_node(write: Writer, *operands: Value) -> Value:
        settings = {k: v(write.case) if callable(v) else v for k, v in attributes.items()}
        return write(op, *operands, **settings)

    return single_node


def _tosa_obstacle(case: Case) -> str | None:
    specs = (*case.operands, *case.outputs)
    if any(spec.dynamic for spec in specs):
        return "TOSA 1.0 has no unknown lengths"
    if any(spec.size == 0 for spec in specs):
        return "TOSA has no empty tensors"
    if any(len(spec.shape) > _TOSA_RANK for spec in specs):
        return f"TOSA's level 8K stops at rank {_TOSA_RANK}"
    return None
