"""An operator's attributes: typed fields with defaults, which remember what a call stated."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from types import MappingProxyType, NoneType, UnionType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Literal,
    NamedTuple,
    Self,
    TypeVar,
    Union,
    cast,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

if TYPE_CHECKING:
    from verif.core.call import Call

T = TypeVar("T")
Float32 = Annotated[float, "float32"]
"""A real that models hold in float32. A user's value is rounded to that."""
Float32s = Annotated[float | tuple[float, ...], "float32"]
"""One such real, or a list of them."""
REQUIRED: Any = object()


class Field(NamedTuple):
    type: Any
    default: Any
    """`REQUIRED` if there is none."""
    is_filled_in: bool


@dataclass(frozen=True)
class _FilledIn:
    value: object


def filled_in(value: T) -> T:
    """A default that every case states, because no format would assume it."""
    return cast(T, _FilledIn(value))


def stated_type(hint: Any) -> Any:
    """Without the None that stands for unstated."""
    if get_origin(hint) not in (Union, UnionType):
        return hint
    (own,) = (each for each in get_args(hint) if each is not NoneType)
    return own


def _can_be_stored(hint: Any) -> bool:
    if get_origin(hint) in (Union, UnionType):
        own = [each for each in get_args(hint) if each is not NoneType]
        return len(own) == 1 and _can_be_stored(own[0])
    if get_origin(hint) is tuple:
        return _can_be_stored(get_args(hint)[0])
    return hint in (bool, int, float, str, Float32, Float32s) or get_origin(hint) is Literal


@dataclass_transform(kw_only_default=True)
class _Declared:
    """Tells type checkers that subclasses take their fields as keywords."""


class Attributes(_Declared):
    """A subclass declares its fields as a dataclass does. Treat an instance as frozen.

    A value is a boolean, a finite number, a string or a tuple of such. None leaves it unstated.
    Models leave out what is unstated, so a default and the same value stated are two tests.
    """

    def __init__(self, /, **given: Any) -> None:
        stated = {name: value for name, value in given.items() if value is not None}
        for name, field in self.fields().items():
            if field.is_filled_in:
                stated.setdefault(name, field.default)
        if not self.takes(stated):
            raise TypeError(f"{type(self).__name__} cannot be made of {stated}")
        vars(self).update(stated, _stated=stated)

    @property
    def stated(self) -> dict[str, Any]:
        return cast(dict[str, Any], vars(self)["_stated"])

    @classmethod
    @cache
    def fields(cls) -> Mapping[str, Field]:
        fields = {}
        for name, hint in get_type_hints(cls, include_extras=True).items():
            if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
                raise TypeError(f"{cls.__name__}.{name}: an attribute's name is like my_size2")
            if not _can_be_stored(hint):
                raise TypeError(f"{cls.__name__}.{name}: an attribute cannot be {hint}")
            default = getattr(cls, name, REQUIRED)
            is_filled_in = isinstance(default, _FilledIn)
            fields[name] = Field(hint, default.value if is_filled_in else default, is_filled_in)
        return MappingProxyType(fields)

    @classmethod
    def takes(cls, stated: Mapping[str, Any]) -> bool:
        """Whether those are names of its fields, and none is missing."""
        fields = cls.fields()
        required = (name for name, field in fields.items() if field.default is REQUIRED)
        return stated.keys() <= fields.keys() and all(name in stated for name in required)

    def but(self, /, **changes: Any) -> Self:
        return type(self)(**(self.stated | changes))

    def defaults(self, call: "Call") -> dict[str, Any]:
        """What each attribute means where it is unstated. Override this if the call decides."""
        return {
            name: field.default
            for name, field in self.fields().items()
            if not field.is_filled_in and field.default not in (None, REQUIRED)
        }

    @property
    def run_time_inputs(self) -> tuple[str, ...]:
        """The attributes that models take as their last inputs, in that order."""
        return ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Attributes) and self.stated == other.stated

    def __hash__(self) -> int:
        return hash(frozenset(self.stated.items()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.stated})"


class NoAttributes(Attributes):
    """Of an operator that has none."""


class Untyped(dict[str, Any], Attributes):  # type: ignore[misc]
    """Of a case that was read from disk. The checker and users' devices know no operator."""

    @property
    def stated(self) -> dict[str, Any]:
        return self
