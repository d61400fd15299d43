"""TOSA's EXT-DYNAMIC: a node takes as inputs of the model what must otherwise be constants.

A call asks for that with further operands of one axis, which repeat what its attributes or its
quantization say. All else about it is as for its twin without them.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from verif.core.call import Call
from verif.core.case import RUNTIME_PARAMETERS, Case
from verif.core.data import Stream
from verif.core.dtypes import Arrays, DType
from verif.core.fault import Fault, only_formats, only_types
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.kit.faults import refusing
from verif.ops.kit.nodes.forms import Form
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator

C = TypeVar("C", bound=Call)
T = TypeVar("T")
DYNAMIC_OPERAND_REFUSED = "dynamic_operand_refused"


class DynamicOperand(NamedTuple):
    name: str
    position: int
    """Among the node's inputs."""
    value: Callable[[Call], ArrayLike]
    """As it is stored: one number, or one for each channel."""
    dtype: Callable[[Call], DType] = lambda call: call.dtype.plain
    types: Callable[[DType], Sequence[DType]] = lambda dtype: [dtype.plain]
    """All that `dtype` can give in calls of a type."""

    def spec(self, call: Call) -> TensorSpec:
        return TensorSpec(self.dtype(call), (np.size(self.value(call)),))


ZERO_POINTS = (
    DynamicOperand("input_zp", 1, lambda call: call.operands[0].stored_zero),
    DynamicOperand("output_zp", 2, lambda call: call.outputs[0].stored_zero),
)


def with_dynamic_operands(
    operator: Operator,
    op: str,
    dynamic: Sequence[DynamicOperand],
    types: Collection[DType],
    twins: Callable[[Operator], Iterable[Call]],
) -> Operator:
    """`op` is the TOSA node. Each of `twins` is tested with the operands, in one of `types`."""
    own = _Operands(len(operator.operands), dynamic)

    def infer(call: Call) -> Sequence[TensorSpec]:
        if given := own.given(call):
            names = " and ".join(each.name for each in dynamic)
            require(call.dtype in types, f"{names} can be given only in {', '.join(types)}")
            require(len(given) == len(dynamic), f"{names} must be given together")
        return operator.infer(own.twin(call))

    def calibrate(call: Call) -> Call:
        twin = operator.calibrate(own.twin(call))
        for each, spec in zip(dynamic, own.given(call), strict=False):
            wanted = each.spec(twin)
            require(spec.dtype is wanted.dtype, f"the type of {each.name} must be {wanted.dtype}")
            is_whole = spec.shape == wanted.shape
            require(is_whole, f"{each.name} must be given with the shape [{wanted.size}]")
        return twin.but(operands=(*twin.operands, *own.given(call)), values=call.values)

    def check_values(case: Case, operands: Arrays) -> None:
        twin = own.twin(case)
        own.on_twin(operator.check_values)(case, operands)
        for each, values in zip(dynamic, operands[own.start :], strict=False):
            wanted = np.asarray(each.value(twin)).tolist()
            is_same = each.dtype(twin).to_real(values) == wanted
            require(is_same.all(), f"{each.name} must be {wanted}, as the rest of the call says")

    def fill(case: Case, stream: Stream) -> Arrays:
        twin, pairs = own.twin(case), zip(dynamic, own.given(case), strict=False)
        values = [spec.dtype.from_real(np.ravel(each.value(twin))) for each, spec in pairs]
        return [*operator.fill(twin, stream), *values]

    def calls(whole: Operator) -> Iterator[Call]:
        yield from operator.calls(whole)
        for call in twins(whole):
            specs = (each.spec(operator.completed(call)) for each in dynamic)
            yield call.but(operands=(*call.operands, *specs), tags=("fed",))

    def meant_for(call: Call) -> Collection[str]:
        formats = operator.meant_for(own.twin(call))
        return {"tosa"}.intersection(formats) if own.given(call) else formats

    refused = Fault(
        DYNAMIC_OPERAND_REFUSED,
        "a model is refused if it takes as an input what only EXT-DYNAMIC lets be one",
        refusing,
        own.is_fed,
        (only_formats(["tosa"], "it is TOSA's"), only_types(types, "the type has no such operand")),
    )
    faults = [
        replace(f, run=own.on_twin(f.run), applies=own.asking(f.applies)) for f in operator.faults
    ]
    return replace(
        operator,
        operands=[*operator.operands, *map(_optional, dynamic)],
        infer=infer,
        calibrate=calibrate,
        check_values=check_values,
        reference=own.on_twin(operator.reference),
        format_answers=[
            replace(each, compute=own.on_twin(each.compute)) for each in operator.format_answers
        ],
        tolerated_answers=[
            replace(each, compute=own.on_twin(each.compute)) for each in operator.tolerated_answers
        ],
        integer_parameters=own.asking(operator.integer_parameters),
        forms=[own.feeding(op, form) for form in operator.forms],
        meant_for=meant_for,
        calls=calls,
        fill=fill,
        words=lambda call: (*operator.words(own.twin(call)), "fed" * own.is_fed(call)),
        tags=lambda call: (
            *operator.tags(own.twin(call)),
            *[RUNTIME_PARAMETERS] * own.is_fed(call),
        ),
        faults=[*faults, refused],
        defects=[replace(each, applies=own.asking(each.applies)) for each in operator.defects],
    )


def _optional(operand: DynamicOperand) -> Operand:
    return Operand(operand.name, operand.types, "optional")


@dataclass(frozen=True)
class _Operands:
    start: int
    """How many others come before them."""
    dynamic: Sequence[DynamicOperand]

    def given(self, call: Call) -> Sequence[TensorSpec]:
        return call.operands[self.start :]

    def is_fed(self, call: Call) -> bool:
        return any(not spec.constant for spec in self.given(call))

    def twin(self, call: C) -> C:
        if not self.given(call):
            return call
        values = {at: each for at, each in call.values.items() if at < self.start}
        return call.but(operands=call.operands[: self.start], values=values)

    def asking(self, question: Callable[[Case], T]) -> Callable[[Case], T]:
        return lambda case: question(self.twin(case))

    def on_twin(self, work: Callable[[Case, Arrays], T]) -> Callable[[Case, Arrays], T]:
        return lambda case, operands: work(self.twin(case), operands[: self.start])

    def feeding(self, op: str, form: Form) -> Form:
        """The twin's nodes, with the operands in place of the node's own constants."""

        def recipe(write: Writer, *operands: Value) -> Value | Sequence[Value]:
            nodes, first = write.graph.nodes, len(write.graph.nodes)
            made = form.recipe(replace(write, case=self.twin(write.case)), *operands[: self.start])
            for each, value in zip(self.dynamic, operands[self.start :], strict=False):
                (at,) = (index for index in range(first, len(nodes)) if nodes[index].op == op)
                inputs = list(nodes[at].inputs)
                inputs[each.position] = value
                nodes[at] = replace(nodes[at], inputs=tuple(inputs))
            return made

        return replace(form, recipe=recipe, obstacle=self.asking(form.obstacle))
