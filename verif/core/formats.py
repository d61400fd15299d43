"""The model formats."""

from typing import NamedTuple


class Format(NamedTuple):
    title: str
    model_file: str


BY_NAME = {
    "tf": Format("TensorFlow", "model.pb"),
    "tflite": Format("TFLite", "model.tflite"),
    "onnx": Format("ONNX", "model.onnx"),
    "tosa": Format("TOSA 1.0", "model.tosa"),
}
FORMATS = tuple(BY_NAME)
MODEL_FILES = {name: each.model_file for name, each in BY_NAME.items()}
OUTSIDE_TOSA = ("tf", "tflite", "onnx")
"""The formats that state no accuracy."""
