"""A call under reduction, and the edits that it takes. An edited one may well be illegal."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, get_args, get_origin

from verif.core.attributes import Attributes
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.tensor import Quantization, TensorSpec


class Length(NamedTuple):
    """Of one axis of an operand."""

    operand: int
    axis: int


@dataclass(frozen=True)
class Entry:
    """A number in an attribute. The path leads through its lists."""

    attribute: str
    path: tuple[int, ...] = ()


@dataclass(frozen=True)
class ListLength:
    """Of the attributes that list a value for each index of an axis, as multipliers do."""

    attributes: tuple[str, ...]


Place = Length | Entry | ListLength


class Change(NamedTuple):
    place: Place
    value: float
    start: int = 0
    """Where a length is cut: the first index that stays."""


@dataclass(frozen=True)
class Draft:
    kind: type[Attributes]
    attributes: Mapping[str, Any]
    tensors: tuple[TensorSpec, ...]
    """Without the parameters, which follow from the attributes."""
    values: tuple[Array, ...]
    outputs: tuple[TensorSpec, ...]
    """Only their types and quantization count."""
    start: int = 0
    """Of the last cut, at which an output's scales are cut too."""

    @classmethod
    def of(cls, case: Case) -> "Draft":
        """The case must give the values of all its tensors."""
        values = tuple(case.values[position] for position in range(len(case.tensors)))
        attributes = case.attributes
        return cls(type(attributes), attributes.stated, case.tensors, values, case.outputs)

    def lengths(self) -> dict[Length, int]:
        return {
            Length(operand, axis): length
            for operand, spec in enumerate(self.tensors)
            for axis, length in enumerate(spec.shape)
        }

    def entries(self) -> dict[Entry, float]:
        return {
            Entry(name, path): number
            for name, value in self.attributes.items()
            if not choices(self.kind.fields()[name].type)
            for path, number in numbers_in(value)
        }

    def lists(self) -> list[str]:
        """The attributes that are lists."""
        return [name for name, value in self.attributes.items() if isinstance(value, tuple)]

    def changed(self, *changes: Change) -> "Draft":
        tensors, values, attributes = list(self.tensors), list(self.values), dict(self.attributes)
        first_start = 0
        for place, value, start in changes:
            kept = slice(start, start + int(value)) if not isinstance(place, Entry) else slice(0)
            first_start = first_start or start
            if isinstance(place, Length):
                operand, axis = place
                values[operand] = values[operand][(slice(None),) * axis + (kept,)]
                tensors[operand] = _cut(tensors[operand], axis, kept, values[operand])
            elif isinstance(place, Entry):
                attributes[place.attribute] = _with(attributes[place.attribute], place.path, value)
            else:
                attributes |= {name: attributes[name][kept] for name in place.attributes}
        return Draft(
            self.kind, attributes, tuple(tensors), tuple(values), self.outputs, first_start
        )

    def with_attributes(self, changes: Mapping[str, Any]) -> "Draft":
        """None leaves an attribute unstated."""
        merged = {**self.attributes, **changes}
        return replace(self, attributes={k: v for k, v in merged.items() if v is not None})

    def with_values(self, operand: int, values: Array) -> "Draft":
        return replace(self, values=_with(self.values, (operand,), values))

    def with_tensor(self, operand: int, spec: TensorSpec) -> "Draft":
        return replace(self, tensors=_with(self.tensors, (operand,), spec))

    def without_operands(self, dropped: range) -> "Draft":
        kept = [position for position in range(len(self.tensors)) if position not in dropped]
        return replace(
            self,
            tensors=tuple(self.tensors[position] for position in kept),
            values=tuple(self.values[position] for position in kept),
        )

    def without_axis(self, place: Length) -> "Draft":
        """The axis must have length 1."""
        operand, axis = place
        draft = self.with_values(operand, self.values[operand].squeeze(axis))
        return draft.with_tensor(operand, without_axis(self.tensors[operand], axis))


def without_axis(spec: TensorSpec, axis: int) -> TensorSpec:
    quantization = spec.quantization
    if quantization and quantization.axis is not None:
        moved = (
            None if quantization.axis == axis else quantization.axis - (quantization.axis > axis)
        )
        quantization = replace(quantization, axis=moved)
    return replace(
        spec,
        shape=spec.shape[:axis] + spec.shape[axis + 1 :],
        dynamic=tuple(each - (each > axis) for each in spec.dynamic if each != axis),
        quantization=quantization,
    )


def cut_scales(quantization: Quantization, kept: slice) -> Quantization:
    scale, zero_point = quantization.scale[kept], quantization.zero_point[kept]
    return replace(quantization, scale=scale, zero_point=zero_point)


def choices(hint: Any) -> tuple[Any, ...]:
    """The values of an attribute that is one of a few, and so no quantity."""
    if get_origin(hint) is Literal:
        return get_args(hint)
    return next(filter(None, map(choices, get_args(hint))), ())


def numbers_in(value: Any, path: tuple[int, ...] = ()) -> Iterator[tuple[tuple[int, ...], float]]:
    if isinstance(value, tuple):
        for index, each in enumerate(value):
            yield from numbers_in(each, (*path, index))
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield path, value


def _cut(spec: TensorSpec, axis: int, kept: slice, values: Array) -> TensorSpec:
    quantization = spec.quantization
    if quantization and quantization.axis == axis:
        quantization = cut_scales(quantization, kept)
    return TensorSpec(spec.dtype, values.shape, quantization, spec.dynamic, spec.constant)


def _with(nested: Any, path: tuple[int, ...], value: Any) -> Any:
    if not path:
        return value
    at = path[0]
    return (*nested[:at], _with(nested[at], path[1:], value), *nested[at + 1 :])
