"""What can be said of a case without reading its arrays."""

import json
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from verif.check.attributes import leaves
from verif.check.features import FEATURES
from verif.core.call import USUAL_DATA
from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.errors import one_line
from verif.core.tensor import TensorSpec
from verif.suite.read import StoredCall

TYPE = "type"
DATA = "data"
MANY_AXES = "a tensor of five or more axes"
_ESSENTIAL_FEATURES = {
    MANY_AXES,
    *(each.description for key, each in FEATURES.items() if key not in ("graphs", "invocations")),
}


@dataclass(frozen=True)
class Traits:
    type_classes: frozenset[str]
    features: frozenset[str]
    """Each completes "a model with ..."."""
    settings: dict[str, str]
    """The types, the data pattern and the attributes that choose among a few ways, as text."""
    numbers: dict[str, str]
    """The other attributes."""
    at_default: frozenset[str]
    """The names of the attributes that have their default values."""
    sizes: dict[str, float]


def traits_of(stored: StoredCall) -> Traits:
    case, attributes = stored.case, stored.settings
    features = {each.description for each in FEATURES.values() if each.is_used_by(case)}
    features.update(text for text, holds in _forms(case).items() if holds)
    settings = {TYPE: str(case.dtype), DATA: case.data}
    numeric: dict[str, str] = {}
    for place, specs in (("input", case.operands[:3]), ("output", case.outputs[:1])):
        for index, spec in enumerate(specs):
            if spec.dtype is not case.dtype:
                settings[f"{TYPE} of {place} {index}"] = str(spec.dtype)
    sizes = _sizes(case)
    at_default = frozenset(name for name, v in stored.defaults.items() if attributes[name] == v)
    features |= _off_defaults(stored)
    for name, value in attributes.items():
        numbers = [each for each in leaves(value) if type(each) in (int, float)]
        (numeric if numbers else settings)[name] = value_text(value)
        if numbers:
            sizes[f"{name} (its largest)" if isinstance(value, tuple) else name] = max(numbers)
            features.update(_oddities(name, numbers))
    return Traits(
        type_classes(case.dtype), frozenset(features), settings, numeric, at_default, sizes
    )


class Conditions(NamedTuple):
    """What a call asks of its operator beyond the plainest case in its type."""

    essential: frozenset[str]
    """Its modes, its attributes that are off their defaults, and what a data sheet would list."""
    every: frozenset[str]
    """With the forms of its shapes and numbers."""


def conditions_of(call: StoredCall) -> Conditions:
    traits = traits_of(call)
    chosen = traits.settings.keys() - traits.at_default - {TYPE}
    essential = {f"{name} = {traits.settings[name]}" for name in chosen}
    essential -= {f"{DATA} = {USUAL_DATA}"}
    essential |= traits.features & _ESSENTIAL_FEATURES | _off_defaults(call)
    incidental = traits.features - {each.description for each in FEATURES.values()}
    return Conditions(frozenset(essential), incidental | essential)


def _off_defaults(call: StoredCall) -> set[str]:
    changed = (
        (name, usual) for name, usual in call.defaults.items() if call.settings[name] != usual
    )
    return {f"{name} other than {value_text(usual)}" for name, usual in changed}


def _forms(case: Case) -> dict[str, bool]:
    first, results = case.operands[0], case.outputs
    shapes = {spec.shape for spec in case.operands}
    return {
        "a scalar input": any(not spec.shape for spec in case.operands[:2]),
        "a scalar output": any(not spec.shape for spec in results),
        MANY_AXES: any(len(spec.shape) > 4 for spec in (*case.operands, *results)),
        "an axis longer than 255": any(n > 255 for spec in (first, *results) for n in spec.shape),
        "a tensor of over 65,535 elements": any(spec.size > 65535 for spec in (first, *results)),
        "inputs of different shapes": len(shapes) > 1,
        "a constant input": any(spec.constant for spec in case.operands),
        "several batches": len(first.shape) > 1 and first.shape[0] > 1,
        "a zero point": any(map(_has_zero_point, (*case.operands, *results))),
        "an output axis of length 1 that is longer in the input": any(
            after == 1 < before
            for spec in results[:1]
            if len(spec.shape) == len(first.shape)
            for before, after in zip(first.shape, spec.shape, strict=True)
        ),
    }


def _has_zero_point(spec: TensorSpec) -> bool:
    return bool(spec.quantization and any(spec.quantization.zero_point))


def type_classes(dtype: DType) -> frozenset[str]:
    holds = {
        "a float type": dtype.is_float,
        "a 16-bit float type": dtype.is_float and dtype.bits == 16,
        "a quantized type": dtype.is_quantized,
        "an 8-bit quantized type": dtype.is_quantized and dtype.bits == 8,
        "an 8-bit type": dtype.bits == 8,
        "a plain integer type": not (dtype.is_float or dtype.is_quantized or dtype is DType.BOOL),
    }
    return frozenset(text for text, is_so in holds.items() if is_so)


def _sizes(case: Case) -> dict[str, float]:
    shapes = [spec.shape for spec in (*case.operands[:1], *case.outputs)]
    return {
        "number of inputs": len(case.operands),
        "rank": len(shapes[0]),
        "longest axis": max((n for shape in shapes for n in shape), default=0),
        "innermost axis": max((n for shape in shapes for n in shape[-1:]), default=0),
        "outermost axis": max((n for shape in shapes for n in shape[:1]), default=0),
        "elements in a tensor": max(map(math.prod, shapes)),
    }


def _oddities(name: str, numbers: list[float]) -> list[str]:
    holds = {
        f"a negative value in {name}": min(numbers) < 0,
        f"nonzero {name}": any(numbers),
        f"unequal {name}": len(set(numbers)) > 1,
    }
    return [text for text, is_so in holds.items() if is_so]


def value_text(value: Any) -> str:
    return one_line(value if isinstance(value, str) else json.dumps(value), 60)
