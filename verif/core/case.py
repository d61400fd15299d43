"""One test, and the names of its parts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from verif.core.dtypes import Array, Arrays, DType
from verif.core.formats import FORMATS
from verif.core.tensor import Shape, TensorSpec, shape_name

RUNTIME_PARAMETERS = "runtime_parameters"
"""Tags a case whose models take as an input what is usually fixed: axes, sizes, weights."""
NONCANONICAL = "noncanonical"
"""Tags a valid case in a form that converters normalize away, and so never emit."""


@dataclass(frozen=True, slots=True)
class Case:
    id: str
    op: str
    dtype: DType
    """The type named in the id."""
    operands: tuple[TensorSpec, ...]
    """Run-time inputs and embedded constants, in the operator's order."""
    outputs: tuple[TensorSpec, ...]
    attributes: Mapping[str, Any] = field(default_factory=dict)
    """Booleans, finite numbers, strings and tuples of them."""
    tags: tuple[str, ...] = ()
    data: str = "distinct"
    """The name of the pattern that fills the operands."""
    rule: str | None = None
    """The rule that the models break, if the case expects a refusal."""
    advisory: bool = False
    """Whether the specification leaves that refusal open."""
    demanded_by: tuple[str, ...] = ("tosa",)
    """The formats whose specification demands the refusal. In others, only a runtime makes it."""
    meant_for: tuple[str, ...] = field(default=FORMATS, compare=False)
    """The formats that may have a model: a rule, or an attribute's meaning, can be one format's."""

    @property
    def expects_refusal(self) -> bool:
        return self.rule is not None

    @property
    def inputs(self) -> tuple[TensorSpec, ...]:
        return tuple(spec for spec in self.operands if not spec.constant)

    @property
    def elements(self) -> int:
        """The cost of simulating the case: every element read or written."""
        return sum(spec.size for spec in (*self.operands, *self.outputs))

    def must_be_refused(self, format_name: str | None) -> bool:
        """Whether the format's specification, or without a format any, demands a refusal."""
        demanding = self.demanded_by if self.expects_refusal else ()
        return format_name in demanding if format_name else bool(demanding)

    def feeds(self, operands: Arrays) -> list[Array]:
        """Those of the operands' values that are fed at run time."""
        pairs = zip(self.operands, operands, strict=True)
        return [values for spec, values in pairs if not spec.constant]


def case_id(op: str, shape: Shape, dtype: DType, *words: str) -> str:
    """`<op>_<first input shape>_<type>_<words>`; empty words are left out."""
    return "_".join([op, shape_name(shape), dtype, *filter(None, words)])


def input_name(index: int) -> str:
    return f"input_{index}"


def output_name(index: int) -> str:
    return f"output_{index}"
