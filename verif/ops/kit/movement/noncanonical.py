"""Calls that change nothing, for which TensorFlow's converter writes no node."""

from verif.core.case import Case


def keeps_static_shape(case: Case) -> bool:
    """Whether the one operand has the output's shape, and the models state that."""
    data, *others = case.operands
    return not (others or data.dynamic) and data.shape == case.outputs[0].shape
