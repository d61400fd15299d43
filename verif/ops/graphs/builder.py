"""Writing a graph node by node. Each operator infers its own outputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dag import CallNode, Dag, Range
from verif.core.dtypes import Array, DType
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec
from verif.ops import operator_named
from verif.ops.graphs.calibration import fitted
from verif.ops.graphs.data import SAMPLE_SEED, drawn_operand
from verif.ops.graphs.evaluation import nearest_values, rounds
from verif.ops.kit.arithmetic.quantization import spanning
from verif.ops.kit.arithmetic.steps import store


@dataclass(eq=False)
class Tensor:
    spec: TensorSpec
    """An operand's open quantization is chosen by the first node that takes it."""
    ends: Range | None = None
    """What an operand is drawn from."""
    real: Array | None = None
    """The values of an operand that is not drawn."""

    @property
    def shape(self) -> Shape:
        return self.spec.shape


@dataclass(frozen=True)
class _Node:
    case: Case
    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]


class Builder:
    """The operands are in the order in which nodes first take them."""

    def __init__(self, dtype: DType) -> None:
        self.dtype = dtype
        self._operands: list[Tensor] = []
        self._nodes: list[_Node] = []
        self._samples: dict[Tensor, Array] = {}

    def input(
        self, shape: Shape | TensorSpec, ends: Range | None = None, dtype: DType | None = None
    ) -> Tensor:
        """Without `ends`, its first node draws it as that operator's own cases are drawn."""
        if isinstance(shape, TensorSpec):
            return Tensor(shape, ends)
        dtype = dtype or self.dtype
        return Tensor(spanning(dtype, shape, *ends) if ends else TensorSpec(dtype, shape), ends)

    def constant(
        self, shape: Shape | TensorSpec, ends: Range | None = None, dtype: DType | None = None
    ) -> Tensor:
        made = self.input(shape, ends, dtype)
        return replace(made, spec=replace(made.spec, constant=True))

    def number(self, number: float, shape: Shape = (), dtype: DType | None = None) -> Tensor:
        return self.constant(shape, (number, number), dtype)

    def given(self, real: ArrayLike, dtype: DType | None = None, constant: bool = True) -> Tensor:
        """An operand with these values, whatever the seed."""
        values = np.asarray(real, np.float64)
        spec = spanning(dtype or self.dtype, values.shape, values.min(), values.max())
        return Tensor(replace(spec, constant=constant), real=values)

    def __call__(self, op: str, /, *inputs: Tensor, **options: Any) -> Tensor:
        """Adds a node with one output."""
        (output,) = self.several(op, *inputs, **options)
        return output

    def several(
        self,
        op: str,
        /,
        *inputs: Tensor,
        dtype: DType | None = None,
        result: TensorSpec | DType | None = None,
        about: Range | None = None,
        **attributes: Any,
    ) -> list[Tensor]:
        """`dtype` is by default the first input's. `result` has the output's type or scale.

        A layer chooses the open scale of its weights so that its results are `about` a range.
        """
        stated = {name: value for name, value in attributes.items() if value is not None}
        kinds = [kind for kind in operator_named(op).attribute_classes if kind.takes(stated)]
        require(kinds, f"{op} must have the attributes {', '.join(stated)}")
        outputs = [TensorSpec(result, ())] if isinstance(result, DType) else [result]
        call = Call(dtype or inputs[0].spec.dtype, (), kinds[0](**stated))
        if about:
            aimed = call.but(outputs=(spanning(call.dtype, (), *about),))
            return self._append(self._fitted(self._case(op, aimed, inputs), inputs), inputs)
        return self.add(op, call.but(outputs=tuple(filter(None, outputs))), inputs)

    def add(self, op: str, call: Call, inputs: Sequence[Tensor]) -> list[Tensor]:
        """Adds the call, on these operands in place of its own. An illegal one changes nothing.

        A quantized output that the call leaves open is fitted to the node's results on the sample.
        """
        case = self._case(op, call, inputs)
        if not any(spec.quantization for spec in call.outputs):
            case = self._fitted(case, inputs)
        return self._append(case, inputs)

    @property
    def results(self) -> list[Tensor]:
        """The outputs of all the nodes so far."""
        return [each for node in self._nodes for each in node.outputs]

    def sample(self, tensor: Tensor) -> Array:
        """Its stored values in the sample."""
        if tensor not in self._samples:
            if tensor in self._operands:
                self._samples[tensor] = self._drawn(tensor)
            else:
                node = next(node for node in self._nodes if tensor in node.outputs)
                results = nearest_values(node.case, [self.sample(each) for each in node.inputs])
                self._samples.update(zip(node.outputs, results, strict=True))
        return self._samples[tensor]

    def call(self, *outputs: Tensor) -> Call:
        given = {
            position: store(tensor.spec, tensor.real)
            for position, tensor in enumerate(self._operands)
            if tensor.real is not None
        }
        operands = tuple(tensor.spec for tensor in self._operands)
        return Call(self.dtype, operands, values=given, dag=self._dag(outputs))

    def _case(self, op: str, call: Call, inputs: Sequence[Tensor]) -> Case:
        own = call.but(operands=tuple(each.spec for each in inputs), tags=(), label=(), values={})
        case = operator_named(op).case_of(own)
        for tensor, spec in zip(inputs, case.operands, strict=True):
            is_open = tensor.spec.quantization is None and self._is_new(tensor)
            require(is_open or spec == tensor.spec, "an input must keep its quantization")
        return case

    def _fitted(self, case: Case, inputs: Sequence[Tensor]) -> Case:
        if any(spec.dtype.is_quantized for spec in case.outputs) and rounds(case):
            return fitted(case, self._trial_sample(case, inputs))
        return case

    def _is_new(self, tensor: Tensor) -> bool:
        return not any(tensor in (*node.inputs, *node.outputs) for node in self._nodes)

    def _append(self, case: Case, inputs: Sequence[Tensor]) -> list[Tensor]:
        for tensor, spec in zip(inputs, case.operands, strict=True):
            if self._is_new(tensor) and tensor not in self._operands:
                tensor.spec = spec
                self._operands.append(tensor)
        outputs = [Tensor(replace(spec, constant=False)) for spec in case.outputs]
        self._nodes.append(_Node(case, inputs, outputs))
        return outputs

    def _trial_sample(self, case: Case, inputs: Sequence[Tensor]) -> list[Array]:
        """The operands of a node that is not yet added."""
        specs, count = [each.spec for each in inputs], len(self._operands)
        self._append(case, inputs)
        try:
            return [self.sample(each) for each in inputs]
        finally:
            self._nodes.pop()
            for tensor in self._operands[count:]:
                self._samples.pop(tensor, None)
            del self._operands[count:]
            for tensor, spec in zip(inputs, specs, strict=True):
                tensor.spec = spec

    def _drawn(self, tensor: Tensor) -> Array:
        if tensor.real is not None:
            return store(tensor.spec, tensor.real)
        return drawn_operand(self._dag(()), self._operands.index(tensor), tensor.spec, SAMPLE_SEED)

    def _dag(self, outputs: Sequence[Tensor]) -> Dag:
        tensors = [*self._operands, *self.results]
        number = {tensor: index for index, tensor in enumerate(tensors)}
        nodes = (CallNode(n.case, tuple(number[each] for each in n.inputs)) for n in self._nodes)
        ranges = tuple(tensor.ends for tensor in self._operands)
        return Dag(tuple(nodes), tuple(number[each] for each in outputs), ranges)
