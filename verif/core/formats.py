"""The model formats."""

from typing import NamedTuple


class Format(NamedTuple):
    title: str
    model_file: str
    witness: str
    """The runtime that confirms each case as it is generated."""
    libraries: tuple[str, ...]
    """The distributions whose versions a manifest records."""
    states_accuracy: bool = False


BY_NAME = {
    "tf": Format("TensorFlow", "model.pb", "tensorflow", ("tensorflow", "tensorflow-cpu")),
    "tflite": Format("TFLite", "model.tflite", "litert", ("ai-edge-litert",)),
    "onnx": Format("ONNX", "model.onnx", "onnxruntime-unoptimized", ("onnx", "onnxruntime")),
    "tosa": Format("TOSA 1.0", "model.tosa", "tosa", ("tosa-tools",), states_accuracy=True),
}
FORMATS = tuple(BY_NAME)
MODEL_FILES = {name: each.model_file for name, each in BY_NAME.items()}
OUTSIDE_TOSA = tuple(name for name, each in BY_NAME.items() if not each.states_accuracy)
"""The formats that state no accuracy."""
