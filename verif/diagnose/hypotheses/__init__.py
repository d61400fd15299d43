"""Faults that are in no catalogue, derived from what any operator states about itself."""

from collections.abc import Sequence

from verif.core.case import Case
from verif.core.fault import Fault
from verif.diagnose.hypotheses.attributes import attribute_hypotheses
from verif.diagnose.hypotheses.misreading import Hypothesis, Inputs
from verif.diagnose.hypotheses.operands import operand_hypotheses
from verif.diagnose.hypotheses.other_operators import other_operators
from verif.diagnose.hypotheses.quantization import quantization_hypotheses
from verif.ops.kit.operands import matched
from verif.ops.kit.operator import Operator

_MOST_OPERANDS = 3


def hypotheses(operator: Operator, failed: Sequence[Case]) -> list[Fault]:
    """Those that could bear on these cases. Of two that fit alike, the earlier is the likelier."""
    inputs = _inputs(operator, max(len(case.invocation().tensors) for case in failed))
    found = (
        *attribute_hypotheses(operator, failed),
        *operand_hypotheses(operator, inputs),
        *quantization_hypotheses(operator, inputs),
        *other_operators(operator, failed),
    )
    return list({fault.name: fault for fault in found}.values())


def is_derived(fault: Fault) -> bool:
    return isinstance(fault, Hypothesis)


def _inputs(operator: Operator, count: int) -> Inputs:
    if count == 1:
        return {"the input": (0,)}
    operands = enumerate(matched(operator.operands, count)[:_MOST_OPERANDS])
    each: Inputs = {"each input": tuple(range(count))}
    return each | {f"input {index} ({operand.name})": (index,) for index, operand in operands}
