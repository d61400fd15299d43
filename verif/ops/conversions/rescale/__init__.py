"""From one integer scale to another."""

from itertools import chain

from verif.core.answer import Computation
from verif.ops.kit.operator import Operator
from verif.ops.kit.answers import FormatAnswer
from verif.ops.conversions.rescale import cases, data, faults, forms, reference, refusals
from verif.ops.kit.arithmetic.fixed_point import litert_answers, optimized_answer, tosa_answer
from verif.ops.kit.harmless import fitted
from verif.ops.kit.nodes.forms import builders, types_of

RESCALE = Operator(
    name="rescale",
    cases=lambda: chain(cases.all_cases(), refusals.refusal_cases()),
    random_cases=cases.random_cases,
    operands=data.operands,
    reference=reference.reference,
    builders=builders(forms.FORMS),
    computation=lambda case: Computation.ROUNDED if case.dtype.is_quantized else Computation.EXACT,
    format_answers=(
        *litert_answers(reference.emulate),
        optimized_answer(reference.emulate),
        FormatAnswer("xnnpack", "tflite", "XNNPACK's short multiplier", reference.xnnpack),
        reference.ONNX_TIES,
        tosa_answer(reference.emulate),
    ),
    faults=fitted(faults.all_faults(), types_of(forms.FORMS), faults.HARMLESS),
    integer_parameters=reference.integer_parameters,
)
