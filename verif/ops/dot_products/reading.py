"""What the readers here share: a layer's call, with the bias that its kernel takes."""

from dataclasses import replace
from typing import Any

import numpy as np

from verif.core.call import Call
from verif.core.rule import require
from verif.core.tensor import Quantization, TensorSpec
from verif.ops.kit.arithmetic.quantization import scale_of
from verif.ops.kit.nodes.reading import Reading, Taken
from verif.ops.kit.types import I32, QI8, QI16


def layer_call(node: Reading, data: Taken, weights: Taken, *bias: Taken, **stated: Any) -> Call:
    if node.format == "tflite" and data.spec.quantization and weights.spec.quantization:
        bias = tuple(on_scale_of_sums(data, weights, each) for each in bias)
        _require_named_accumulator(node, data, *bias)
    if node.format == "tflite" and weights.spec.dtype is QI8 and np.any(weights.data == QI8.lowest):
        stated["full_range"] = True
    node.ignore("quantizedBiasType", "asymmetricQuantizeInputs")  # One bound holds for both ways.
    return node.call(node.kind, data, weights, *bias, activation=node.activation(), **stated)


def on_scale_of_sums(data: Taken, weights: Taken, bias: Taken) -> Taken:
    """Integer kernels add the stored bias to the sums, whatever scale it states."""
    if bias.spec.dtype.is_float:
        return bias
    scales = np.ravel(scale_of(data.spec) * scale_of(weights.spec)).astype(np.float32).tolist()
    quantization = Quantization(tuple(scales), (0,) * len(scales), 0 if len(scales) > 1 else None)
    spec = replace(bias.spec, dtype=bias.spec.dtype.plain, quantization=quantization)
    return bias._replace(spec=spec)


def _require_named_accumulator(node: Reading, data: Taken, *bias: Taken) -> None:
    """A call's bias decides how wide sums of 16 bits are."""
    if data.spec.dtype is QI16:
        is_narrow = any(each.spec.dtype is I32 for each in bias)
        is_named = node.type_attribute("quantizedBiasType") is I32
        require(is_narrow == is_named, "a 32-bit bias and a 32-bit quantizedBiasType go together")


def qlinear_tensors(node: Reading, axis: int) -> tuple[Taken, Taken, TensorSpec]:
    """The two factors and the output. `axis` is that of the second factor's scales."""
    output = node.quantized(TensorSpec(node.spec(7).dtype, ()), 6)
    return node.take_quantized(0), node.take_quantized(3, axis), output
