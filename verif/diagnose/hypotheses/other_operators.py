"""Another operator computed in this one's place."""

from collections.abc import Iterator, Sequence
from functools import partial

from verif.core.case import Case
from verif.core.dtypes import Arrays
from verif.core.fault import Fault
from verif.diagnose.hypotheses.misreading import hypothesis, misreading
from verif.ops import family_of, operator_named, operator_names
from verif.ops.kit.arithmetic.steps import load, store
from verif.ops.kit.operator import Operator

_TRIED = 12


def other_operators(operator: Operator, failed: Sequence[Case]) -> Iterator[Fault]:
    """Those of its own family come first."""
    yield hypothesis("the input", "is passed on unchanged", _passed_on, _can_pass_on)
    family = family_of(operator.name)
    for name in sorted(operator_names(), key=lambda name: family_of(name) != family):
        other = operator_named(name)
        fault = misreading(name, "is computed instead", other, partial(_as_call_of, other))
        if name != operator.name and any(map(fault.applies, failed[:_TRIED])):
            yield fault


def _can_pass_on(case: Case) -> bool:
    first, (output, *others) = case.operands[0], case.outputs
    return not others and (first.shape, first.dtype) == (output.shape, output.dtype)


def _passed_on(case: Case, operands: Arrays) -> Arrays:
    return [store(case.outputs[0], load(case.operands[0], operands[0]))]


def _as_call_of(other: Operator, case: Case) -> Case | None:
    """With the attributes that the two share. One that it lacks is taken to be dropped."""
    for kind in other.attribute_classes:
        shared = {name: v for name, v in case.attributes.stated.items() if name in kind.fields()}
        if kind.takes(shared):
            taken = case.but(op=other.name, attributes=kind(**shared))
            shapes = [spec.shape for spec in other.inferred(taken)]
            return taken if shapes == [spec.shape for spec in case.outputs] else None
    return None
