"""What tile, broadcastto and fill share."""

from collections.abc import Callable

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Condition, Fault
from verif.core.graph import Value
from verif.core.tensor import Shape
from verif.ops.kit.faults import UNKNOWN_LENGTH_REFUSED
from verif.ops.kit.movement.faults import FED_PARAMETER_REFUSED, Move, misplacing, narrow_lengths
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import with_rank


def tosa_broadcast(write: Writer, data: Value) -> Value:
    """TILE takes no scalar."""
    target = write.case.outputs[0].shape
    if not target:
        return write("IDENTITY", data)
    aligned = write.reshaped(data, with_rank(data.spec.shape, len(target)))
    return write("TILE", aligned, write.integers(_multiples(write.case)), result=target)


def source_shape(case: Case) -> Shape:
    """The input's shape at the output's rank."""
    return with_rank(case.operands[0].shape, len(case.outputs[0].shape))


def _multiples(case: Case) -> list[int]:
    return [n // max(m, 1) for n, m in zip(case.outputs[0].shape, source_shape(case), strict=True)]


def repeated_axes(case: Case) -> list[int]:
    return [axis for axis, multiple in enumerate(_multiples(case)) if multiple > 1]


def repeating_faults(move: Move) -> list[Fault]:
    def cut_short(
        name: str, text: str, copies: Callable[[Case], dict[int, int]], applies: Condition
    ) -> Fault:
        """Only so many copies are written along each of these axes; the rest is left zero."""

        def wrong(case: Case, data: Array) -> Array:
            result = np.array(move(case, data))
            for axis, count in copies(case).items():
                np.moveaxis(result, axis, 0)[source_shape(case)[axis] * count :] = 0
            return result

        return misplacing(name, text, wrong, applies)

    return [
        misplacing(
            "whole_input_repeated",
            "the input is repeated as one run, whichever axes grow",
            lambda case, data: data,
            repeated_axes,
        ),
        cut_short(
            "only_one_axis_repeated",
            "only the innermost axis that grows is filled",
            lambda case: dict.fromkeys(repeated_axes(case)[:-1], 1),
            lambda case: len(repeated_axes(case)) > 1,
        ),
        cut_short(
            "copies_by_doubling",
            "copies are made by doubling, and those past the last power of two are left zero",
            lambda c: {at: 2 ** (n.bit_length() - 1) for at, n in enumerate(_multiples(c)) if n},
            lambda case: any(n.bit_count() > 1 for n in _multiples(case)),
        ),
        cut_short(
            "copy_counter_of_8_bits",
            "only the first 256 copies along an axis are written",
            lambda case: dict.fromkeys(repeated_axes(case), 2**8),
            lambda case: max(_multiples(case), default=0) > 2**8,
        ),
        *narrow_lengths(move),
        UNKNOWN_LENGTH_REFUSED,
        FED_PARAMETER_REFUSED,
    ]
