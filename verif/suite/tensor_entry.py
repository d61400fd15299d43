"""A tensor's description as a stored document has it, and back."""

from typing import Any

from verif.core.dtypes import DType
from verif.core.tensor import Quantization, TensorSpec
from verif.suite.schema import Document


def spec_entry(spec: TensorSpec) -> Document:
    entry: Document = {"dtype": spec.dtype, "shape": spec.shape}
    if spec.dynamic:
        entry["dynamic"] = spec.dynamic
    if spec.quantization:
        entry["quantization"] = quantization_entry(spec.quantization)
    return entry


def quantization_entry(quantization: Quantization) -> Document:
    entry: Document = {"scale": quantization.scale, "zero_point": quantization.zero_point}
    if quantization.axis is not None:
        entry["axis"] = quantization.axis
    if quantization.block_size is not None:
        entry["block_size"] = quantization.block_size
    return entry


def parse_spec(entry: Document) -> TensorSpec:
    quantization = None
    if given := entry.get("quantization"):
        scale, zero_point = tuple(given["scale"]), tuple(given["zero_point"])
        quantization = Quantization(scale, zero_point, given.get("axis"), given.get("block_size"))
    dynamic = tuple(entry.get("dynamic", ()))
    shape = tuple(map(int, entry["shape"]))
    return TensorSpec(DType(entry["dtype"]), shape, quantization, dynamic, "position" in entry)


def frozen(value: Any) -> Any:
    return tuple(map(frozen, value)) if isinstance(value, list) else value
