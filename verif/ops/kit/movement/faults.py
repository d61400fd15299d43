"""The faults of operators that only move data, and ways to state more."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Condition, Exemption, Fault, Implementation, only_types
from verif.core.tensor import Shape
from verif.ops.kit import faults as common

Move = Callable[..., Array | Arrays]
"""From the case and the values of its tensors to the output or outputs."""
LONG_COLUMN: Shape = (65571, 1)
"""More than 2^16 elements, rows, and indices along one axis."""
_STRIDES = 2**16
_WORD_TYPES = (DType.F32, DType.I32)

WIDER_THAN_A_BYTE = only_types(
    (t for t in DType if t.storage.itemsize > 1), "an element is one byte"
)
FED_PARAMETER_REFUSED = Fault(
    "fed_parameter_refused",
    "a parameter that is an input, not a constant, is refused",
    common.refusing,
    lambda case: case.parameters,
    common.not_in_tosa("parameters that are fed at run time"),
)


def running(move: Move) -> Implementation:
    """A right or wrong `Move`, as a fault runs it."""

    def run(case: Case, operands: Arrays) -> Arrays:
        made = move(case, *operands[: len(case.tensors)])
        return list(made) if isinstance(made, Sequence) else [made]

    return run


def misplacing(
    name: str, explanation: str, move: Move, applies: Condition, *exemptions: Exemption
) -> Fault:
    """What `move` gives is written, in order, to buffers of the right shapes."""

    def run(case: Case, operands: Arrays) -> Arrays:
        pairs = zip(running(move)(case, operands), case.outputs, strict=True)
        return [np.resize(values, spec.shape) for values, spec in pairs]

    return Fault(name, explanation, run, applies, exemptions)


def misshaping(
    name: str,
    explanation: str,
    move: Move,
    shape: Callable[[Case], Shape],
    applies: Condition = lambda case: True,
    *exemptions: Exemption,
) -> Fault:
    """What the right `move` gives is written, in order, to buffers of the wrong `shape`."""

    def run(case: Case, operands: Arrays) -> Arrays:
        return [np.resize(values, shape(case)) for values in running(move)(case, operands)]

    def is_wrong(case: Case) -> object:
        return applies(case) and shape(case) != case.outputs[0].shape

    return Fault(name, explanation, run, is_wrong, exemptions)


def lowest_byte_repeated(value: Array) -> Array:
    """A scalar as memset writes it."""
    return np.frombuffer(value.tobytes()[:1] * value.itemsize, value.dtype)


def stride_of_16_bits(correct: Implementation) -> Fault:
    return Fault(
        "stride_of_16_bits",
        "the input's strides wrap at 65,536",
        common.before(correct, _narrow_strides),
        lambda case: math.prod(case.operands[0].shape[1:]) >= _STRIDES,
    )


def copying_faults(correct: Implementation) -> list[Fault]:
    """Those that small tensors show."""
    return [
        common.tail_dropped(correct, 16),
        common.first_batch_repeated(correct),
        common.minimum_saturated(correct),
        *common.float_edge_faults(correct),
        common.row_counter_of_8_bits(correct),
        Fault(
            "moved_with_less_precision",
            "f32 is moved as f16, and i32 as f32",
            common.before(correct, _narrowed),
            lambda case: case.dtype in _WORD_TYPES,
            (only_types(_WORD_TYPES, "narrower types pass through such a path whole"),),
        ),
        common.RANK_5_REFUSED,
        common.EMPTY_TENSOR_REFUSED,
    ]


def _narrow_strides(dtype: DType, values: Array) -> Array:
    strides = [math.prod(values.shape[axis + 1 :]) % _STRIDES for axis in range(values.ndim)]
    return np.asarray(values.ravel()[np.tensordot(strides, np.indices(values.shape), 1)])


def _narrowed(dtype: DType, values: Array) -> Array:
    return dtype.from_real(values.astype(np.float16 if dtype.is_float else np.float32))


def row_length_of_8_bits(move: Move) -> Fault:
    return _wrapping("row_length_of_8_bits", "innermost", move, -1, 2**8)


def narrow_lengths(move: Move) -> list[Fault]:
    return [
        row_length_of_8_bits(move),
        _wrapping("length_of_16_bits", "longest", move, None, 2**16),
    ]


def length_faults(move: Move) -> list[Fault]:
    return [*narrow_lengths(move), common.UNKNOWN_LENGTH_REFUSED]


def _wrapping(name: str, which: str, move: Move, axis: int | None, limit: int) -> Fault:
    def length(shape: Shape) -> int:
        return max(shape, default=0) if axis is None or not shape else shape[axis]

    def change(dtype: DType, values: Array) -> Array:
        at = values.shape.index(length(values.shape)) if axis is None else axis
        np.moveaxis(values, at, 0)[length(values.shape) % limit :] = 0
        return values

    return Fault(
        name,
        f"the length of an output's {which} axis wraps at {limit:,}, and the rest is left zero",
        common.after(running(move), change),
        lambda case: length(case.outputs[0].shape) >= limit,
    )
