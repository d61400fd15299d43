"""The input types that can have a fault, and why no other can."""

from verif.ops.kit.arithmetic.faults import Scope
from verif.ops.kit.types import I32, I48, INTEGERS

STATED: Scope = ((*INTEGERS, I48), "between scales, the format chooses the arithmetic")
SCALE32: Scope = (INTEGERS, "only RESCALE with a 32-bit multiplier states this")
WIDE: Scope = ((I32, I48), "the input has at most 16 bits")
