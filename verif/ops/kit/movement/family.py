"""From a row to an operator."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from verif.core.answer import Expected
from verif.core.case import NONCANONICAL, Case
from verif.core.data import Stream
from verif.core.dtypes import Arrays, DType
from verif.core.operator import Operator
from verif.ops.kit import common_faults as common
from verif.ops.kit.assembly import assembled
from verif.ops.kit.movement.call import Call, case_of, unknown_lengths
from verif.ops.kit.movement.copying_faults import copying_faults
from verif.ops.kit.movement.edges import value_edges
from verif.ops.kit.movement.flushing import tosa_flushing
from verif.ops.kit.movement.row import Movement, running, unfed_count
from verif.ops.kit.nodes.forms import types_of
from verif.ops.kit.rules import breaking, unchecked
from verif.ops.kit.shapes import CLASSIC

_REFUSED_TYPES = (DType.F32, DType.QI8)


def operator_of(row: Movement) -> Operator:
    correct = running(row.move)
    faults = [
        *copying_faults(correct),
        common.address_of_16_bits(correct),
        common.element_counter_of_16_bits(correct),
        *row.faults,
        *(
            unchecked(rule.fault, f"a model is run though {rule.text}", rule.formats, rule.text)
            for rule in row.rules
            if not rule.advisory
        ),
    ]

    def reference(case: Case, operands: Arrays) -> list[Expected]:
        return [Expected(np.array(values)) for values in correct(case, operands)]

    row = replace(row, answers=(*row.answers, tosa_flushing(correct)))
    return assembled(row, _all_cases, _random_cases, _operands, reference, faults, row.defects)


def cases_of(row: Movement, use: Call, types: Collection[DType], *tags: str) -> Iterator[Case]:
    """The call in each of these types that the operator has."""
    bare = case_of(row.name, use, DType.I8, ())
    zeros = [np.zeros(spec.shape, spec.dtype.storage) for spec in bare.operands]
    shapes = [np.shape(values) for values in running(row.move)(bare, zeros)]
    for dtype in (each for each in types_of(row.forms) if each in types):
        case = case_of(row.name, use, dtype, shapes, *tags)
        yield replace(case, tags=(*case.tags, NONCANONICAL)) if row.is_noncanonical(case) else case


def _all_cases(row: Movement) -> Iterator[Case]:
    """A call that is listed twice is one case, with the tags of both.

    A call that only some formats have is left out in the types that none of them has.
    """
    cases: dict[str, Case] = {}
    for case in (*_result_cases(row), *row.further_cases(), *_refusal_cases(row)):
        forms = (f for f in row.forms if f.format in case.meant_for and case.dtype in f.types)
        if all(form.obstacle(case) for form in forms):
            continue
        first = cases.setdefault(case.id, case)
        assert replace(first, tags=case.tags) == case, f"two cases are named {case.id}"
        cases[case.id] = replace(first, tags=tuple(dict.fromkeys((*first.tags, *case.tags))))
    return iter(cases.values())


def _result_cases(row: Movement) -> Iterator[Case]:
    for shape in CLASSIC:
        for use in row.classic(shape):
            yield from cases_of(row, use, row.classic_types, "classic")
    for tag, calls in row.directed.items():
        for use in calls:
            yield from cases_of(row, use, tuple(DType), "directed", tag)
    for case in cases_of(row, row.edges, tuple(DType), "directed"):
        yield from value_edges(case)
    for use in row.sweep():
        yield from cases_of(row, use, row.sweep_types, "sweep")


def _refusal_cases(row: Movement) -> Iterator[Case]:
    types = types_of(row.forms)
    for rule in row.rules:
        for use in rule.calls:
            everywhere = use is rule.calls[0] and not rule.advisory
            for dtype in (t for t in types if everywhere or t in _REFUSED_TYPES):
                like = case_of(row.name, use, dtype, ()).operands[0].shape
                case = case_of(row.name, use, dtype, use.outputs or [like], "refusal")
                if "tosa" not in rule.formats:  # They must give no second reason to refuse.
                    case = replace(case, outputs=unknown_lengths(case.outputs))
                yield breaking(
                    case,
                    rule.text,
                    advisory=rule.advisory,
                    demanded_by=rule.demanded_by,
                    tags=case.tags,
                    meant_for=rule.formats,
                )


def _random_cases(row: Movement, stream: Stream) -> Iterator[Case]:
    return (case for use in row.random(stream) for case in cases_of(row, use, tuple(DType)))


def _operands(row: Movement, case: Case, stream: Stream) -> Arrays:
    count = unfed_count(case)
    fed = zip(case.attributes.get("fed", ()), case.operands[count:], strict=True)
    return [
        *row.operands(replace(case, operands=case.operands[:count]), stream),
        *(np.array(case.attributes[name], spec.dtype.storage) for name, spec in fed),
    ]
