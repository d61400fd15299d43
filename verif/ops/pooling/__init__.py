"""Average and maximum pooling (see docs/operators/pooling.md)."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from verif.core.answer import Computation
from verif.core.fault import Fault
from verif.ops.kit.operator import Operator
from verif.ops.kit.harmless import Harmless, fitted
from verif.ops.kit.nodes.forms import Form, builders, types_of
from verif.ops.kit.rules import acceptance_faults
from verif.ops.kit.windows import auto_pad
from verif.ops.pooling import answers, average_faults, cases, data, defects, forms, maximum_faults
from verif.ops.pooling.faults import shared_faults
from verif.ops.pooling.reference import AVERAGE, MAXIMUM, Pooling, average, maximum


def _operator(
    name: str,
    right: Pooling,
    models: Sequence[Form],
    own_faults: Sequence[Fault],
    harmless: Sequence[Harmless],
) -> Operator:
    types = types_of(models)
    faults = [*shared_faults(right), *own_faults, *acceptance_faults(cases.RULES)]
    computation = Computation.APPROXIMATED if right.is_average else Computation.EXACT
    return Operator(
        name=name,
        cases=partial(cases.all_cases, name, types),
        random_cases=partial(cases.random_cases, name, types),
        operands=partial(data.operands, right.is_average),
        reference=average if right.is_average else maximum,
        builders=builders(models),
        computation=lambda case: computation,
        faults=fitted(faults, types, [*harmless, auto_pad.NEGATIVE_PADDING_IS_A_READING]),
        integer_parameters=forms.integer_parameters,
    )


_AVERAGE = _operator(
    "avg_pool2d",
    AVERAGE,
    forms.OF_AVERAGE,
    [*average_faults.average_faults(), *acceptance_faults([cases.ZERO_POINT])],
    average_faults.HARMLESS,
)
_MAXIMUM = _operator(
    "max_pool2d",
    MAXIMUM,
    forms.OF_MAXIMUM,
    [*maximum_faults.maximum_faults()],
    maximum_faults.HARMLESS,
)
OPERATORS = (
    auto_pad.with_negative_padding(
        replace(
            _AVERAGE,
            format_answers=answers.OF_AVERAGE,
            tolerated_answers=answers.TOLERATED_OF_AVERAGE,
            defects=defects.OF_AVERAGE,
        )
    ),
    auto_pad.with_negative_padding(replace(_MAXIMUM, defects=defects.OF_MAXIMUM)),
)
_PLAIN = {
    "strides": (1, 1),
    "dilations": (1, 1),
    "ceil_mode": False,
    "is_global": False,
    "activation": "none",
}
DEFAULTS = {
    "avg_pool2d": _PLAIN | {"count_include_pad": False},
    "max_pool2d": _PLAIN | {"nan_mode": "propagate"},
}
