"""All that a model states, in a form that can be compared."""

from typing import Any

from verif.core.graph import Graph, Value
from verif.core.tensor import TensorSpec

_DECLARE_EVERY_TENSOR = ("tflite", "tosa")


def outline(graph: Graph, format_name: str) -> list[Any]:
    """Two graphs with equal outlines are the same model."""

    def stated(thing: Any) -> Any:
        match thing:
            case Graph():
                return outline(thing, format_name)
            case Value():
                content = None if thing.data is None else thing.data.tobytes()
                return thing.name, stated(thing.spec), content
            case TensorSpec():
                return thing.dtype, thing.declared_shape, thing.quantization
            case list() | tuple():
                return [stated(each) for each in thing]
        return thing

    declared = [*graph.inputs, *graph.constants, *graph.variables, *graph.outputs]
    if format_name in _DECLARE_EVERY_TENSOR:
        declared += [value for node in graph.nodes for value in node.outputs]
    nodes = [
        (node.op, [value and value.name for value in node.inputs], list(node.attributes.items()))
        for node in graph.nodes
    ]
    return [graph.opset, stated(declared), stated(nodes)]
