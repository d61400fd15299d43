"""Floats rounded to a quantized type's grid, and left as floats."""

from verif.core.answer import Computation
from verif.ops.kit.operator import Operator
from verif.ops.conversions.fakequant import cases, faults, forms, reference
from verif.ops.kit.harmless import fitted
from verif.ops.kit.nodes.forms import builders
from verif.ops.kit.types import F32

FAKEQUANT = Operator(
    name="fakequant",
    cases=cases.all_cases,
    random_cases=cases.random_cases,
    operands=cases.operands,
    reference=reference.reference,
    builders=builders(forms.FORMS),
    computation=lambda case: Computation.APPROXIMATED,
    faults=fitted(faults.all_faults(), (F32,), faults.HARMLESS),
    integer_parameters=reference.integer_parameters,
)
