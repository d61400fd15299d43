"""An operator that computes what another does, and states it with other attributes and nodes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.data import Stream
from verif.ops.kit.nodes.forms import Form, types_of
from verif.ops.kit.operator import Operator

R = TypeVar("R")


def dialect(
    base: Operator,
    name: str,
    attributes: type[Attributes],
    forms: Sequence[Form],
    *,
    to_base: Callable[[Call], Attributes],
    from_base: Callable[[Call], Attributes | None],
    **own: Any,
) -> Operator:
    """It has the base's inference, answers, calls and faults. `own` extends it.

    `to_base` gives the base's attributes for a call of the dialect, or raises `IllegalCall`.
    `from_base` gives the dialect's for a case of the base, or None to leave that case out.
    """

    def translated(function: Callable[..., R]) -> Callable[..., R]:
        return lambda call, *rest: function(call.but(attributes=to_base(call)), *rest)

    def restated(cases: Iterable[Call]) -> Iterable[Call]:
        types = types_of(forms)
        pairs = ((case, from_base(case)) for case in cases if case.dtype in types)
        return (case.but(attributes=stated) for case, stated in pairs if stated is not None)

    def random_calls(operator: Operator, stream: Stream) -> Iterable[Call]:
        return restated(base.random_cases(stream))

    calibrate, computation = translated(base.calibrate), base.computation
    operator = replace(
        base,
        name=name,
        attributes=attributes,
        forms=forms,
        readers=(),
        infer=translated(base.infer),
        calibrate=lambda call: calibrate(call).but(attributes=call.attributes),
        check_values=translated(base.check_values),
        reference=translated(base.reference),
        computation=translated(computation) if callable(computation) else computation,
        format_answers=[replace(a, compute=translated(a.compute)) for a in base.format_answers],
        tolerated_answers=[
            replace(each, compute=translated(each.compute)) for each in base.tolerated_answers
        ],
        integer_parameters=translated(base.integer_parameters),
        meant_for=translated(base.meant_for),
        calls=lambda operator: restated(base.cases()),
        random_calls=random_calls,
        fill=translated(base.fill),
        words=translated(base.words),
        tags=translated(base.tags),
        faults=[
            replace(fault, run=translated(fault.run), applies=translated(fault.applies))
            for fault in base.faults
        ],
        defects=(),
    )
    return operator.extended(**own)
