"""What div, floor_div and mod share: divisors to test, and those that have a result."""

from collections.abc import Mapping

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.rule import require
from verif.ops.binary.values import Domain, require_one_shape
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import I64, U8, width

_RULE = "only a float divisor may be 0, and an integer quotient must fit its type"


def divisors(case: Case, position: int, values: Array, stream: Stream) -> Array:
    """Shorter than the dividends, and neither 0 nor the -1 that overflows the lowest of them."""
    if position == 0 or case.dtype.is_quantized:
        return values
    if case.dtype.is_float:
        eighths = case.dtype.from_real(case.dtype.to_real(values) / 8)
        return np.where(case.dtype.to_real(eighths) == 0, case.dtype.from_real(1 / 8), eighths)
    shifts = stream.integers(values.size, 1, width(case.dtype) - 3).reshape(values.shape)
    short = values >> shifts
    return np.where((short == 0) | (short == -1), -3, short).astype(values.dtype)


def multiples(case: Case, usual: Arrays, stream: Stream) -> Arrays:
    """The first is in turn a multiple of the second and next to one, with every pair of signs."""
    require_one_shape(case)
    dtype, spec = case.dtype, case.operands[0]
    reach = 2 ** ((dtype.fraction_bits if dtype.is_float else width(dtype) - 1) // 2)
    factors, seconds = (stream.integers(spec.size, -reach, reach) for _ in range(2))
    dividends = factors * seconds + np.resize([0, 1, 0, -1], spec.size)
    if dtype is I64:  # They are past what float64 holds.
        return [each.reshape(spec.shape) for each in (dividends, seconds)]
    if dtype is U8:
        dividends, seconds = np.abs(dividends), np.abs(seconds)
    return [dtype.from_real(each).reshape(spec.shape) for each in (dividends, seconds)]


def calls_with_multiples(usual: Mapping[str, Call]) -> list[Call]:
    call = usual["close"].variant("multiples", data="multiples", tags=("multiples",))
    return [] if call.dtype.is_quantized else [call]


def _has_quotient(case: Case, left: Array, right: Array) -> Array:
    if case.dtype.is_float:
        return np.asarray(True)
    overflows = (left == case.dtype.lowest) & (right == -1) & (not case.dtype.is_quantized)
    return np.asarray((right != 0) & ~overflows)


DIVISIBLE = Domain(
    defined=_has_quotient,
    rule=_RULE,
    confine=divisors,
    patterns={"multiples": multiples},
)


def checking_divisors(operator: Operator) -> Operator:
    """Runtimes look for a divisor of 0 even where an empty dividend pairs nothing with it."""

    def check_values(case: Case, operands: Arrays) -> None:
        operator.check_values(case, operands)
        has_zero = (operands[1] == case.operands[1].stored_zero).any()
        require(case.dtype.is_float or not has_zero, _RULE)

    return operator.extended(check_values=check_values)
