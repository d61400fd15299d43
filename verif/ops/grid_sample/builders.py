"""The models. Only ONNX has the operator."""

from dataclasses import replace

from verif.core.case import Case
from verif.core.graph import Graph, Value
from verif.core.operator import Builder
from verif.core.tensor import TensorSpec
from verif.ops.grid_sample.plan import ONNX_ATTRIBUTES, plan_of


def _onnx(graph: Graph, case: Case) -> list[Value]:
    graph.opset = case.attributes["opset"]
    (image, grid), (result,) = graph.operands, case.outputs
    given = {name: case.attributes[name] for name in ONNX_ATTRIBUTES if name in case.attributes}
    if not plan_of(case).channels_last:
        return [graph.node("GridSample", [image, grid], result, **given)]
    last = len(result.shape) - 1
    to_first, to_last = (0, last, *range(1, last)), (0, *range(2, last + 1), 1)
    image = graph.node("Transpose", [image], _permuted(image.spec, to_first), perm=to_first)
    sampled = graph.node("GridSample", [image, grid], _permuted(result, to_first), **given)
    return [graph.node("Transpose", [sampled], result, perm=to_last)]


def _permuted(spec: TensorSpec, order: tuple[int, ...]) -> TensorSpec:
    shape = tuple(spec.shape[axis] for axis in order)
    return replace(spec, shape=shape, dynamic=tuple(map(order.index, spec.dynamic)))


BUILDERS = {"onnx": Builder(_onnx)}
