"""Another operator computed in this one's place."""

from collections.abc import Iterator
from functools import partial

from verif.core.case import Case
from verif.core.fault import Fault
from verif.diagnose.hypotheses.misreading import misreading
from verif.ops import family_of, operator_named, operator_names
from verif.ops.kit.operator import Operator


def other_operators(operator: Operator) -> Iterator[Fault]:
    """Those of its own family come first."""
    family = family_of(operator.name)
    for name in sorted(operator_names(), key=lambda name: family_of(name) != family):
        if name != operator.name:
            other = operator_named(name)
            yield misreading(f"{name} is computed instead", other, partial(_as_call_of, other))


def _as_call_of(other: Operator, case: Case) -> Case | None:
    """With the attributes that the two share. One that it lacks is taken to be dropped."""
    for kind in other.attribute_classes:
        shared = {name: v for name, v in case.attributes.stated.items() if name in kind.fields()}
        if kind.takes(shared):
            taken = case.but(op=other.name, attributes=kind(**shared))
            shapes = [spec.shape for spec in other.inferred(taken)]
            return taken if shapes == [spec.shape for spec in case.outputs] else None
    return None
