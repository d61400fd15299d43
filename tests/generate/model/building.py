"""Small models, as exporters would write them."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from verif.core.dtypes import DType
from verif.core.graph import Graph
from verif.core.tensor import Quantization, TensorSpec
from verif.formats import serialize

RANDOM = np.random.default_rng(0)
KERNEL = RANDOM.normal(0, 0.3, (4, 2, 3, 3)).astype(np.float32)
DENSE = RANDOM.normal(0, 0.3, (4, 3)).astype(np.float32)
OFFSET = RANDOM.normal(0, 0.3, 3).astype(np.float32)
INTEGER_KERNEL = RANDOM.integers(-127, 128, (16, 3, 3, 16), np.int8)
CHANNEL_SCALES = RANDOM.uniform(0.002, 0.004, 16).astype(np.float32)


def node(op, inputs, output, **attributes):
    return helper.make_node(op, inputs.split(), output.split(), f"secret_{output}", **attributes)


def onnx_model(nodes, inputs, outputs, constants, opset=17):
    """`inputs` gives each f32 input's shape, and `outputs` is their names."""
    graph = helper.make_graph(
        nodes,
        "secret_graph",
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, inputs[name]) for name in inputs],
        [onnx.ValueInfoProto(name=name) for name in outputs.split()],
        [numpy_helper.from_array(np.asarray(each), name) for name, each in constants.items()],
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("acme", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9)


def float_network():
    """Seven layers, of which the two Relus are equal, and five nodes that compute nothing."""
    nodes = [
        node("Conv", "image kernel", "features", pads=[1, 1, 1, 1]),
        node("Relu", "features", "once"),
        node("Identity", "once", "same"),
        node("Relu", "same", "twice"),
        node("GlobalAveragePool", "twice", "pooled"),
        node("Shape", "pooled", "lengths"),
        node("Constant", "", "first", value_ints=[0]),
        node("Gather", "lengths first", "batch"),
        node("Concat", "batch rest", "flat_shape", axis=0),
        node("Reshape", "pooled flat_shape", "flat"),
        node("MatMul", "flat dense", "product"),
        node("Add", "product offset", "logits"),
    ]
    constants = {"kernel": KERNEL, "dense": DENSE, "offset": OFFSET, "rest": np.array([-1])}
    return onnx_model(nodes, {"image": ["batch", 2, "height", 6]}, "logits", constants)


def quantized_onnx_network():
    """A convolution and its Relu, between the nodes that a quantizer adds."""
    nodes = [
        node("QuantizeLinear", "image in_scale zero", "stored"),
        node("DequantizeLinear", "stored in_scale zero", "real"),
        node("DequantizeLinear", "kernel scales zeros", "weights", axis=0),
        node("Conv", "real weights", "sums"),
        node("Relu", "sums", "rectified"),
        node("QuantizeLinear", "rectified out_scale zero", "result"),
        node("DequantizeLinear", "result out_scale zero", "output"),
    ]
    constants = {
        "kernel": INTEGER_KERNEL.transpose(0, 3, 1, 2),
        "scales": CHANNEL_SCALES,
        "zeros": np.zeros(16, np.int8),
        "in_scale": np.float32(0.01),
        "out_scale": np.float32(0.03),
        "zero": np.int8(-3),
    }
    return onnx_model(nodes, {"image": [1, 16, 6, 6]}, "output", constants)


def quantized_tflite_network():
    """Three convolutions with other weights, and a sum of two of them."""

    def activations(scale):
        return TensorSpec(DType.QI8, (1, 6, 6, 16), Quantization((scale,), (-128,)))

    graph, step = Graph(), float(np.float32(6 / 255))
    values = [graph.feed(activations(step))]
    for shift in range(3):
        scales = Quantization(tuple(CHANNEL_SCALES.tolist()), (0,) * 16, 0)
        bias_scales = Quantization(tuple((CHANNEL_SCALES * step).tolist()), (0,) * 16, 0)
        weights = graph.constant(np.roll(INTEGER_KERNEL, shift + 1), DType.QI8, scales)
        bias = graph.constant(np.arange(16) * 313, DType.I32, bias_scales)
        options = {"options": "Conv2DOptions", "strideH": 1, "strideW": 1, "version": 3}
        inputs = [values[-1], weights, bias]
        values += [
            graph.node("CONV_2D", inputs, activations(step), fusedActivationFunction=3, **options)
        ]
    graph.finish([graph.node("ADD", values[2:], activations(2 * step), options="AddOptions")])
    return serialize("tflite", graph)


def saved(model, folder, name="secret_model"):
    is_tflite = isinstance(model, bytes)
    path = folder / f"{name}.{'tflite' if is_tflite else 'onnx'}"
    path.write_bytes(model if is_tflite else model.SerializeToString())
    return path
