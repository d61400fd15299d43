"""Going through a model node by node: folding what is constant, and reading the rest as layers."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.graph import Value
from verif.core.model import (
    ACTIVATION_BYTES_LIMIT,
    Allowance,
    Model,
    ModelNode,
    ModelTensor,
    require_count,
)
from verif.core.rule import IllegalCall
from verif.core.tensor import Shape, TensorSpec
from verif.formats.onnx_shapes import Question, inferred_outputs
from verif.generate.model.groups import Neighbours, Sample
from verif.generate.model.layer import Layer, read_layer, require_expressible
from verif.ops.kit.operator import Operator
from verif.workers import Lost, Resident

_INFERENCE_TIMEOUT = 60.0
_LARGEST_PARAMETER = 1024
"""In elements. No shape depends on the values of a larger constant."""


class Walk:
    def __init__(
        self,
        model: Model,
        shapes: Mapping[ModelTensor, Shape],
        sample: Sample,
        allowance: Allowance,
    ) -> None:
        self.values: dict[ModelTensor, Value] = {}
        self.sample = dict(sample)
        self.left_out: dict[ModelNode, str] = {}
        self.folded: set[ModelNode] = set()
        self._model, self._allowance, self._neighbours = model, allowance, Neighbours(model)
        self._sample_bytes = 0
        self._inference = Resident(inferred_outputs, _INFERENCE_TIMEOUT)
        self._is_resized = any(model.stored_shapes.get(x, n) != n for x, n in shapes.items())
        for node in model.nodes:
            given = [x for x in node.inputs if x and (x.data is not None or x.is_variable)]
            for tensor in filter(None, (*given, *node.intermediates)):
                self._declare(tensor, tensor)
        for tensor in model.outputs:
            if tensor.data is not None:
                self._declare(tensor, tensor)
        for tensor, shape in shapes.items():
            self._declare(tensor, replace(tensor, shape=shape))

    def layers(self) -> list[Layer]:
        """In the model's order."""
        try:
            layers = list(self._read_all())
        finally:
            self._inference.close()
        # A node that dequantizes is no layer of its own if all its consumers have taken it in.
        taken_in = {
            (x, each.group.core) for each in layers for x in each.group.dequantizers.values()
        }

        def is_needed(node: ModelNode) -> bool:
            outputs = [tensor for tensor in node.outputs if tensor]
            consumers = [each for tensor in outputs for each in self._neighbours.consumers(tensor)]
            is_output = any(tensor in self._neighbours.outputs for tensor in outputs)
            return is_output or not consumers or any((node, c) not in taken_in for c in consumers)

        self.left_out = {node: why for node, why in self.left_out.items() if is_needed(node)}
        return [layer for layer in layers if is_needed(layer.group.core)]

    def _read_all(self) -> Iterator[Layer]:
        tails: set[ModelNode] = set()
        for node in self._model.nodes:
            if node in tails or self._folded_size(node):
                continue
            try:
                layer = self._first_readable(node)
                if self._is_constant(layer):
                    self._fold(layer)
                    continue
                self._carry(layer)
            except IllegalCall as error:
                self.left_out[node] = str(error)
                self._declare_outputs(node)
                continue
            tails.update(layer.group.tail)
            yield layer

    def _first_readable(self, node: ModelNode) -> Layer:
        *larger, alone = self._neighbours.groups(node, self.values)
        for group in larger:
            try:
                return self._expressible(read_layer(self._model, group, self.values, self.sample))
            except IllegalCall:
                continue
        layer = read_layer(self._model, alone, self.values, self.sample)
        return layer if self._is_constant(layer) else self._expressible(layer)

    def _expressible(self, layer: Layer) -> Layer:
        require_expressible(layer.operator, layer.case, self._model.format)
        return layer

    def _is_constant(self, layer: Layer) -> bool:
        is_known = not layer.case.inputs or layer.reader.needs_only_shapes
        return is_known and not layer.operator.keeps_state

    def _fold(self, layer: Layer) -> None:
        case = layer.case
        self._allowance.spend(bytes_of(case.outputs))
        operands = [
            case.values.get(at, np.broadcast_to(np.zeros((), spec.dtype.storage), spec.shape))
            for at, spec in enumerate(case.operands)
        ]
        results = results_in(self._model.format, layer.operator, case, operands)
        for tensor, spec, data in zip(layer.group.outputs, case.outputs, results, strict=True):
            self.values[tensor] = Value("", replace(self._as_held(spec), constant=True), data)
        self.folded.add(layer.group.core)

    def _folded_size(self, node: ModelNode) -> bool:
        """ONNX's Size is no operator of ours, since it never runs once the lengths are known."""
        match node.op, node.inputs, node.outputs:
            case "Size", [ModelTensor() as data], [ModelTensor() as size] if not node.custom:
                if data in self.values:
                    count = np.array(self.values[data].spec.size, DType.I64.storage)
                    self.values[size] = Value("", TensorSpec(DType.I64, (), constant=True), count)
                    self.folded.add(node)
        return node in self.folded

    def _carry(self, layer: Layer) -> None:
        case, outputs = layer.case, layer.group.outputs
        if case.has_all_values:
            self._sample_bytes += bytes_of(case.outputs)
            require_count(self._sample_bytes, ACTIVATION_BYTES_LIMIT, "bytes of activations")
            operands = [case.values[at] for at in range(len(case.operands))]
            results = results_in(self._model.format, layer.operator, case, operands)
            self.sample.update(zip(outputs, results, strict=True))
        for tensor, spec in zip(outputs, case.outputs, strict=True):
            self.values[tensor] = Value("", self._as_held(spec))

    def _as_held(self, spec: TensorSpec) -> TensorSpec:
        """ONNX's tensors have no scales: each node that needs some has its own."""
        if self._model.format == "onnx":
            return TensorSpec(spec.dtype.plain, spec.shape)
        return TensorSpec(spec.dtype, spec.shape, spec.quantization)

    def _declare_outputs(self, node: ModelNode) -> None:
        """What the model or its format can tell, so that later layers are still read."""
        inferred: list[ModelTensor] = []
        is_known = all(tensor in self.values for tensor in node.inputs if tensor)
        is_read = any(self._neighbours.consumers(tensor) for tensor in node.outputs if tensor)
        if node.source and is_known and is_read and not node.custom:
            inputs = [_light(self.values[tensor]) if tensor else None for tensor in node.inputs]
            answer = self._inference(Question(node.source, self._model.opset, inputs))
            inferred = [] if isinstance(answer, Lost) else answer
        for at, tensor in enumerate(node.outputs):
            if tensor:
                self._declare(tensor, tensor)
                if inferred:
                    tensor.obstacle = tensor.obstacle or inferred[at].obstacle
                    self._declare(tensor, inferred[at])

    def _declare(self, tensor: ModelTensor, stated: ModelTensor) -> None:
        shape = stated.shape if stated.has_known_shape else None
        if shape is None and not self._is_resized:
            shape = self._model.stored_shapes.get(tensor)
        if stated.dtype and shape is not None:
            spec = TensorSpec(stated.dtype, shape, stated.quantization, (), stated.data is not None)
            self.values[tensor] = Value("", spec, stated.data, is_variable=stated.is_variable)


def results_in(format_name: str, operator: Operator, case: Case, operands: Arrays) -> list[Array]:
    """Bit for bit what the format's own runtime gives, where an answer emulates that."""
    operator.check_values(case, operands)
    own = [each for each in operator.format_answers if each.format == format_name]
    for answer in sorted(own, key=lambda each: not each.emulates_witness):
        is_binding = answer.emulates_witness or answer.replaces_primary
        if is_binding and (outputs := answer.compute(case, operands)) is not None:
            return [expected.values for expected in outputs]
    return [expected.values for expected in operator.reference(case, operands)]


def bytes_of(specs: Iterable[TensorSpec]) -> int:
    return sum(spec.size * spec.dtype.storage.itemsize for spec in specs)


def _light(value: Value) -> Value:
    return value if value.spec.size <= _LARGEST_PARAMETER else replace(value, data=None)
