"""What concat and stack share."""

from collections.abc import Callable, Sequence

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Condition, Fault
from verif.core.graph import Value
from verif.ops.kit.faults import UNKNOWN_LENGTH_REFUSED
from verif.ops.kit.movement.faults import Move, misplacing, narrow_lengths
from verif.ops.kit.nodes.forms import by_type
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.shapes import counted_forward
from verif.ops.kit.types import F32, I8, I16, I32, QI8, QI16, QU8, U8

PACK_VERSIONS = by_type({1: (F32, I32, U8, QU8), 2: (I8, QI8), 3: (I16, QI16)})
MANY = 33
INPUTS = (Operand("inputs", count="one or more"),)
_TOSA_INPUTS = 64


def input_count(case: Case) -> int:
    return len(case.operands)


def past_tosa_level(case: Case) -> str | None:
    is_past = input_count(case) > _TOSA_INPUTS
    return f"TOSA's level 8K stops at {_TOSA_INPUTS} inputs" if is_past else None


def tosa_concat(write: Writer, *parts: Value) -> Value:
    output = write.case.outputs[0].shape
    axis = counted_forward(write.attributes.axis, len(output))
    return write("CONCAT", *parts, result=output, axis=axis)


def input_faults(move: Move) -> list[Fault]:
    def fault(
        name: str, text: str, read: Callable[[Sequence[Array]], Sequence[Array]], applies: Condition
    ) -> Fault:
        def wrong(case: Case, *parts: Array) -> Array:
            pairs = zip(read(parts), parts, strict=True)
            return np.asarray(move(case, *(np.resize(x, part.shape) for x, part in pairs)))

        return misplacing(name, text, wrong, applies)

    def without_constants(case: Case, *parts: Array) -> Array | Arrays:
        pairs = zip(case.operands, parts, strict=True)
        return move(case, *(np.zeros_like(part) if spec.constant else part for spec, part in pairs))

    return [
        fault(
            "inputs_in_reverse_order",
            "the inputs are read from last to first",
            lambda parts: parts[::-1],
            lambda case: input_count(case) > 1,
        ),
        fault(
            "only_two_inputs_read",
            "every input after the second reads the second",
            lambda parts: [parts[min(index, 1)] for index in range(len(parts))],
            lambda case: input_count(case) > 2,
        ),
        fault(
            "input_index_of_5_bits",
            "inputs from the 33rd on read the first ones",
            lambda parts: [parts[index % 32] for index in range(len(parts))],
            lambda case: input_count(case) > 32,
        ),
        misplacing(
            "constant_input_read_as_zero",
            "an input that the model embeds is never loaded",
            without_constants,
            lambda case: len(case.inputs) < input_count(case),
        ),
        *narrow_lengths(move),
        UNKNOWN_LENGTH_REFUSED,
    ]
