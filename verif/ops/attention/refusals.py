"""Writing refusal cases for formats whose models need not state their outputs' lengths."""

from verif.core.call import Call
from verif.core.rule import Rule
from verif.core.tensor import Shape
from verif.ops.kit.operands import unknown_lengths
from verif.ops.kit.types import F32


def refusable(text: str, fault: str, formats: tuple[str, ...] = ("onnx",)) -> Rule:
    """A rule on shapes or attributes. No type changes those, so f32 alone tests it."""
    return Rule(text, formats, fault=fault, types=(F32,))


def refused(rule: Rule, call: Call, *outputs: Shape) -> Call:
    """Only the outputs' ranks are declared, or a length would be a second reason to refuse."""
    specs = [call.output(shape) for shape in outputs or [call.operands[0].shape]]
    return call.breaking(rule, outputs=unknown_lengths(specs))
