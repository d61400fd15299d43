"""From a group of nodes to a case, by the reader of one of the operators."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from verif.core.attributes import NoAttributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.errors import InputError, one_line
from verif.core.graph import Node, Value
from verif.core.model import Model, ModelNode, ModelTensor
from verif.core.rule import IllegalCall, require
from verif.core.selection import MODEL_TAG
from verif.core.tensor import TensorSpec, shape_name
from verif.formats import onnx_parser, tflite_parser
from verif.generate.custom.attributes import parse_attributes
from verif.generate.model.groups import Group, Sample, Values
from verif.generate.model.model_inputs import fits
from verif.ops import operator_named, operator_names
from verif.ops.kit.arithmetic.quantization import centred, scale_of
from verif.ops.kit.nodes.reading import FUSED_ACTIVATION, AnotherOperator, Reader, Reading
from verif.ops.kit.operator import Operator


@dataclass(frozen=True)
class Layer:
    group: Group
    operator: Operator
    reader: Reader
    reading: Reading
    case: Case
    """It has the values of its constants, and not yet an id of its own."""

    @property
    def operands(self) -> list[ModelTensor | None]:
        """The model's tensor behind each of the case's."""
        inputs = self.group.inputs
        return [None if x.position is None else inputs[x.position] for x in self.reading.operands]


@cache
def readers_of(format_name: str) -> dict[tuple[str, bool], list[tuple[Operator, Reader]]]:
    """By the node's name, and whether that is custom."""
    found = defaultdict(list)
    for operator in map(operator_named, operator_names()):
        for reader in operator.readers_in(format_name):
            found[reader.op, reader.is_custom].append((operator, reader))
    return dict(found)


def read_layer(model: Model, group: Group, values: Values, sample: Sample) -> Layer:
    """Raises `IllegalCall` with the reason why no operator can represent the nodes."""
    core = group.core
    require(not core.obstacle, str(core.obstacle))
    candidates = readers_of(model.format).get((core.op, bool(core.custom)), [])
    require(candidates, "it is a custom node" if core.custom else "opverif lacks this operator")
    reasons = []
    for operator, reader in candidates:
        try:
            return _read(model, group, operator, reader, values, sample)
        except AnotherOperator:
            continue
        except (IllegalCall, InputError) as error:
            reasons.append(str(error))
        except Exception as error:  # The node is foreign, and may have any attributes at all.
            reasons.append(f"it is malformed ({type(error).__name__}: {one_line(error, 100)})")
    raise IllegalCall.saying("; ".join(dict.fromkeys(reasons)) or "opverif lacks this form of it")


def require_expressible(operator: Operator, case: Case, format_name: str) -> None:
    obstacle = operator.obstacle(case, format_name)
    require(obstacle is None, str(obstacle))


def _known(tensors: Sequence[ModelTensor | None], values: Values) -> list[Value | None]:
    for tensor in filter(None, tensors):
        require(not tensor.obstacle, str(tensor.obstacle))
        require(tensor in values, "the type or shape of an input is unknown")
    return [values[tensor] if tensor else None for tensor in tensors]


def _read(
    model: Model, group: Group, operator: Operator, reader: Reader, values: Values, sample: Sample
) -> Layer:
    inputs = _inputs(model, group, values)
    attributes = _attributes(group.core, values)
    if group.activation:
        attributes[FUSED_ACTIVATION] = group.activation
    stated = [_stated_output(model, group, tensor, values) for tensor in group.outputs]
    reading = _reading(model, group.core, inputs, attributes, stated, operator)
    reading.sample = {at: sample[x] for at, x in enumerate(group.inputs) if x and x in sample}
    call = reader.read(reading)
    reading.require_all_used(group.core.at_default)
    _require_plain(call)

    # A sample's values can decide an output's length.
    given = dict(call.values)
    for at, taken in enumerate(reading.operands):
        if taken.data is None and taken.position in reading.sample:
            given[at] = reading.sample[taken.position]
    case = operator.case_of(call.but(values=given).tagged(MODEL_TAG))
    _require_as_stated(model, group, case, call, stated)
    return Layer(group, operator, reader, reading, case)


def _reading(
    model: Model,
    node: ModelNode,
    inputs: Sequence[Value | None],
    attributes: dict[str, Any],
    stated: Sequence[TensorSpec | None] = (),
    operator: Operator | None = None,
) -> Reading:
    unknown = TensorSpec(DType.F32, ())
    outputs = tuple(Value("output" if tensor else "", unknown) for tensor in node.outputs)
    shown = Node(node.op, tuple(inputs), outputs, attributes, node.custom)
    kind = operator.attribute_classes[0] if operator else NoAttributes
    parser = onnx_parser if model.format == "onnx" else tflite_parser
    return Reading(model.format, model.opset, shown, stated, kind, parser.type_numbered)


def _inputs(model: Model, group: Group, values: Values) -> list[Value | None]:
    inputs = _known(group.inputs, values)
    for position, node in group.dequantizers.items():
        if model.format == "onnx" and (stored := inputs[position]):
            inputs[position] = replace(stored, spec=_linear(model, node, stored.spec, values))
    return [value and _without_zero_scales(value) for value in inputs]


def _without_zero_scales(value: Value) -> Value:
    """Converters give a pruned channel the scale 0, which no case has. Any other means the same."""
    quantization = value.spec.quantization
    if value.data is None or not quantization or all(quantization.scale):
        return value
    unscaled = centred(value.spec, value.data) * (scale_of(value.spec) == 0)
    if unscaled.any():  # It is refused later, unless it is a bias whose scale TFLite ignores.
        return value
    least = min(filter(None, quantization.scale), default=1.0)
    scale = tuple(each or least for each in quantization.scale)
    return replace(value, spec=replace(value.spec, quantization=replace(quantization, scale=scale)))


def _attributes(node: ModelNode, values: Values) -> dict[str, Any]:
    attributes = dict(node.attributes)
    if node.intermediates:
        attributes["intermediates"] = _known(node.intermediates, values)
    return attributes


def _stated_output(
    model: Model, group: Group, tensor: ModelTensor, values: Values
) -> TensorSpec | None:
    require(not tensor.obstacle, str(tensor.obstacle))
    if group.tail:
        return _linear(model, group.tail[-1], None, values)
    return TensorSpec(tensor.dtype, (), tensor.quantization) if tensor.dtype else None


def _linear(model: Model, node: ModelNode, stored: TensorSpec | None, values: Values) -> TensorSpec:
    """The quantized side of a DequantizeLinear, given its integers, or of a QuantizeLinear."""
    parameters = _known(node.inputs[1:], values)
    reading = _reading(model, node, [None, *parameters], dict(node.attributes))
    real_type = reading.type_attribute("precision" if stored is None else "output_dtype", DType.F32)
    require(real_type is DType.F32, "its quantization must be from and to f32")
    if stored is None:
        usual = reading.spec(2).dtype if reading.has(2) else DType.U8
        stored = TensorSpec(reading.type_attribute("output_dtype") or usual, ())
        require(reading.spec(1).size == 1, "its output must have one scale")
        reading.ignore("saturate")  # It is for fp8.
    require(not stored.dtype.is_float, "its quantized tensors must be integers")
    axis, block_size = reading.attribute("axis", 1), reading.attribute("block_size", 0)
    spec = reading.quantized(stored, 1, axis, block_size)
    reading.require_all_used(())
    return spec


def _require_plain(call: Call) -> None:
    """What a cases file's schema demands of a user's call."""
    parse_attributes([type(call.attributes)], json.loads(json.dumps(call.attributes.stated)))
    for spec in (*call.operands, *call.outputs):
        if quantization := spec.quantization:
            scales, zero_points = np.array(quantization.scale), quantization.zero_point
            require(np.isfinite(scales).all() and scales.min() > 0, "a scale must be positive")
            is_held = (
                spec.dtype.lowest <= min(zero_points) <= max(zero_points) <= spec.dtype.highest
            )
            require(is_held, f"a zero point must fit {spec.dtype}")
            require(len(zero_points) == len(scales), "each scale must have a zero point")
    for spec in call.operands:
        if (quantization := spec.quantization) and quantization.axis is not None:
            require(0 <= quantization.axis < len(spec.shape), "the scales' axis must exist")
            count = np.prod(quantization.parameter_shape(spec.shape))
            require(len(quantization.scale) == count, "the scales must match their axis")


def _require_as_stated(
    model: Model, group: Group, case: Case, call: Call, stated: Sequence[TensorSpec | None]
) -> None:
    """An operator chooses what a call leaves open, but a layer leaves nothing open."""
    require(not case.parameters, "its parameters must be constants")
    require(case.inputs == call.inputs, "its quantized inputs must state their scales")
    count = len(group.outputs)
    require(len(case.outputs) == count, f"opverif cannot represent it with {count} outputs")
    for tensor, wanted, spec in zip(group.outputs, stated, case.outputs, strict=True):
        if model.format == "tflite" or group.tail:
            assert wanted is not None
            is_alike = (spec.dtype, spec.quantization) == (wanted.dtype, wanted.quantization)
            require(is_alike, f"opverif cannot give it this {wanted.dtype} output")
        else:
            require(not (group.dequantizers and spec.quantization), "its output is not quantized")
            require(tensor.dtype in (None, spec.dtype.plain), f"its output is {tensor.dtype}")
        # Some converters store no shape, which looks like a scalar's.
        if tensor.shape and not fits(spec.shape, tensor.shape):
            found, declared = shape_name(spec.shape), shape_name(tensor.shape)
            require(False, f"its output would be {found}, and the model says {declared}")
