"""Writing tables of calls, and the words of their ids."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import USUAL_DATA, Call
from verif.core.dtypes import DType
from verif.core.tensor import Shape, TensorSpec, shape_name

A = TypeVar("A", bound=Attributes)
_MOST_NAMED_OPERANDS = 4


def call_of(kind: type[A], /, *operands: Shape | TensorSpec, **attributes: Any) -> Call[A]:
    """In f32, until `in_type` gives it another. A spec, such as that of indices, stays as it is."""
    specs = (s if isinstance(s, TensorSpec) else TensorSpec(DType.F32, s) for s in operands)
    return Call(DType.F32, tuple(specs), kind(**attributes))


def input_shape(call: Call) -> Shape:
    """That of the first operand."""
    return call.operands[0].shape


def rank_of(call: Call) -> int:
    return len(input_shape(call))


def usual_words(call: Call) -> Iterator[str]:
    """The other shapes, the stated attributes, how the models take their operands, the data."""
    first, *others = tensors = call.tensors
    if len(tensors) > _MOST_NAMED_OPERANDS:
        yield f"inputs{len(tensors)}"
    elif others:
        yield "with" + "_".join(shape_name(spec.shape) for spec in others)
    for name, value in call.attributes.stated.items():
        if name != "fed":
            yield attribute_word(name, value)
    if call.parameters:
        yield f"fed{call.operands[-1].dtype}"
    if constants := [position for position, spec in enumerate(tensors) if spec.constant]:
        yield f"constant{numbers_word(constants)}"
    yield dynamic_word(first.dynamic)
    yield data_word(call)


def attribute_word(name: str, value: Any) -> str:
    if isinstance(value, str):
        return value.lower()
    numbers = np.ravel(value).tolist()
    return name.replace("_", "") + numbers_word(n + 0 for n in numbers)  # True is 1.


def numbers_word(numbers: Iterable[float]) -> str:
    """Numbers as part of an id: (2, -1) is `2.m1`."""
    return ".".join(map(str, numbers)).replace("-", "m")


def dynamic_word(dynamic: tuple[int, ...]) -> str:
    return f"dynamic{numbers_word(dynamic)}" if dynamic else ""


def data_word(call: Call) -> str:
    return "" if call.data == USUAL_DATA else call.data
