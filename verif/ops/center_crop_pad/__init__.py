"""center_crop_pad: each axis cut or padded at both ends (see docs/operators/center_crop_pad.md)."""

from verif.core.case import Case
from verif.core.defect import Defect
from verif.ops.center_crop_pad import calls, faults, forms, reference
from verif.ops.kit.movement.flushing import tosa_flushing
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import I32, I64


def _has_one_input_length_for_many_axes(case: Case[reference.CenterCropPad]) -> bool:
    return bool(case.parameters) and len(case.attributes.shape) == 1 < len(reference.axes_of(case))


CENTER_CROP_PAD = Operator(
    name="center_crop_pad",
    operands=[Operand("data")],
    attributes=reference.CenterCropPad,
    parameters={"shape": [I64, I32]},
    infer=reference.infer,
    reference=reference.primary_answer,
    format_answers=[tosa_flushing(reference.centred)],
    forms=forms.FORMS,
    calls=calls.all_calls,
    random_calls=calls.random_calls,
    words=calls.words,
    tags=calls.tags,
    rules=reference.RULES_WITH_FAULTS,
    faults=faults.FAULTS,
    defects=[
        Defect(
            "ort_refuses_int32_shape",
            "onnxruntime-unoptimized",
            "1.32",
            "an int32 shape is refused, because the operator is expanded into a function that "
            "takes the maximum of that shape and the input's int64 shape",
            lambda case: case.attributes.shape_type == I32,
            kind="gap",
        ),
        Defect(
            "ort_broadcasts_shape",
            "onnxruntime-unoptimized",
            "1.32",
            "a run-time shape with one length is applied to every axis instead of being refused",
            _has_one_input_length_for_many_axes,
            kind="tolerated",
        ),
    ],
)
