"""Stands in for the vendor's runtime: rewrites each GridSampleV2 for ONNX Runtime to run."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnx
import onnxruntime
from onnx.helper import get_attribute_value, make_model, make_node, make_opsetid
from onnxruntime.capi import onnxruntime_pybind11_state as errors

from verif.run import Refusal

_REJECTIONS = (errors.Fail, errors.InvalidArgument, errors.InvalidGraph, errors.NotImplemented)


def run(job):
    graph = onnx.load_from_string(job.model).graph
    (node,) = graph.node
    del graph.node[:]
    graph.node.extend(_lowered(node, rank=len(graph.input[0].type.tensor_type.shape.dim)))
    model = make_model(graph, opset_imports=[make_opsetid("", 20)], ir_version=9)
    feeds = {f"input_{index}": values for index, values in enumerate(job.inputs)}
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)
    except _REJECTIONS as error:
        raise Refusal(error) from error


def _lowered(node, rank):
    if (node.domain, node.op_type) != ("com.example.npu", "GridSampleV2"):
        raise Refusal(f"unknown operator {node.op_type}")
    settings = {each.name: get_attribute_value(each) for each in node.attribute}
    del settings["scheduler_mode"]
    channel_last = settings.pop("channel_last")
    if channel_last not in (0, 1):
        raise Refusal("channel_last must be 0 or 1")
    if not channel_last:
        return [make_node("GridSample", node.input, node.output, **settings)]
    image, grid = node.input
    return [
        make_node("Transpose", [image], ["planar"], perm=[0, rank - 1, *range(1, rank - 1)]),
        make_node("GridSample", ["planar", grid], ["sampled"], **settings),
        make_node("Transpose", ["sampled"], node.output, perm=[0, *range(2, rank), 1]),
    ]
