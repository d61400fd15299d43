"""A call under reduction, and the edits that it takes. An edited one may well be illegal."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, get_args, get_origin

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.tensor import Quantization, Shape, TensorSpec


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
    invocations: int = 1

    @classmethod
    def of(cls, case: Case) -> "Draft":
        """The case must give the values of all its tensors."""
        values = tuple(case.values[position] for position in range(len(case.tensors)))
        attributes = case.attributes
        draft = cls(type(attributes), attributes.stated, case.tensors, values, case.outputs)
        return replace(draft, invocations=case.invocations)

    def hint(self, name: str) -> Any:
        """The type of an attribute."""
        return self.kind.fields()[name].type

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
            if not choices(self.hint(name))
            for path, number in numbers_in(value)
        }

    def lists(self) -> list[str]:
        """The attributes that are lists."""
        return [name for name, value in self.attributes.items() if isinstance(value, tuple)]

    def changed(self, *changes: Change) -> "Draft":
        tensors, values, attributes = list(self.tensors), list(self.values), dict(self.attributes)
        first_start = 0
        for place, value, start in self._in_every_invocation(changes):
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
        cut = replace(self, tensors=tuple(tensors), values=tuple(values), start=first_start)
        return replace(cut, attributes=attributes)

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

    def without_invocation(self, turn: int) -> "Draft":
        kept = [each for at, each in enumerate(self.positions()) if at != turn]
        later = (at for each in kept[1:] for at in each if not self.tensors[at].constant)
        positions = (*kept[0], *later)
        return replace(
            self,
            tensors=tuple(self.tensors[position] for position in positions),
            values=tuple(self.values[position] for position in positions),
            outputs=self.outputs[: len(self.outputs) // self.invocations * len(kept)],
            invocations=len(kept),
        )

    def positions(self) -> list[list[int]]:
        """Of each invocation's operands."""
        call = Call(self.tensors[0].dtype, self.tensors, invocations=self.invocations)
        return call.by_invocation(range(len(self.tensors)))

    def _in_every_invocation(self, changes: Iterable[Change]) -> Iterable[Change]:
        """An input's lengths that are the same each time stay so."""
        if self.invocations == 1:
            return changes
        twins = {at: same for same in zip(*self.positions(), strict=True) for at in same}
        lengths, spread = self.lengths(), dict[Place, Change]()
        for change in changes:
            places = [place := change.place]
            if isinstance(place, Length):
                same = (Length(at, place.axis) for at in twins[place.operand])
                places = [each for each in same if lengths[each] == lengths[place]]
            spread |= {each: change._replace(place=each) for each in places}
        return spread.values()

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
    if quantization and quantization.block_size:
        quantization = cut_blocks(quantization, spec.shape, axis, kept)
    elif quantization and quantization.axis == axis:
        quantization = cut_scales(quantization, kept)
    return TensorSpec(spec.dtype, values.shape, quantization, spec.dynamic, spec.constant)


def cut_blocks(quantization: Quantization, shape: Shape, axis: int, kept: slice) -> Quantization:
    """A new block has the scale that its first element had."""
    size = (quantization.axis == axis and quantization.block_size) or 1
    firsts = np.arange(shape[axis])[kept][::size] // size
    scale, zero_point = (
        tuple(
            np.reshape(each, quantization.parameter_shape(shape))
            .take(firsts, axis)
            .ravel()
            .tolist()
        )
        for each in (quantization.scale, quantization.zero_point)
    )
    return replace(quantization, scale=scale, zero_point=zero_point)


def _with(nested: Any, path: tuple[int, ...], value: Any) -> Any:
    if not path:
        return value
    at = path[0]
    return (*nested[:at], _with(nested[at], path[1:], value), *nested[at + 1 :])
