"""From the nodes of users' models that multiply matrices to calls."""

from verif.core.call import Call
from verif.core.rule import require
from verif.ops.dot_products.reading import layer_call, qlinear_tensors
from verif.ops.kit.nodes.reading import Reader, Reading, Taken
from verif.ops.kit.types import F16, F32, QI8


def _is_hybrid(node: Reading) -> bool:
    return node.spec(0).dtype is F32 and node.spec(1).dtype is QI8


def _matmul(node: Reading) -> Call:
    node.only_if(node.activation() == "none")
    return node.call(node.kind, 0, 1)


def _qlinear_matmul(node: Reading) -> Call:
    a, b, output = qlinear_tensors(node, axis=-1)
    real = node.spec(1).dtype
    require(real in (F32, F16), "its scales must be f32 or f16")
    scale_type = "f16" if real is F16 else None
    return node.call(node.kind, a, b, outputs=[output], qlinear=True, scale_type=scale_type)


def _batch_matmul(node: Reading) -> Call:
    node.only_if(not _is_hybrid(node))
    node.ignore("asymmetricQuantizeInputs")
    turns_a, turns_b = node.flag("adjX", False), node.flag("adjY", False)
    return node.call(node.kind, 0, 1, transpose_a=turns_a, transpose_b=turns_b)


def _fully_connected(node: Reading) -> Call:
    is_flattened = not node.flag("keepNumDims")
    return layer_call(node, *node.take_all(), keep_num_dims=False if is_flattened else None)


def _by_unit(node: Reading, is_already: object = False) -> Taken:
    return node.take(1) if is_already else node.take(1).transposed((1, 0))


def _hybrid_batch_matmul(node: Reading) -> Call:
    node.only_if(_is_hybrid(node))
    node.expect("adjX", False)
    return layer_call(node, node.take(0), _by_unit(node, node.flag("adjY")))


def _rectified_matmul(node: Reading) -> Call:
    node.only_if(node.activation() != "none")
    return layer_call(node, node.take(0), _by_unit(node))


def _quantized_gemm(node: Reading) -> Call:
    node.only_if(node.spec(0).dtype.is_quantized)
    node.expect("transA", 0)
    node.expect("alpha", 1.0)
    node.expect("beta", 1.0)
    require(len(node.spec(0).shape) == 2, "its input must be a matrix")
    bias = [
        each.reshaped(each.spec.shape[1:], 0) if each.spec.shape[:-1] == (1,) else each
        for each in node.take_all(2)
    ]
    return layer_call(node, node.take(0), _by_unit(node, node.flag("transB")), *bias)


OF_MATMUL = (
    Reader("onnx", "MatMul", _matmul),
    Reader("onnx", "QLinearMatMul", _qlinear_matmul),
    Reader("tflite", "BATCH_MATMUL", _batch_matmul),
)
OF_LINEAR = (
    Reader("onnx", "Gemm", _quantized_gemm),
    Reader("onnx", "MatMul", _rectified_matmul),
    Reader("tflite", "FULLY_CONNECTED", _fully_connected),
    Reader("tflite", "BATCH_MATMUL", _hybrid_batch_matmul),
)
