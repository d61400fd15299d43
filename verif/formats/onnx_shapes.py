"""ONNX's own inference of types and shapes, for a node that no operator of ours reads."""

from collections.abc import Sequence
from typing import NamedTuple

import onnx
from onnx import TensorProto, helper

from verif.core.graph import Value
from verif.core.model import ModelTensor
from verif.formats.onnx_model import tensor_proto
from verif.formats.onnx_parser import declared_tensor


class Question(NamedTuple):
    node: bytes
    opset: int
    inputs: Sequence[Value | None]


def inferred_outputs(question: Question) -> list[ModelTensor]:
    """Empty if ONNX cannot tell. It is native code and the node is foreign, so use a worker."""
    node, types, constants = onnx.NodeProto.FromString(question.node), {}, {}
    for name, value in zip(node.input, question.inputs, strict=True):
        if value:
            code = getattr(TensorProto, value.spec.dtype.in_format("onnx"))
            types[name] = helper.make_tensor_type_proto(code, value.spec.shape)
            if value.data is not None:
                constants[name] = tensor_proto(name, value.spec.dtype, value.data)
    try:
        schema = onnx.defs.get_schema(node.op_type, question.opset)
        opsets = [helper.make_opsetid("", question.opset)]
        found = onnx.shape_inference.infer_node_outputs(
            schema, node, types, constants, None, opsets
        )
    except Exception:  # Its error classes share no narrower base.
        return []
    return [declared_tensor(name, found.get(name)) for name in node.output]
