"""Replacing a layer's weights with seeded ones, so that its case can be passed on."""

import hashlib
from dataclasses import replace

import numpy as np

from verif.core.data import Stream
from verif.core.dtypes import Array, DType
from verif.core.graph import Value
from verif.core.model import ModelTensor
from verif.core.rule import require
from verif.generate.model.groups import Values
from verif.generate.model.layer import Layer
from verif.ops.kit.arithmetic.quantization import zero_point_of
from verif.ops.kit.operands import ELEMENT_LIMIT, matched

_INDEX_TYPES = (DType.I32, DType.I64, DType.BOOL)
_JITTER = (0.75, 1.25)


def synthetic_values(layer: Layer, values: Values, seed: int) -> dict[ModelTensor, Value]:
    """For the layer's constant operands, and its lists of scales and zero points.

    They depend on the real ones only through the magnitudes that docs/your-model.md lists.
    """
    name, inputs, secret = layer.case.id, layer.group.inputs, _secret(layer)
    roles = matched(layer.operator.operands, len(layer.operands))
    replaced = {}
    for position, (tensor, role) in enumerate(zip(layer.operands, roles, strict=True)):
        if tensor and (value := values[tensor]).data is not None:
            zero = zero_point_of(layer.case.operands[position])
            stream = Stream(seed, f"{name}/weights/{position}")
            if role.name == "indices" and value.data.size:
                columns = value.data.shape[-1] if role.holds_coordinates else 1
                data = _renumbered(value.data, columns, Stream(seed, f"{secret}/indices"))
            else:
                data = _drawn(value, round(float(zero.mean())), "bias" in role.name, stream)
            replaced[tensor] = _with_other_scales(replace(value, data=data), seed, secret)
    lists = [inputs[at] for at in sorted(layer.reading.scales) if at < len(inputs)]
    lists += [tensor for node in layer.group.dequantizers.values() for tensor in node.inputs[1:]]
    for tensor in filter(None, lists):
        if (real := values[tensor].data) is not None and real.size > 1:
            dtype = values[tensor].spec.dtype
            mixed = _mixed(dtype.to_real(real).ravel(), dtype.is_float, seed, secret)
            replaced[tensor] = replace(
                values[tensor], data=dtype.from_real(mixed).reshape(real.shape)
            )
    return replaced


def _secret(layer: Layer) -> str:
    """Whoever gets the suite knows its seed, and could undo a shuffle that came from that alone."""
    digest = hashlib.sha256(repr(layer.case.operands).encode())
    for _, constant in sorted(layer.case.values.items()):
        digest.update(constant.tobytes())
    return digest.hexdigest()


def _drawn(value: Value, zero: int, is_bias: bool, stream: Stream) -> Array:
    assert value.data is not None
    spec, data = value.spec, value.data
    real = spec.dtype.to_real(data).ravel() - zero
    if not real.size or _is_a_plain_number(real, spec.dtype):
        return data
    if spec.dtype in _INDEX_TYPES and not (is_bias or spec.quantization):
        drawn = stream.integers(real.size, int(data.min()), int(data.max()))
        return drawn.astype(data.dtype).reshape(data.shape)
    finite = np.where(np.isfinite(real), real, 0.0)
    reach = np.ldexp(1.0, np.frexp(np.abs(finite).mean())[1] + 1)
    # A variance or a divisor must keep its sign, and stay away from zero.
    low, high = (0.1, 1) if (real > 0).all() else (-1, -0.1) if (real < 0).all() else (-1, 1)
    lowest = spec.dtype.lowest + (spec.dtype is DType.QI8)  # TFLite's weights are symmetric.
    ends = np.clip([low * reach + zero, high * reach + zero], lowest, spec.dtype.highest)
    return spec.dtype.from_real(stream.uniform(real.size, *ends)).reshape(data.shape)


def _renumbered(indices: Array, columns: int, stream: Stream) -> Array:
    """Indices that differ still do, as a scatter needs, and each column keeps within its range."""
    table = indices.reshape(-1, columns).copy()
    for column in table.T:
        least, span = int(column.min()), int(column.max()) - int(column.min()) + 1
        require(span <= 2 * ELEMENT_LIMIT, "an index is out of range")
        column[:] = least + np.asarray(stream.permutation(span))[column - least]
    return table.reshape(indices.shape)


def _is_a_plain_number(real: Array, dtype: DType) -> bool:
    """Such as an exponent of 2, or a bias of zeros. No training ends on one."""
    first = real[0]
    is_round = (2 * first).is_integer() if dtype.is_float else first == 0
    return bool((real == first).all() and (is_round or np.isinf(first)))


def _with_other_scales(value: Value, seed: int, secret: str) -> Value:
    quantization = value.spec.quantization
    if quantization is None or quantization.axis is None:
        return value
    scale = DType.F32.from_real(_mixed(np.array(quantization.scale), True, seed, secret))
    zero_point = _mixed(np.array(quantization.zero_point), False, seed, secret)
    mixed = replace(
        quantization, scale=tuple(scale.tolist()), zero_point=tuple(zero_point.tolist())
    )
    return replace(value, spec=replace(value.spec, quantization=mixed))


def _mixed(parameters: Array, are_scales: bool, seed: int, secret: str) -> Array:
    """A channel's scale is its largest weight. A layer's lists change alike, as a bias needs."""
    stream = Stream(seed, f"{secret}/scales")
    shuffled = parameters[stream.permutation(len(parameters))]
    return np.asarray(
        shuffled * stream.uniform(len(parameters), *_JITTER) if are_scales else shuffled
    )
