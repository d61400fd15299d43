"""An operand that is exchanged, ignored, or read in another order or a narrower type."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations, product
from typing import NamedTuple, TypeVar

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Fault
from verif.core.tensor import TensorSpec
from verif.diagnose.hypotheses.misreading import Inputs, misreading
from verif.ops.kit.operator import Operator

T = TypeVar("T")


class _Reading(NamedTuple):
    words: str
    applies: Callable[[TensorSpec], object]
    read: Callable[[TensorSpec, Array], Array]
    is_numeric: bool = False
    """Whether a device would read all the operands so, as well as one alone."""


def _through(narrow: DType) -> Callable[[TensorSpec, Array], Array]:
    return lambda spec, x: spec.dtype.from_real(
        narrow.to_real(narrow.from_real(spec.dtype.to_real(x)))
    )


def _low_bits(narrow: type) -> Callable[[TensorSpec, Array], Array]:
    return lambda spec, x: x.astype(narrow).astype(x.dtype)


def _reals(change: Callable[[DType, Array], Array]) -> Callable[[TensorSpec, Array], Array]:
    return lambda spec, x: spec.dtype.from_real(change(spec.dtype, spec.dtype.to_real(x)))


def _is_integer_past(bits: int) -> Callable[[TensorSpec], bool]:
    return lambda spec: not spec.dtype.is_float and spec.dtype.bits > bits


def _has_axes(count: int) -> Callable[[TensorSpec], bool]:
    return lambda spec: spec.size > 1 and len(spec.shape) >= count


def _first_along(axis: int) -> Callable[[TensorSpec, Array], Array]:
    return lambda spec, x: np.broadcast_to(x.take([0], axis), x.shape)


def _is_float(spec: TensorSpec) -> bool:
    return spec.dtype.is_float


def _is_f32(spec: TensorSpec) -> bool:
    return spec.dtype is DType.F32


_READINGS = (
    _Reading("is read as zeros", lambda s: s.size, lambda s, x: np.full_like(x, s.stored_zero)),
    _Reading(
        "has its first element read for all",
        _has_axes(1),
        lambda s, x: np.full_like(x, x.flat[0]),
    ),
    _Reading("has its first batch read for all", _has_axes(2), _first_along(0)),
    _Reading("has the first element of each row read for all", _has_axes(2), _first_along(-1)),
    _Reading("is read backwards along its last axis", _has_axes(1), lambda s, x: x[..., ::-1]),
    _Reading(
        "is flipped along its inner axes",
        _has_axes(3),
        lambda s, x: np.flip(x, tuple(range(1, x.ndim - 1))),
    ),
    _Reading(
        "is read in column-major order", _has_axes(2), lambda s, x: x.reshape(x.shape[::-1]).T
    ),
    _Reading(
        "is read as if its channels came first",
        _has_axes(3),
        lambda s, x: np.moveaxis(x.reshape(np.moveaxis(x, -1, 1).shape), 1, -1),
    ),
    _Reading("is narrowed to f16", _is_f32, _through(DType.F16), True),
    _Reading("is narrowed to bf16", _is_f32, _through(DType.BF16), True),
    _Reading("is rounded to f32", _is_integer_past(24), _through(DType.F32), True),
    _Reading("is cut to 32 bits", _is_integer_past(32), _low_bits(np.int32), True),
    _Reading("is cut to 16 bits", _is_integer_past(16), _low_bits(np.int16), True),
    _Reading("is cut to 8 bits", _is_integer_past(8), _low_bits(np.int8), True),
    _Reading(
        "has a NaN read as zero", _is_float, _reals(lambda _, x: np.where(np.isnan(x), 0, x)), True
    ),
    _Reading(
        "has an infinity read as the largest finite value",
        _is_float,
        _reals(lambda dtype, x: np.clip(x, dtype.lowest, dtype.highest)),
        True,
    ),
    _Reading(
        "has its type's minimum read one higher",
        lambda spec: spec.dtype.storage.kind == "i",
        lambda spec, x: np.maximum(x, int(spec.dtype.lowest) + 1),
        True,
    ),
    _Reading(
        "has its negative values read as zero",
        lambda spec: spec.dtype.lowest < 0,
        _reals(lambda _, x: np.maximum(x, 0)),
    ),
)


def operand_hypotheses(operator: Operator, inputs: Inputs) -> Iterator[Fault]:
    singles = {
        subject: positions[0] for subject, positions in inputs.items() if len(positions) == 1
    }
    for one, other in combinations(singles, 2):
        pair = singles[one], singles[other]
        misread, feed = partial(_exchanged, *pair), partial(_fed_exchanged, *pair)
        yield misreading(f"{one} and {other}", "are exchanged", operator, misread, feed)
    for reading, (subject, positions) in product(_READINGS, inputs.items()):
        if reading.is_numeric or subject in singles:
            misread, feed = (
                partial(_if_read, reading, positions),
                partial(_read, reading, positions),
            )
            yield misreading(subject, reading.words, operator, misread, feed)


def _exchanged(first: int, second: int, case: Case) -> Case | None:
    if second >= len(case.tensors) or case.operands[first].dtype is not case.operands[second].dtype:
        return None
    return case.but(operands=tuple(_swapped(case.operands, first, second)))


def _fed_exchanged(first: int, second: int, case: Case, operands: Arrays) -> Arrays:
    return _swapped(operands, first, second)


def _swapped(items: Sequence[T], first: int, second: int) -> list[T]:
    swapped = list(items)
    swapped[first], swapped[second] = items[second], items[first]
    return swapped


def _affected(reading: _Reading, positions: Sequence[int], case: Case) -> list[int]:
    tensors = enumerate(case.tensors)
    return [index for index, spec in tensors if index in positions and reading.applies(spec)]


def _if_read(reading: _Reading, positions: Sequence[int], case: Case) -> Case | None:
    return case if _affected(reading, positions, case) else None


def _read(reading: _Reading, positions: Sequence[int], case: Case, operands: Arrays) -> Arrays:
    fed = list(operands)
    for index in _affected(reading, positions, case):
        fed[index] = np.array(reading.read(case.operands[index], operands[index]), order="C")
    return fed
