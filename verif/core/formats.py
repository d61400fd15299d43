"""The model formats."""

from typing import NamedTuple


class Format(NamedTuple):
    title: str
    model_file: str
    witness: str
    """The runtime that confirms each case as it is generated."""
    libraries: tuple[str, ...]
    """The distributions whose versions a manifest records."""
    specification: str
    """The address of an operator's: its name as it is, in lower case, and without underscores."""
    states_accuracy: bool = False

    def link_to(self, name: str) -> str:
        lower = name.lower()
        return self.specification.format(name=name, lower=lower, joined=lower.replace("_", ""))


BY_NAME = {
    "tf": Format(
        "TensorFlow",
        "model.pb",
        "tensorflow",
        ("tensorflow", "tensorflow-cpu"),
        "https://www.tensorflow.org/api_docs/python/tf/raw_ops/{name}",
    ),
    "tflite": Format(
        "TFLite",
        "model.tflite",
        "litert",
        ("ai-edge-litert",),
        "https://www.tensorflow.org/mlir/tfl_ops#tfl{lower}_tfl{joined}op",
    ),
    "onnx": Format(
        "ONNX",
        "model.onnx",
        "onnxruntime-unoptimized",
        ("onnx", "onnxruntime"),
        "https://onnx.ai/onnx/operators/onnx__{name}.html",
    ),
    "tosa": Format(
        "TOSA 1.0",
        "model.tosa",
        "tosa",
        ("tosa-tools",),
        "https://www.mlplatform.org/tosa/tosa_spec_1_0_1.html#_{lower}",
        states_accuracy=True,
    ),
}
FORMATS = tuple(BY_NAME)
MODEL_FILES = {name: each.model_file for name, each in BY_NAME.items()}
OUTSIDE_TOSA = tuple(name for name, each in BY_NAME.items() if not each.states_accuracy)
"""The formats that state no accuracy."""
