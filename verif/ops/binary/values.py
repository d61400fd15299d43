"""The operands' values, by the name of a case's data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from verif.core.call import USUAL_DATA
from verif.core.case import Case
from verif.core.data import Stream, distinct
from verif.core.dtypes import Array, Arrays, DType
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.quantization import centred, saturated
from verif.ops.kit.arithmetic.steps import load
from verif.ops.kit.palettes import edge_values, every_value, special_values
from verif.ops.kit.types import BOOL, F32, width

MULTIPLES = "multiples"
SHORTCUTS = {"two": 2.0, "three": 3.0, "half": 0.5, "minus_half": -0.5, "minus_one": -1.0}
"""Data whose second operand is one number, for which compilers have a kernel of its own."""
_EXPONENTS = {F32: 30, DType.F16: 7}


def in_range(case: Case, exact: Array, *reals: Array) -> Array:
    """No format says what an integer overflow gives. Most patterns keep floats finite too."""
    dtype = case.outputs[0].dtype
    if dtype.is_quantized or (dtype.is_float and (case.data == "special" or case.values)):
        return np.asarray(True)
    return np.asarray((exact >= dtype.lowest) & (exact <= dtype.highest))


@dataclass(frozen=True, kw_only=True)
class Domain:
    """The operands for which an operator is defined."""

    defined: Callable[..., Array] = in_range
    """From the case, the exact result and the real operands to the pairs that may be tested."""
    rule: str = "an integer result must fit its type"
    """What `defined` asks, for a user whose values it rejects."""
    confine: Callable[[TensorSpec, int, Array, Stream], Array] = lambda spec, at, values, _: values
    """Changes the random values of the operand at a position, so that any pair is defined."""
    amounts: Callable[[DType], Array | None] = lambda dtype: None
    """All the values of the second operand, where it counts something."""

    def palettes(self, dtype: DType) -> dict[str, tuple[Array, Array]]:
        """For data that pairs each value of one list with each of another."""
        amounts = self.amounts(dtype)
        return {
            data: (values, values if amounts is None else amounts)
            for data, values in _lists(dtype).items()
        }

    def fill(self, compute: Callable[..., Array], case: Case, stream: Stream) -> Arrays:
        values = [np.asarray(self._values(case, at, stream)) for at in range(len(case.operands))]
        if case.data in SHORTCUTS:
            number = case.dtype.from_real(SHORTCUTS[case.data])
            return [values[0], np.full(values[1].shape, number)]
        if case.data == USUAL_DATA:
            return values
        has_one_shape = len({spec.shape for spec in case.operands}) == 1
        is_free = case.dtype.is_quantized and case.data != "close"
        require(has_one_shape or is_free, f"{case.data} data needs operands of one shape")
        if case.data == "close":
            values[-1] = _next_to(case.dtype, values[-2], stream).astype(values[-1].dtype)
        if case.data == MULTIPLES:
            values = _multiples(case.operands[0], stream)
        kept = self._defined(compute, case, values)
        return values if kept.all() else [np.where(kept, x, np.ones_like(x)) for x in values]

    def check(self, compute: Callable[..., Array], case: Case, operands: Arrays) -> None:
        require(self._defined(compute, case, operands).all(), self.rule)

    def _defined(self, compute: Callable[..., Array], case: Case, operands: Arrays) -> Array:
        if case.dtype.is_quantized:
            return np.asarray(True)
        reals = [load(spec, stored) for spec, stored in zip(case.operands, operands, strict=True)]
        with np.errstate(all="ignore"):
            return self.defined(case, compute(case, *reals), *reals)

    def _values(self, case: Case, position: int, stream: Stream) -> Array:
        spec = case.operands[position]
        if spec.dtype is BOOL:
            # Half are true, so that a short operand is not the same throughout.
            order = stream.permutation(spec.size) + stream.integer(0, 1)
            return np.asarray(order.reshape(spec.shape) % 2 == 0)
        if pair := self.palettes(case.dtype).get(case.data):
            own = pair[position % 2] if spec.dtype is case.dtype else edge_values(spec.dtype)
            if len(spec.shape) != 2:
                return np.asarray(own[stream.permutation(spec.size) % len(own)].reshape(spec.shape))
            length = spec.shape[position % 2]
            line = np.resize(own, (1, length) if position % 2 else (length, 1))
            return np.broadcast_to(line, spec.shape).copy()
        values = distinct(spec, stream)
        if position and (amounts := self.amounts(spec.dtype)) is not None:
            values = np.asarray(amounts[values % len(amounts)])
        elif case.data == "magnitudes":
            return _spread(spec, values, stream)
        return values if case.data == "close" else self.confine(spec, position, values, stream)


@cache
def _lists(dtype: DType) -> Mapping[str, Array]:
    lists = {"extremes": edge_values(dtype)}
    if dtype.is_float:
        lists["special"] = special_values(dtype)
    elif width(dtype) == 8:
        lists["exhaustive"] = every_value(dtype)
    return lists


def _spread(spec: TensorSpec, values: Array, stream: Stream) -> Array:
    """Small magnitudes become as likely as large ones."""
    if spec.dtype.is_float:
        reach = _EXPONENTS[spec.dtype]
        exponents = stream.integers(spec.size, -reach, reach).reshape(spec.shape)
        return spec.dtype.from_real(np.ldexp(spec.dtype.to_real(values), exponents.astype("i4")))
    shifts = stream.integers(spec.size, 0, width(spec.dtype) - 1).reshape(spec.shape)
    return saturated(spec, centred(spec, values) >> shifts)


def _next_to(dtype: DType, values: Array, stream: Stream) -> Array:
    """In turn equal, one step to either side, and different in one bit, which goes round too.

    In every other round floats change sign, so that sums cancel as well as differences.
    """
    turn = stream.permutation(values.size).reshape(values.shape)
    unsigned = values.view(f"<u{values.itemsize}")
    bits, flipped = unsigned.astype(np.int64), np.int64(1) << (turn // 4 % width(dtype))
    near = np.choose(turn % 4, [bits, bits + 1, bits - 1, bits ^ flipped])
    moved = near.astype(unsigned.dtype).view(values.dtype)
    if dtype.is_float:
        moved = np.where(turn // (4 * width(dtype)) % 2, -moved, moved)
    return np.where(np.isfinite(moved), moved, values)


def _multiples(spec: TensorSpec, stream: Stream) -> list[Array]:
    """The first is in turn a multiple of the second and next to one, with every pair of signs."""
    dtype = spec.dtype
    reach = 2 ** ((dtype.fraction_bits if dtype.is_float else width(dtype) - 1) // 2)
    factors, divisors = (stream.integers(spec.size, -reach, reach) for _ in range(2))
    dividends = factors * divisors + np.resize([0, 1, 0, -1], spec.size)
    return [dtype.from_real(each).reshape(spec.shape) for each in (dividends, divisors)]
