"""From a row to an operator."""

from verif.core.case import Case
from verif.core.dtypes import Arrays
from verif.core.operator import Operator
from verif.ops.binary.cases import all_cases, random_cases
from verif.ops.binary.faults import pairing_faults
from verif.ops.binary.row import Binary
from verif.ops.binary.values import operands
from verif.ops.kit.arithmetic.bounds import no_error, with_rounded_inputs
from verif.ops.kit.arithmetic.faults import loading_faults, storing_faults
from verif.ops.kit.arithmetic.onnx_ties import has_power_of_two_scales, onnx_ties
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.assembly import assembled
from verif.ops.kit.elementwise_faults import layout_faults
from verif.ops.kit.types import BOOL, F32


def operator_of(row: Binary) -> Operator:
    is_exact = row.accuracy is no_error
    accuracy = no_error if is_exact else with_rounded_inputs(row.compute, row.accuracy)
    right = Arithmetic(row.compute, accuracy, row.refine)
    gives_truth = row.scales(F32)[""][-1].dtype is BOOL
    faults = [
        *loading_faults(right).values(),
        *(() if gives_truth else storing_faults(right).values()),
        *layout_faults(right.run),
        *pairing_faults(right),
        *row.faults,
    ]
    ties = onnx_ties(right.reference, right.real_results, _is_exact_in_float32)
    return assembled(
        row, all_cases, random_cases, operands, right.reference, faults, row.defects, [ties]
    )


def _is_exact_in_float32(case: Case, operands: Arrays) -> bool:
    """Only the last operation of a model can round, and `onnx_ties` sees whether it does."""
    return has_power_of_two_scales(*case.operands)
