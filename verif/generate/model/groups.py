"""Which nodes make one layer: a node, with the nodes that dequantize and quantize around it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from verif.core.dtypes import Array, DType
from verif.core.graph import Value
from verif.core.model import Model, ModelNode, ModelTensor
from verif.ops.kit.arithmetic.activation import activation_number

Values = Mapping[ModelTensor, Value]
"""What is known so far of each tensor: its spec and, for a constant, its data."""
Sample = Mapping[ModelTensor, Array]
"""The values of the run-time tensors, as far as one sample could be carried."""


@dataclass(frozen=True)
class Group:
    core: ModelNode
    dequantizers: Mapping[int, ModelNode] = field(default_factory=dict)
    """By the position of the core's input that each makes."""
    tail: tuple[ModelNode, ...] = ()
    """A QuantizeLinear, perhaps after a rectifier."""
    activation: int = 0
    """That rectifier, by TFLite's number for it."""

    @property
    def nodes(self) -> list[ModelNode]:
        return [*dict.fromkeys(self.dequantizers.values()), self.core, *self.tail]

    @property
    def inputs(self) -> list[ModelTensor | None]:
        """The core's, or what is dequantized to make them."""
        own = enumerate(self.core.inputs)
        return [self.dequantizers[at].inputs[0] if at in self.dequantizers else x for at, x in own]

    @property
    def outputs(self) -> list[ModelTensor]:
        return [tensor for tensor in self.nodes[-1].outputs if tensor]


class Neighbours:
    def __init__(self, model: Model) -> None:
        self.outputs = set(model.outputs)
        self._producers = {
            tensor: node for node in model.nodes for tensor in node.outputs if tensor
        }
        self._consumers = defaultdict[ModelTensor | None, list[ModelNode]](list)
        for node in model.nodes:
            for tensor in node.inputs:
                self._consumers[tensor].append(node)

    def consumers(self, tensor: ModelTensor) -> list[ModelNode]:
        return self._consumers[tensor]

    def groups(self, node: ModelNode, values: Values) -> Iterator[Group]:
        """The largest first. The last is the node alone, and the only one if it will be folded."""
        if _are_constant(node.inputs, values):
            yield Group(node)
            return
        before = {
            position: producer
            for position, tensor in enumerate(node.inputs)
            if tensor and (producer := self._producers.get(tensor))
            if self._dequantizes(producer, values)
        }
        weights = {at: each for at, each in before.items() if _are_constant(each.inputs, values)}
        if before:
            if tail := self._tail(node, values):
                yield Group(node, before, *tail)
            yield Group(node, before)
        if weights and weights != before:
            yield Group(node, weights)
        yield Group(node)

    def _dequantizes(self, node: ModelNode, values: Values) -> bool:
        if self._is(node, "DequantizeLinear"):
            return node.inputs[0] in values and _has_plain_scales(node, values)
        # TFLite computes in floats after a DEQUANTIZE, so only f16 weights are still the layer's.
        source = node.inputs[0] if self._is(node, "DEQUANTIZE") else None
        return source is not None and source.dtype is DType.F16 and source.data is not None

    def _tail(self, node: ModelNode, values: Values) -> tuple[tuple[ModelNode, ...], int] | None:
        tail, activation = [], 0
        following = self._only_consumer(node)
        if following and (activation := self._rectifier(following, values)):
            tail = [following]
            following = self._only_consumer(following)
        if not (following and self._is(following, "QuantizeLinear")):
            return None
        return ((*tail, following), activation) if _has_plain_scales(following, values) else None

    def _only_consumer(self, node: ModelNode) -> ModelNode | None:
        output, *others = node.outputs or [None]
        if output is None or any(others) or output in self.outputs:
            return None
        consumers = self._consumers[output]
        return consumers[0] if len(consumers) == 1 and consumers[0].inputs[0] is output else None

    def _rectifier(self, node: ModelNode, values: Values) -> int:
        if self._is(node, "Relu") and len(node.inputs) == 1 and not node.attributes:
            return activation_number((0, math.inf))
        if not self._is(node, "Clip") or node.attributes or len(node.inputs) != 3:
            return 0
        low, high = (values[x].data if x and x in values else None for x in node.inputs[1:])
        if low is None or high is None or low.size != 1 or high.size != 1:
            return 0
        return activation_number((low.item(), high.item()))

    def _is(self, node: ModelNode, op: str) -> bool:
        is_whole = node.inputs and node.inputs[0] and len(node.outputs) == 1 and node.outputs[0]
        return node.op == op and bool(is_whole) and not (node.custom or node.obstacle)


def _are_constant(tensors: tuple[ModelTensor | None, ...], values: Values) -> bool:
    return all(each in values and values[each].data is not None for each in tensors if each)


def _has_plain_scales(node: ModelNode, values: Values) -> bool:
    """Constant, and in float32: with another type, the node between computes in that one."""
    scale = node.inputs[1] if len(node.inputs) > 1 else None
    if scale is None or not _are_constant(node.inputs[1:], values):
        return False
    return values[scale].spec.dtype is DType.F32
