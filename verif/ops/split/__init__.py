"""split: a tensor cut into parts along one axis (see docs/operators/split.md)."""

from verif.ops.kit.movement.family import INDEX_TYPES
from verif.ops.kit.movement.flushing import tosa_flushing
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import I32
from verif.ops.split import calls, defects, faults, forms, reference

SPLIT = Operator(
    name="split",
    operands=[Operand("data")],
    attributes=reference.Split,
    parameters={"sizes": INDEX_TYPES, "indices": INDEX_TYPES, "axis": [I32]},
    infer=reference.infer,
    reference=reference.primary_answer,
    format_answers=[tosa_flushing(reference.parts)],
    forms=forms.FORMS,
    calls=calls.all_calls,
    random_calls=calls.random_calls,
    words=calls.words,
    tags=calls.form_tags,
    rules=reference.RULES_WITH_FAULTS,
    faults=faults.FAULTS,
    defects=defects.DEFECTS,
)
