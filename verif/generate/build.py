"""Building one case in memory: data, answers and models."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from verif.core.answer import PRIMARY, Answer
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Arrays
from verif.core.errors import VerifError
from verif.core.tensor import TensorSpec
from verif.formats import serialize
from verif.ops import operator_named


@dataclass(frozen=True)
class BuiltCase:
    case: Case
    operands: Arrays
    answers: list[Answer]
    models: dict[str, bytes]
    no_model: dict[str, str]

    def answers_for(self, format_name: str) -> list[Answer]:
        return [answer for answer in self.answers if format_name in answer.formats]


def build_case(case: Case, seed: int, formats: Sequence[str]) -> BuiltCase:
    operator = operator_named(case.op)
    operands = [np.asarray(values) for values in operator.operands(case, Stream(seed, case.id))]
    _require_declared(case, case.operands, operands)
    obstacles = {name: operator.obstacle(case, name) for name in formats}
    models = {
        name: serialize(name, operator.graph(case, operands, name))
        for name in formats
        if obstacles[name] is None
    }
    answers = [] if case.expects_refusal else _answers(case, operands, tuple(models))
    no_model = {name: reason for name, reason in obstacles.items() if reason is not None}
    return BuiltCase(case, operands, answers, models, no_model)


def _answers(case: Case, operands: Arrays, formats: tuple[str, ...]) -> list[Answer]:
    operator = operator_named(case.op)
    further, replaced = [], set()
    for own in operator.format_answers:
        if own.format in formats and (outputs := own.compute(case, operands)) is not None:
            further.append(Answer(own.name, own.source, (own.format,), tuple(outputs)))
            if own.replaces_primary:
                replaced.add(own.format)
    primary = Answer(
        PRIMARY,
        "the specification's mathematics, rounded once",
        tuple(name for name in formats if name not in replaced),
        tuple(operator.reference(case, operands)),
    )
    for answer in (primary, *further):
        _require_declared(case, case.outputs, [expected.values for expected in answer.outputs])
    return [primary, *further]


def _require_declared(case: Case, specs: Sequence[TensorSpec], arrays: Arrays) -> None:
    declared = [(spec.shape, spec.dtype.storage) for spec in specs]
    computed = [(values.shape, values.dtype) for values in arrays]
    if declared != computed:
        raise VerifError(f"{case.id}: the case declares {declared}, but its arrays are {computed}")
