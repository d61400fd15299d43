"""From one type to another, without a scale."""

from verif.ops.kit.operator import Operator
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.conversions import defects
from verif.ops.conversions.cast import cases, faults, forms, reference
from verif.ops.kit.harmless import fitted
from verif.ops.kit.nodes.forms import builders

CAST = Operator(
    name="cast",
    cases=cases.all_cases,
    random_cases=cases.random_cases,
    operands=cases.operands,
    reference=reference.reference,
    builders=builders(forms.FORMS),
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
    defects=defects.OF_CAST,
    faults=fitted(faults.all_faults(), forms.TYPES, faults.HARMLESS),
)
