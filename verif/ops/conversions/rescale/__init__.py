"""rescale: from one integer scale to another."""

from verif.core.answer import Computation
from verif.core.attributes import NoAttributes
from verif.ops.conversions.rescale import calls, data, faults, forms, reference, rules
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.fixed_point import litert_answers, optimized_answer, tosa_answer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator

RESCALE = Operator(
    name="rescale",
    operands=[Operand("input")],
    attributes=(reference.Rescale, NoAttributes),
    infer=rules.infer,
    calibrate=rules.calibrate,
    check_values=rules.check_values,
    reference=reference.reference,
    computation=Computation.ROUNDED,
    format_answers=(
        *litert_answers(reference.emulate),
        optimized_answer(reference.emulate),
        FormatAnswer("xnnpack", "tflite", "XNNPACK's short multiplier", reference.xnnpack),
        reference.ONNX_TIES,
        tosa_answer(reference.emulate),
    ),
    integer_parameters=reference.integer_parameters,
    forms=forms.FORMS,
    meant_for=forms.meant_for,
    calls=calls.all_calls,
    random_calls=calls.random_calls,
    fill=data.fill,
    words=calls.words,
    rules=[*calls.REFUSALS, rules.QI16_ZERO_POINT],
    faults=list(faults.all_faults()),
    exemptions=faults.EXEMPTIONS,
)
