"""Reading a node of a user's model as a call (see docs/add-an-operator.md)."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, get_args

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.dtypes import Array, DType
from verif.core.graph import Node, Value
from verif.core.rule import require
from verif.core.tensor import Quantization, Shape, TensorSpec
from verif.ops.kit.arithmetic.activation import Activation

FUSED_ACTIVATION = "fusedActivationFunction"
_FURTHER_ACTIVATIONS = ("tanh", "sign_bit")


class AnotherOperator(Exception):
    """The node has the reader's name, but is for another of the operators that have it."""


@dataclass(frozen=True)
class Reader:
    format: str
    op: str
    """The node's name in the format."""
    read: Callable[["Reading"], Call]
    """It raises `IllegalCall`, by `require`, with what cannot be represented."""
    is_custom: bool = False
    needs_only_shapes: bool = False
    """Whether the result is a constant as soon as the inputs' lengths are known."""


class Taken(NamedTuple):
    """An input of the node, as an operand. Only a constant can be rearranged."""

    position: int | None
    spec: TensorSpec
    data: Array | None

    def transposed(self, order: Sequence[int]) -> "Taken":
        data = self._constant("transposed")
        require(data.ndim == len(order), f"input {self.position} must have {len(order)} axes")
        quantization = self.spec.quantization
        if quantization and quantization.axis is not None:
            require(not quantization.block_size, "scales of blocks cannot be transposed")
            quantization = replace(quantization, axis=list(order).index(quantization.axis))
        return self._with(data.transpose(order), quantization)

    def reshaped(self, shape: Shape, axis: int | None = None) -> "Taken":
        """`axis` is where the scales then lie, if there are several."""
        quantization = self.spec.quantization
        if quantization and quantization.axis is not None:
            require(axis is not None, f"input {self.position} must have one scale")
            quantization = replace(quantization, axis=axis)
        return self._with(self._constant("reshaped").reshape(shape), quantization)

    def _constant(self, changed: str) -> Array:
        require(self.data is not None, f"input {self.position} must be constant to be {changed}")
        assert self.data is not None
        return self.data

    def _with(self, data: Array, quantization: Quantization | None) -> "Taken":
        spec = replace(self.spec, shape=data.shape, quantization=quantization)
        return Taken(self.position, spec, np.array(data, order="C"))


class Reading:
    """One node, and what a reader has used of it. What it leaves unused makes the node unreadable.

    An input that comes from a DequantizeLinear may be shown as the quantized tensor before that.
    """

    def __init__(
        self,
        format_name: str,
        opset: int,
        node: Node,
        outputs: Sequence[TensorSpec | None],
        kind: type[Attributes],
        type_numbered: Callable[[int], DType | None],
    ) -> None:
        self.format, self.opset, self.node = format_name, opset, node
        self.outputs = outputs
        """The type and quantization of each output that the model states, and otherwise None.

        One that the node leaves out has no entry: `has_output` tells which those are.
        """
        self.kind = kind
        """The operator's first class of attributes."""
        self.operands: list[Taken] = []
        self.scales: set[int] = set()
        """The inputs that were used as scales and zero points."""
        self.sample: dict[int, Array] = {}
        """By position, what the run-time inputs hold in the user's sample, if there is one."""
        self._type_numbered = type_numbered
        self._used_inputs: set[int] = set()
        self._used_attributes: set[str] = set()

    def only_if(self, is_ours: object) -> None:
        if not is_ours:
            raise AnotherOperator

    def has(self, position: int) -> bool:
        return position < len(self.node.inputs) and self.node.inputs[position] is not None

    def has_output(self, position: int) -> bool:
        return position < len(self.node.outputs) and bool(self.node.outputs[position].name)

    def spec(self, position: int) -> TensorSpec:
        """Of an input. Looking at it does not count as a use."""
        return self._value(position).spec

    def take(self, position: int) -> Taken:
        self._used_inputs.add(position)
        return Taken(position, self.spec(position), self._value(position).data)

    def take_all(self, *positions: int) -> list[Taken]:
        """Those of the inputs that the node has. Without positions, all of them."""
        return [self.take(at) for at in positions or range(len(self.node.inputs)) if self.has(at)]

    def given(self, values: Array, dtype: DType) -> Taken:
        """An operand that is no input of the node, such as one that an attribute holds."""
        return Taken(None, TensorSpec(dtype, values.shape, constant=True), values)

    def state(self, position: int) -> TensorSpec:
        """A variable tensor of TFLite."""
        require(self._value(position).is_variable, f"input {position} must be a variable")
        self._used_inputs.add(position)
        return self.spec(position)

    def constant(self, position: int) -> Array:
        """The stored values of an input that becomes an attribute."""
        _, spec, data = self.take(position)
        is_dequantized = self.format == "onnx" and spec.quantization
        require(not is_dequantized, f"input {position} must not be quantized")
        require(data is not None, f"input {position} must be a constant, or follow from shapes")
        assert data is not None
        return data

    def integers(self, position: int) -> tuple[int, ...]:
        require(not self.spec(position).dtype.is_float, f"input {position} must be integers")
        return tuple(self.constant(position).ravel().tolist())

    def integer(self, position: int) -> int:
        require(self.spec(position).size == 1, f"input {position} must be one integer")
        return self.integers(position)[0]

    def numbers(self, position: int) -> tuple[float, ...]:
        require(not self.spec(position).quantization, f"input {position} must not be quantized")
        return tuple(self.spec(position).dtype.to_real(self.constant(position)).ravel().tolist())

    def number(self, position: int) -> float:
        require(self.spec(position).size == 1, f"input {position} must be one number")
        return self.numbers(position)[0]

    def quantized(
        self, spec: TensorSpec, scale: int, axis: int = 0, block_size: int = 0
    ) -> TensorSpec:
        """Stored integers, with ONNX's scale at that input and any zero point at the next."""
        self.scales |= {scale, scale + 1}
        scales = self.numbers(scale)
        zero_points = (0,) * len(scales)
        if self.has(scale + 1) and spec.dtype.is_fp8:
            require(not any(self.numbers(scale + 1)), "an fp8 must have no zero point")
        elif self.has(scale + 1):
            zero_points = self.integers(scale + 1)
        quantization = Quantization(scales, zero_points * (len(scales) // len(zero_points)))
        if len(scales) > 1 or block_size:
            require(-len(spec.shape) <= axis < len(spec.shape), "the scales' axis must exist")
            along = axis % len(spec.shape)
            quantization = replace(quantization, axis=along, block_size=block_size or None)
        return replace(spec, dtype=spec.dtype.quantized, quantization=quantization)

    def take_quantized(self, position: int, axis: int = 0, block_size: int = 0) -> Taken:
        """An input that its scale and zero point follow."""
        taken = self.take(position)
        return taken._replace(spec=self.quantized(taken.spec, position + 1, axis, block_size))

    def attribute(self, name: str, default: Any = None) -> Any:
        """Lists come as tuples. TFLite's options are spelt as in its schema's Python classes."""
        self._used_attributes.add(name)
        setting = self.node.attributes.get(name)
        if setting is None:
            return default
        return tuple(setting) if isinstance(setting, list) else setting

    def flag(self, name: str, default: bool | None = None) -> bool | None:
        setting = self.attribute(name, default)
        return None if setting is None else bool(setting)

    def type_attribute(self, name: str, default: DType | None = None) -> DType | None:
        if (code := self.attribute(name)) is None:
            return default
        dtype = self._type_numbered(code)
        require(dtype, f"its attribute {name} names a type that opverif lacks")
        return dtype

    def expect(self, name: str, *allowed: Any) -> None:
        """For an attribute that our call has no word for. It may also be absent."""
        setting = self.attribute(name, allowed[0])
        require(
            setting in allowed, f"its attribute {name} must be {' or '.join(map(str, allowed))}"
        )

    def ignore(self, *names: str) -> None:
        """For attributes that have no effect on the result."""
        self._used_attributes.update(names)

    def activation(self) -> Any:
        """The name of TFLite's fused one or, in ONNX, of a rectifier before a QuantizeLinear."""
        names = (*get_args(Activation), *_FURTHER_ACTIVATIONS)
        number = self.attribute(FUSED_ACTIVATION, 0)
        require(0 <= number < len(names), f"it has an unknown fused activation, {number}")
        return names[number]

    def call(
        self,
        kind: type[Attributes],
        /,
        *operands: Taken | int,
        dtype: DType | None = None,
        outputs: Sequence[TensorSpec] | None = None,
        **attributes: Any,
    ) -> Call:
        """An operand may be an input's position. By default the call has the first one's type."""
        self.operands = [self.take(each) if isinstance(each, int) else each for each in operands]
        stated = [spec for spec in self.outputs if spec] if all(self.outputs) else []
        return Call(
            dtype or self.operands[0].spec.dtype,
            tuple(each.spec for each in self.operands),
            kind(**attributes),
            tuple(stated if outputs is None else outputs),
            values={
                at: each.data for at, each in enumerate(self.operands) if each.data is not None
            },
        )

    def require_all_used(self, at_default: Collection[str]) -> None:
        for position in range(len(self.node.inputs)):
            is_used = position in self._used_inputs or not self.has(position)
            require(is_used, f"opverif cannot represent its input {position}")
        for name in self.node.attributes:
            is_used = name in self._used_attributes or name in at_default
            require(is_used, f"opverif cannot represent its attribute {name}")

    def _value(self, position: int) -> Value:
        require(self.has(position), f"its input {position} is missing")
        value = self.node.inputs[position]
        assert value is not None
        return value
