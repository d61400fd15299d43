"""The operands' values, by the name of a case's data, and which of them are defined."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from verif.core.call import USUAL_DATA
from verif.core.case import WHOLE_DOMAIN, Case
from verif.core.data import Stream, distinct
from verif.core.dtypes import Array, Arrays, DType
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.quantization import centred, saturated
from verif.ops.kit.arithmetic.steps import load
from verif.ops.kit.palettes import edge_values, every_value, special_values
from verif.ops.kit.shapes import broadcast
from verif.ops.kit.slabs import in_slabs
from verif.ops.kit.types import BF16, BOOL, F16, F32, I64, INTEGERS, width

OfReals = Callable[..., Array]
"""An elementwise function of the case and the operands' real values."""
Confine = Callable[[Case, int, Array, Stream], Array]
ALL_INTEGERS = (*INTEGERS, I64)
_EXPONENTS = {F32: 30, F16: 7, BF16: 30}


def of_values(function: Callable[..., Array]) -> OfReals:
    return lambda case, *reals: function(*reals)


def fits(case: Case, exact: Array) -> Array:
    """No format says what an integer overflow gives."""
    dtype = case.outputs[0].dtype
    return _is_in_range(dtype, exact) if dtype in INTEGERS else np.asarray(True)


def result_fits(function: OfReals) -> OfReals:
    """An i64 result has wrapped by the time it is seen, which puts it far from the float64 one."""

    def marks(case: Case, *operands: Array) -> Array:
        result = function(case, *operands)
        if case.dtype is not I64:
            return fits(case, result)
        rough = function(case, *(each.astype(np.float64) for each in operands))
        return np.asarray(np.abs(rough - result) < 2.0**63)

    return marks


@dataclass(frozen=True)
class Undefined:
    """Pairs of floats that have a result in every format but one."""

    format: str
    marks: OfReals
    reason: str
    tag: str = WHOLE_DOMAIN
    """Of the cases whose pattern keeps these pairs. Any other replaces them."""

    def obstacle(self, case: Case) -> str | None:
        if self.tag in case.tags:
            return self.reason
        if not (case.values and case.dtype.is_float):
            return None
        # No pair from the usual pattern is worse than (1, -1).
        usual = case.dtype.from_real([1, -1])
        operands = [case.values.get(position, usual[position]) for position in (0, 1)]
        return self.reason if _evaluated(self.marks, case, operands).any() else None


@dataclass(frozen=True, kw_only=True)
class Domain:
    """The operands for which an operator is defined, and how data stays among them."""

    defined: OfReals | None = None
    """Marks the legal pairs. By default they are those whose result `fits`."""
    rule: str = "an integer result must fit its type"
    """What `defined` asks, for a user whose values it rejects."""
    undefined: Undefined | None = None
    confine: Confine = lambda case, at, values, _: values
    """Changes the random values of the operand at a position, so that any pair is defined."""
    amounts: Callable[[DType], Array | None] = lambda dtype: None
    """All the values of the second operand, where it counts something."""
    patterns: Mapping[str, Callable[[Case, Arrays, Stream], Arrays]] = field(default_factory=dict)
    """The operator's own, each of which changes the usual values."""

    def palettes(self, dtype: DType) -> dict[str, tuple[Array, Array]]:
        """For data that pairs each value of one list with each of another."""
        amounts = self.amounts(dtype)
        return {
            data: (values, values if amounts is None else amounts)
            for data, values in _lists(dtype).items()
        }

    def fill(self, compute: OfReals, case: Case, stream: Stream) -> Arrays:
        values = [np.asarray(self._values(case, at, stream)) for at in range(len(case.operands))]
        if case.data == "close":
            require_one_shape(case)
            before_last = values[max(len(values) - 2, 0)]
            values[-1] = _next_to(case.dtype, before_last, stream).astype(values[-1].dtype)
        elif case.data in self.patterns:
            values = list(self.patterns[case.data](case, values, stream))
        if case.data == USUAL_DATA or case.dtype.is_quantized:
            return values
        kept = self._is_legal(compute, case, values)
        if case.outputs[0].dtype.is_float and case.data != "special":
            kept = kept & _is_in_range(case.dtype, _evaluated(compute, case, values))
        if self.undefined and case.dtype.is_float and self.undefined.tag not in case.tags:
            kept = kept & ~_evaluated(self.undefined.marks, case, values)
        if kept.all():
            return values
        require_one_shape(case)
        return [
            np.where(kept, x, s.dtype.from_real(1))
            for s, x in zip(case.operands, values, strict=True)
        ]

    def check(self, compute: OfReals, case: Case, operands: Arrays) -> None:
        require(self._is_legal(compute, case, operands).all(), self.rule)
        if (pairs := self.undefined) and case.dtype.is_float and not pairs.obstacle(case):
            rule = f"the values of both inputs must be given, since {pairs.reason}"
            require(not _evaluated(pairs.marks, case, operands).any(), rule)

    def _is_legal(self, compute: OfReals, case: Case, operands: Arrays) -> Array:
        defined = self.defined or (lambda case, *reals: fits(case, compute(case, *reals)))
        return _evaluated(defined, case, operands)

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
        return values if case.data == "close" else self.confine(case, position, values, stream)


def require_one_shape(case: Case) -> None:
    shapes = {spec.shape for spec in case.operands}
    require(len(shapes) == 1, f"{case.data} data needs inputs of one shape")


def _evaluated(function: OfReals, case: Case, operands: Arrays) -> Array:
    def slab(*stored: Array) -> Array:
        result = function(case, *map(load, case.operands, stored))
        return np.broadcast_to(result, broadcast(*(each.shape for each in stored)))

    with np.errstate(all="ignore"):
        return in_slabs(slab, *operands)


def _is_in_range(dtype: DType, exact: Array) -> Array:
    return np.asarray((exact >= dtype.lowest) & (exact <= dtype.highest))


@cache
def _lists(dtype: DType) -> Mapping[str, Array]:
    lists = {"extremes": edge_values(dtype)}
    if dtype is I64:
        # On each side of what 32 bits hold, and of the integers that float64 does.
        sizes = [0, 1, 2, 3, 2**31, 2**32 - 1, 2**32, 2**32 + 1, 2**53, 2**53 + 1, 2**63 - 1]
        lists["extremes"] = np.unique([*sizes, *(-size for size in sizes), -(2**63)])
    elif dtype.is_float:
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
    if spec.dtype is I64:
        return np.asarray(values >> shifts)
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
    if not dtype.is_float:
        return np.asarray(moved)
    real = dtype.to_real(moved)
    signed = dtype.from_real(np.where(turn // (4 * width(dtype)) % 2, -real, real))
    return np.where(np.isfinite(real), signed, values)
