"""What tells one unary operator from another (see docs/add-an-operator.md)."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from verif.core.answer import Computation, Expected
from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.bounds import Accuracy, no_error
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.nodes.forms import Form

Function = Callable[..., Array]
"""From real values, and a case's attributes by name, to real values."""


@dataclass(frozen=True)
class Mistake:
    """A fault that computes another function."""

    name: str
    explanation: str
    function: Function
    types: tuple[Collection[DType], str] = (tuple(DType), "")
    """The types that can have it, and why no other can."""
    applies: Callable[[Case], object] = lambda case: True


@dataclass(frozen=True)
class Illegal:
    """A refusal case."""

    word: str
    rule: str
    dtype: DType
    format: str
    attributes: Mapping[str, Any] = field(default_factory=dict)
    output: Callable[[TensorSpec], TensorSpec] = lambda legal: legal
    advisory: bool = False


@dataclass(frozen=True)
class FixedPoint:
    """How an operator's quantized types are computed in integers."""

    answers: Sequence[FormatAnswer]
    tosa: Form
    output: Callable[[TensorSpec, TensorSpec], TensorSpec] = lambda source, wanted: wanted
    """The output's parameters, given the input's and those that a case would like."""
    is_tabulated: bool = False
    """Whether the first answer interpolates in a table for qi16."""


@dataclass(frozen=True, eq=False)
class Unary:
    name: str
    function: Function
    forms: Sequence[Form]
    """ONNX and TOSA forms are added for the quantized types that these have."""
    accuracy: Accuracy = no_error
    span: tuple[float, float] = (-8, 8)
    """Of ordinary inputs. If it starts at 0, quantized inputs are kept positive."""
    spots: Sequence[float] = ()
    """Where the function is hard. Floats are tested all around each, with either sign."""
    variants: Sequence[Mapping[str, Any]] = ({},)
    """Sets of attributes. The first gets the shapes, and all get the values."""
    fixed_point: FixedPoint | None = None
    """By default, tables of the function."""
    refine: Callable[[Case, Expected, Array], Expected] | None = None
    mistakes: Sequence[Mistake] = ()
    harmless: Sequence[Harmless] = ()
    illegal: Sequence[Illegal] = ()
    computation: Computation = Computation.EXACT
    answers: Sequence[FormatAnswer] = ()
    tolerated: Sequence[ToleratedAnswer] = ()


def computing(function: Function) -> Callable[[Case, Array], Array]:
    return lambda case, x: function(x, **case.attributes)
