"""Writing refusal cases for formats whose models need not state their outputs' lengths."""

from verif.core.call import Call
from verif.core.rule import Rule
from verif.core.tensor import Shape
from verif.ops.kit.operands import unknown_lengths


def refused(rule: Rule, call: Call, *outputs: Shape) -> Call:
    """Only the outputs' ranks are declared, or a length would be a second reason to refuse."""
    specs = [call.output(shape) for shape in outputs or [call.operands[0].shape]]
    return call.breaking(rule, outputs=unknown_lengths(specs))
