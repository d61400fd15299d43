"""Models from TensorFlow's own converter. It is slow to import, so only `.ci/models` runs this."""

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema

from tools.whole_model import FLOAT_AGREEMENT, difference
from verif.run import load_cases

RANDOM = np.random.default_rng(0)
SHAPE = (1, 12, 12, 8)


def weights(*shape):
    values = RANDOM.normal(0, 0.2, shape).astype(np.float32)
    return values * (RANDOM.uniform(size=shape) < 0.15)  # Sparse enough to be stored so.


EXPAND, DEPTHWISE, PROJECT = weights(1, 1, 8, 128), weights(3, 3, 128, 1), weights(1, 1, 128, 8)
DENSE, BIAS = weights(8 * 36, 16), RANDOM.normal(0, 0.2, 128).astype(np.float32)


@tf.function(input_signature=[tf.TensorSpec((None, *SHAPE[1:]))])
def network(image):
    wide = tf.nn.relu6(tf.nn.conv2d(image, EXPAND, 1, "SAME") + BIAS)
    wide = tf.nn.relu6(tf.nn.depthwise_conv2d(wide, DEPTHWISE, [1] * 4, "SAME"))
    wide *= tf.sigmoid(tf.reduce_mean(wide, [1, 2], keepdims=True))
    pooled = tf.nn.max_pool2d(image + tf.nn.conv2d(wide, PROJECT, 1, "SAME"), 2, 2, "VALID")
    return tf.nn.softmax(tf.reshape(pooled, [tf.shape(pooled)[0], -1]) @ DENSE)


def calibration():
    return ([RANDOM.uniform(-1, 1, SHAPE).astype(np.float32)] for _ in range(8))


def converted(kind):
    converter = tf.lite.TFLiteConverter.from_concrete_functions([network.get_concrete_function()])
    if kind == "sparse":
        converter.optimizations = [tf.lite.Optimize.EXPERIMENTAL_SPARSITY]
    elif kind != "float":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if kind == "f16":
        converter.target_spec.supported_types = [tf.float16]
    if kind in ("int8", "int16"):
        converter.representative_dataset = calibration
    if kind == "int16":
        sixteen_by_eight = (
            tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
        )
        converter.target_spec.supported_ops = [sixteen_by_eight]
    return converter.convert()


@pytest.mark.parametrize(
    ("kind", "agreement"),
    [
        ("float", FLOAT_AGREEMENT),
        ("f16", FLOAT_AGREEMENT),
        ("sparse", FLOAT_AGREEMENT),
        (
            "hybrid",
            0.02,
        ),  # LiteRT rounds these layers' inputs to 8 bits, and the reference does not.
        ("int8", 0),
        ("int16", 0),
    ],
)
def test_every_node_is_covered_and_the_chain_gives_litert_s_result(
    from_model, tmp_path, kind, agreement
):
    (path := tmp_path / "model.tflite").write_bytes(content := converted(kind))
    tensors = schema.ModelT.InitFromPackedBuf(content).subgraphs[0].tensors
    assert any(tensor.sparsity for tensor in tensors) == (kind == "sparse")
    done = from_model(path, "--shape", f"image={'x'.join(map(str, SHAPE))}")
    assert done.status == 0 and "not covered" not in done.out
    statuses = {stored.witnesses["tflite"]["status"] for stored in load_cases(tmp_path / "out")}
    assert statuses <= {"agrees", "tolerated"}
    assert difference(path) <= agreement
