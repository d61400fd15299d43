"""One use of an operator, as a table or a user states it."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Any, Generic, Self, cast

import numpy as np

from verif.core.attributes import Attributes, NoAttributes
from verif.core.dag import Dag
from verif.core.dtypes import Array, DType
from verif.core.formats import FORMATS
from verif.core.origin import Origin
from verif.core.rule import Rule
from verif.core.tensor import Shape, TensorSpec, tensor

if TYPE_CHECKING:  # Python's own TypeVar has no default before 3.13.
    from typing_extensions import TypeVar

    A = TypeVar("A", bound=Attributes, default=Any, covariant=True)
else:
    from typing import TypeVar

    A = TypeVar("A")

T = TypeVar("T")
USUAL_DATA = "distinct"
REFUSAL = "refusal"
"""Tags a case that breaks a rule."""


@dataclass(frozen=True)
class Call(Generic[A]):
    """A quantized type without a `quantization` leaves that to the operator."""

    dtype: DType
    """The type named in the id."""
    operands: tuple[TensorSpec, ...]
    """Run-time inputs and constants, in the operator's order. Any parameters come last."""
    attributes: A = field(default=cast(Any, NoAttributes()))
    outputs: tuple[TensorSpec, ...] = ()
    """Only their types and quantization count, if given: the operator infers the rest.

    With a `rule` nothing is inferred, and they are what the models declare.
    """
    _: KW_ONLY
    data: str = USUAL_DATA
    """The name of the pattern that fills the operands."""
    values: Mapping[int, Array] = field(default_factory=dict, compare=False)
    """By position, those operands that are given and not filled."""
    models: Mapping[str, bytes] = field(default_factory=dict, compare=False)
    """By format, those models that are given and not written by a form."""
    origins: tuple[Origin, ...] = ()
    """The nodes of a user's model that it stands for."""
    label: tuple[str, ...] = ()
    """Words that end the id, for what the operator's own words do not tell apart."""
    tags: tuple[str, ...] = ()
    meant_for: tuple[str, ...] = field(default=FORMATS, compare=False)
    """The formats that may have a model."""
    rule: Rule | None = None
    """The rule that it breaks on purpose, so that its models must be refused."""
    invocations: int = 1
    """How often one loaded model is run. It keeps its state from one run to the next.

    The run-time inputs of later invocations follow the first's operands, and so do their outputs.
    Their dynamic lengths may differ.
    """
    dag: Dag | None = None
    """The nodes, if it is a graph of several calls."""

    @property
    def expects_refusal(self) -> bool:
        return self.rule is not None

    @property
    def has_all_values(self) -> bool:
        """Whether every operand is given, so that none is filled."""
        return len(self.values) == len(self.operands)

    @property
    def changes_lengths(self) -> bool:
        """Whether a later invocation has other lengths than the first."""
        if self.invocations == 1:
            return False
        first, *later = self.in_turns([spec.shape for spec in self.inputs])
        return any(shapes != first for shapes in later)

    @property
    def inputs(self) -> tuple[TensorSpec, ...]:
        return tuple(spec for spec in self.operands if not spec.constant)

    @property
    def tensors(self) -> tuple[TensorSpec, ...]:
        """The operands but for the parameters, which only carry attributes at run time."""
        return self.operands[: len(self.operands) - len(self.attributes.run_time_inputs)]

    @property
    def parameters(self) -> dict[str, TensorSpec]:
        """By the name of the attribute that each carries."""
        names = self.attributes.run_time_inputs
        return dict(zip(names, self.operands[-len(names) :], strict=True)) if names else {}

    def by_invocation(self, operands: Sequence[T]) -> list[list[T]]:
        """From one item for each operand to a list for each invocation, constants included."""
        later = len(self.inputs) // self.invocations * (self.invocations - 1)
        first = list(operands[: len(operands) - later])
        fed = iter(operands[len(first) :])
        pairs = list(zip(self.operands, first, strict=False))
        repeats = range(self.invocations - 1)
        return [first, *([each if s.constant else next(fed) for s, each in pairs] for _ in repeats)]

    def in_turns(self, items: Sequence[T]) -> list[list[T]]:
        """From one item for each run-time input, or each output, to a list for each invocation."""
        count = len(items) // self.invocations
        return [list(items[turn * count :][:count]) for turn in range(self.invocations)]

    def invocation(self, turn: int = 0) -> Self:
        """One of them, as a call of its own. It has the model's inputs and outputs."""
        if self.invocations == 1:
            return self
        positions = self.by_invocation(range(len(self.operands)))[turn]
        return self.but(
            operands=tuple(self.operands[position] for position in positions),
            outputs=tuple(self.in_turns(self.outputs)[turn]),
            values={new: self.values[at] for new, at in enumerate(positions) if at in self.values},
            invocations=1,
        )

    def invoked(self, times: int) -> Self:
        """A call of one invocation, repeated with other values."""
        operands = self.operands + self.inputs * (times - 1)
        return self.but(operands=operands, outputs=self.outputs * times, invocations=times)

    def output(self, shape: Sequence[int], dynamic: Sequence[int] = ()) -> TensorSpec:
        """In the call's type."""
        return TensorSpec(self.dtype, tuple(shape), dynamic=tuple(dynamic))

    def but(self, **changes: Any) -> Self:
        # `replace` takes twice as long, which shows in planning.
        return type(self)(**vars(self) | changes)

    def with_attributes(self, **changes: Any) -> Self:
        """None leaves an attribute unstated."""
        return self.but(attributes=self.attributes.but(**changes))

    def with_operand(self, position: int, **changes: Any) -> Self:
        operands = list(self.operands)
        operands[position] = replace(operands[position], **changes)
        return self.but(operands=tuple(operands))

    def with_outputs(self, *shapes: Shape) -> Self:
        return self.but(outputs=tuple(tensor(self.dtype, shape) for shape in shapes))

    def with_dynamic(self, *axes: int) -> Self:
        """The models leave these lengths unknown, in each tensor of the call's type."""
        own = (replace(s, dynamic=axes) if s.dtype is self.dtype else s for s in self.tensors)
        return self.but(operands=(*own, *self.parameters.values()))

    def at_run_time(self, types: DType | Mapping[str, DType] = DType.I32, /, **stated: Any) -> Self:
        """With the attribute that asks for parameters, and with an operand for each."""
        attributes = self.attributes.but(**stated)
        parameters = (
            TensorSpec(
                types if isinstance(types, DType) else types[name],
                np.shape(getattr(attributes, name)),
            )
            for name in attributes.run_time_inputs
        )
        return self.but(attributes=attributes, operands=(*self.tensors, *parameters))

    def in_type(self, dtype: DType) -> Self:
        """Each tensor of the call's type gets this one, with its usual quantization."""

        def retyped(spec: TensorSpec) -> TensorSpec:
            usual = tensor(dtype, spec.shape, dynamic=spec.dynamic, constant=spec.constant)
            return usual if spec.dtype is self.dtype else spec

        operands = (*map(retyped, self.tensors), *self.parameters.values())
        return self.but(dtype=dtype, operands=operands, outputs=tuple(map(retyped, self.outputs)))

    def tagged(self, *tags: str) -> Self:
        return self.but(tags=(*self.tags, *tags))

    def variant(self, word: str, **changes: Any) -> Self:
        """A changed call, with one more word in its id."""
        return self.but(label=(*self.label, word), **changes)

    def breaking(self, rule: Rule, **changes: Any) -> Self:
        """As a refusal case. It needs its outputs, and loses its tags unless they are given."""
        word = rule.word or ("advisory" if rule.advisory else "refused")
        return self.variant(word, rule=rule, **({"tags": (REFUSAL,)} | changes))
