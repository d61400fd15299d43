"""One use of an operator, in no type yet, and the case that it is in a given type."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from verif.core.case import RUNTIME_PARAMETERS, Case, case_id
from verif.core.dtypes import DType
from verif.core.tensor import Shape, TensorSpec, shape_name, tensor
from verif.ops.kit.cases import dynamic_word, numbers_word

_MOST_NAMED_OPERANDS = 4


@dataclass(frozen=True)
class Call:
    operands: tuple[Shape | TensorSpec, ...]
    """A shape is data of the case's type. A spec, such as that of indices, stands as it is."""
    attributes: Mapping[str, Any] = field(default_factory=dict)
    fed: tuple[str, ...] = ()
    """Integer attributes that the models take as further inputs, in this order."""
    fed_type: DType = DType.I32
    dynamic: tuple[int, ...] = ()
    """The axes of unknown length, in each data operand."""
    constant: tuple[int, ...] = ()
    """The positions of the data operands that the models embed."""
    data: str = "distinct"
    word: str = ""
    """Ends the id."""
    outputs: tuple[Shape, ...] | None = None
    """What a refusal's models declare. By default, one output like the first operand."""
    tags: tuple[str, ...] = ()
    """Beyond those that follow from the fields above."""

    def but(self, **changes: Any) -> "Call":
        return replace(self, **changes)


def call(*operands: Shape | TensorSpec, **attributes: Any) -> Call:
    """An attribute of None is omitted."""
    return Call(operands, {name: v for name, v in attributes.items() if v is not None})


def case_of(op: str, use: Call, dtype: DType, outputs: Sequence[Shape], *tags: str) -> Case:
    specs = [
        each
        if isinstance(each, TensorSpec)
        else tensor(dtype, each, dynamic=use.dynamic, constant=index in use.constant)
        for index, each in enumerate(use.operands)
    ]
    fed = [TensorSpec(use.fed_type, np.shape(use.attributes[name])) for name in use.fed]
    is_dynamic = bool(fed) or any(spec.dynamic for spec in specs)
    first_input = next((spec for spec in (*specs, *fed) if not spec.constant), specs[0])
    results = tuple(tensor(dtype, shape) for shape in outputs)
    return Case(
        case_id(op, first_input.shape, dtype, *_words(use, specs)),
        op,
        dtype,
        (*specs, *fed),
        unknown_lengths(results) if is_dynamic else results,
        {**use.attributes, **({"fed": use.fed} if fed else {})},
        (*tags, *["dynamic"] * is_dynamic, *[RUNTIME_PARAMETERS] * bool(fed), *use.tags),
        use.data,
    )


def unknown_lengths(specs: Sequence[TensorSpec]) -> tuple[TensorSpec, ...]:
    return tuple(replace(spec, dynamic=tuple(range(len(spec.shape)))) for spec in specs)


def _words(use: Call, specs: Sequence[TensorSpec]) -> list[str]:
    others = "with" + "_".join(shape_name(spec.shape) for spec in specs[1:])
    constant = tuple(index for index, spec in enumerate(specs) if spec.constant)
    return [
        f"inputs{len(specs)}" if len(specs) > _MOST_NAMED_OPERANDS else others * (len(specs) > 1),
        *(_attribute_word(name, value) for name, value in use.attributes.items()),
        f"fed{use.fed_type}" * bool(use.fed),
        f"constant{numbers_word(constant)}" * bool(constant),
        dynamic_word(use.dynamic),
        use.data * (use.data != "distinct"),
        use.word,
    ]


def _attribute_word(name: str, value: Any) -> str:
    if isinstance(value, str):
        return value.lower()
    numbers = np.ravel(value).tolist()
    return name.replace("_", "") + numbers_word(n + 0 for n in numbers)  # True is 1.
