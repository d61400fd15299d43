"""A layer's own nodes, cut out of the user's model as a model of their own."""

from dataclasses import replace

from verif.core.graph import Graph, Value
from verif.core.model import Model, ModelNode, ModelTensor
from verif.core.tensor import TensorSpec
from verif.formats import serialize
from verif.generate.model.groups import Values
from verif.generate.model.layer import Layer


def excerpt(model: Model, layer: Layer, values: Values) -> bytes:
    """It has none of the model's names, and takes and returns the case's tensors."""
    group, case, graph = layer.group, layer.case, Graph()
    graph.opset = model.opset
    fed = {
        taken.position: graph.feed(taken.spec)
        for taken in layer.reading.operands
        if not taken.spec.constant
    }
    held: dict[ModelTensor, Value] = {}

    def held_in_model(tensor: ModelTensor | None) -> Value | None:
        if tensor and tensor not in held:
            value = values[tensor]
            if value.is_variable:
                held[tensor] = graph.variable(value.spec)
            elif value.data is None:  # No operand: only its type counts, as in CastLike.
                held[tensor] = graph.constant(0, value.spec.dtype)
            else:
                held[tensor] = graph.constant(value.data, value.spec.dtype, value.spec.quantization)
        return held[tensor] if tensor else None

    def copied(node: ModelNode, inputs: list[Value | None], specs: list[TensorSpec]) -> list[Value]:
        attributes = dict(node.attributes)
        if inner := [tensor for tensor in node.intermediates if tensor]:
            attributes["intermediates"] = [
                Value(f"intermediate_{at}", values[tensor].spec) for at, tensor in enumerate(inner)
            ]
        results = iter(specs)
        padded = [next(results) if tensor else specs[0] for tensor in node.outputs]
        made = graph.multi_node(node.op, inputs, padded, node.custom, **attributes)
        for tensor, value in zip(node.outputs, made, strict=True):
            if tensor is None:
                value.name = ""  # That is how ONNX leaves an output out.
        return [value for value in made if value.name]

    inputs: list[Value | None] = []
    for position, tensor in enumerate(group.inputs):
        value = fed.get(position) or held_in_model(tensor)
        if node := group.dequantizers.get(position):
            assert node.outputs[0] is not None
            real = replace(values[node.outputs[0]].spec, constant=False)
            (value,) = copied(node, [value, *map(held_in_model, node.inputs[1:])], [real])
        inputs.append(value)
    # Only ONNX has a tail, and it declares no type for the values between its nodes.
    outputs = copied(group.core, inputs, list(case.outputs))
    for node in group.tail:
        outputs = copied(node, [*outputs, *map(held_in_model, node.inputs[1:])], list(case.outputs))
    graph.finish(outputs)
    return serialize(model.format, graph)
