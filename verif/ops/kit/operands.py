"""What an operator takes, and the rules on tensors that hold for every operator."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from verif.core.call import Call
from verif.core.dtypes import DType
from verif.core.rule import Rule, require
from verif.core.tensor import Quantization, TensorSpec, tensor

ELEMENT_LIMIT = 12_000_000
"""Of one tensor, so that a case can be built in 2 GB."""
CASE_ELEMENT_LIMIT = 4 * ELEMENT_LIMIT
RANK_LIMIT = 8
TENSOR_LIMIT = 1024
"""On the number of operands, and on that of outputs."""
_TOO_MANY_AXES = f"a tensor may have at most {RANK_LIMIT} axes"
_TENSOR_TOO_LARGE = f"a tensor may have at most {ELEMENT_LIMIT:,} elements"
_CASE_TOO_LARGE = f"a case may have at most {CASE_ELEMENT_LIMIT:,} elements"


@dataclass(frozen=True)
class Operand:
    name: str
    types: Sequence[DType] | Callable[[DType], Sequence[DType]] = lambda dtype: (dtype,)
    """Those that it may have in a call of a given type, the usual one first."""
    count: Literal["one", "optional", "one or more"] = "one"
    """Only the last operands can be optional, and only the very last repeated."""
    type_rule: Rule | None = None
    """The rule that any other type breaks, if a refusal case tests it."""
    holds_coordinates: bool = False
    """Of indices: whether each row is one position, with an index for each of several axes."""

    def types_for(self, dtype: DType) -> Sequence[DType]:
        return self.types(dtype) if callable(self.types) else self.types


def matched(operands: Sequence[Operand], count: int) -> list[Operand]:
    """What each of a call's tensors is, if it has that many."""
    least = sum(operand.count != "optional" for operand in operands)
    most = TENSOR_LIMIT if operands[-1].count == "one or more" else len(operands)
    if not least <= count <= most:
        wanted = str(least) if least == most else f"from {least} to {most}"
        names = ", ".join(operand.name for operand in operands)
        require(False, f"the number of inputs must be {wanted} ({names})")
    return [operands[min(position, len(operands) - 1)] for position in range(count)]


def require_within_limits(specs: Sequence[TensorSpec]) -> None:
    for spec in specs:
        require(len(spec.shape) <= RANK_LIMIT, _TOO_MANY_AXES)
        # An empty tensor's other lengths still size the tables that a reference makes.
        size = math.prod(filter(None, spec.shape))
        require(size <= ELEMENT_LIMIT, _TENSOR_TOO_LARGE)
    total = sum(spec.size for spec in specs)
    require(total <= CASE_ELEMENT_LIMIT, _CASE_TOO_LARGE)


def shared_quantization(call: Call) -> Call:
    """For an operator that passes values on as they are: what any tensor states, or the usual."""
    if not call.dtype.is_quantized:
        return call
    specs = (*call.operands, *call.outputs)
    stated = {s.quantization for s in specs if s.dtype is call.dtype and s.quantization}
    require(len(stated) <= 1, "the inputs and outputs must have the same quantization")
    return with_quantization(call, stated.pop() if stated else tensor(call.dtype, ()).quantization)


def with_quantization(call: Call, new: Quantization | None) -> Call:
    """In every tensor of the call's type."""

    def changed(specs: Iterable[TensorSpec]) -> tuple[TensorSpec, ...]:
        return tuple(replace(s, quantization=new) if s.dtype is call.dtype else s for s in specs)

    return call.but(operands=changed(call.operands), outputs=changed(call.outputs))


def or_else(spec: TensorSpec, usual: TensorSpec) -> TensorSpec:
    """With the quantization of `usual`, unless it has its own."""
    return spec if spec.quantization else replace(spec, quantization=usual.quantization)


def unknown_lengths(specs: Iterable[TensorSpec]) -> tuple[TensorSpec, ...]:
    return tuple(replace(spec, dynamic=tuple(range(len(spec.shape)))) for spec in specs)
