"""Ways to get wrong the two 4-bit values that share a byte."""

from collections.abc import Callable, Collection, Iterator

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Fault, Implementation, only_types
from verif.ops.kit.faults import after
from verif.ops.kit.types import I4, QI4, QU4, U4

FOUR_BITS = (I4, U4, QI4, QU4)
Step = Callable[[Array], Array]


def low_nibble(values: Array) -> Array:
    """Of bytes. It is sign-extended if they are signed."""
    return np.asarray(values << 4 >> 4, values.dtype)


def nibbles_swapped(values: Array) -> Array:
    padded = np.append(values.ravel(), np.zeros(values.size % 2, values.dtype))
    return padded.reshape(-1, 2)[:, ::-1].ravel()[: values.size].reshape(values.shape)


def _rows_padded(values: Array) -> Array:
    if values.ndim < 2 or values.shape[-1] % 2 == 0:
        return values
    return np.resize(values, (*values.shape[:-1], values.shape[-1] + 1))[..., :-1]


def _last_nibble_lost(values: Array) -> Array:
    kept = np.array(values)
    kept.flat[values.size // 2 * 2 :] = 0
    return kept


_SWAPPED = "the first of two 4-bit values is in the high half of their byte"
_LOST = "of an odd number of 4-bit values, the last is left out"
_READING: list[tuple[str, str, Collection[DType], Step]] = [
    ("nibbles_read_swapped", _SWAPPED, FOUR_BITS, nibbles_swapped),
    ("last_nibble_not_read", _LOST, FOUR_BITS, _last_nibble_lost),
    ("rows_start_on_a_byte", "each row of 4-bit values starts a byte", FOUR_BITS, _rows_padded),
    (
        "nibble_zero_extended",
        "a signed 4-bit value is read as unsigned",
        (I4, QI4),
        lambda x: x & 15,
    ),
    (
        "nibble_sign_extended",
        "an unsigned 4-bit value is read as signed",
        (U4, QU4),
        lambda x: low_nibble(x.view(np.int8)),
    ),
]


def unpacking_faults(correct: Implementation, position: int = 0) -> Iterator[Fault]:
    """In reading one operand. The first gives a case its type, so other types are then exempt."""

    def fault(name: str, text: str, types: Collection[DType], read: Step) -> Fault:
        def run(case: Case, operands: Arrays) -> Arrays:
            misread = list(operands)
            misread[position] = read(operands[position])
            return correct(case, misread)

        made = Fault(name, text, run, lambda case: case.operands[position].dtype in types)
        return made if position else made.within(only_types(types, "the input has another type"))

    return (fault(*row) for row in _READING)


def packing_faults(correct: Implementation) -> Iterator[Fault]:
    def fault(name: str, text: str, write: Step) -> Fault:
        run = after(correct, lambda dtype, values: write(values))
        return Fault(name, text, run, lambda case: case.outputs[0].dtype in FOUR_BITS)

    yield fault("nibbles_written_swapped", _SWAPPED, nibbles_swapped)
    yield fault("last_nibble_not_written", _LOST, _last_nibble_lost)
