"""fakequant: floats rounded to a quantized type's grid, and left as floats."""

from verif.core.answer import Computation
from verif.ops.conversions.common import require_no_nan
from verif.ops.conversions.fakequant import calls, faults, forms, reference
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32

FAKEQUANT = Operator(
    name="fakequant",
    operands=[Operand("input")],
    attributes=reference.FakeQuant,
    parameters={"min": [F32], "max": [F32]},
    infer=reference.infer,
    check_values=lambda case, operands: require_no_nan(operands[0]),
    reference=reference.reference,
    computation=Computation.APPROXIMATED,
    integer_parameters=reference.integer_parameters,
    forms=forms.FORMS,
    meant_for=forms.meant_for,
    calls=calls.all_calls,
    random_calls=calls.random_calls,
    fill=calls.fill,
    words=calls.words,
    rules=[reference.BITS_IN_RANGE, reference.MIN_BELOW_MAX],
    faults=list(faults.all_faults()),
    exemptions=faults.EXEMPTIONS,
)
