"""From a row to an operator."""

from verif.core.operator import Operator
from verif.ops.binary.cases import all_cases, random_cases
from verif.ops.binary.faults import pairing_faults
from verif.ops.binary.row import Binary
from verif.ops.binary.values import operands
from verif.ops.kit.arithmetic.bounds import no_error, with_rounded_inputs
from verif.ops.kit.arithmetic.faults import loading_faults, storing_faults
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
    return assembled(row, all_cases, random_cases, operands, right.reference, faults, row.defects)
