"""cast: from one type to another, without a scale."""

from verif.core.defect import Defect
from verif.ops.conversions.cast import calls, faults, forms, reference
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BF16, I32

CAST = Operator(
    name="cast",
    operands=[Operand("input")],
    attributes=reference.Cast,
    infer=reference.infer,
    check_values=reference.check_values,
    reference=reference.reference,
    computation=reference.computation,
    format_answers=(
        FormatAnswer("tosa", "tosa", "TOSA's rules for CAST", reference.by_tosa_rules, True),
    ),
    tolerated_answers=(
        ToleratedAnswer(
            "rounded_otherwise",
            ("tflite", "onnx"),
            "the format is silent on which way a cast to a float rounds",
            reference.rounded_otherwise,
        ),
    ),
    forms=forms.FORMS,
    meant_for=forms.meant_for,
    calls=calls.all_calls,
    random_calls=calls.random_calls,
    fill=calls.fill,
    words=calls.words,
    rules=[reference.SAME_SHAPE],
    faults=list(faults.all_faults()),
    exemptions=faults.EXEMPTIONS,
    defects=[
        Defect(
            "i32_to_bf16_rounded_twice",
            "tosa",
            "2026.11",
            "CAST rounds an i32 to float32 and then to bf16, which can be more than half a place "
            "off",
            lambda case: reference.pair_of(case) == (I32, BF16),
            elements=lambda x, got, right: abs(got - right) == 1,
        )
    ],
)
