"""LiteRT's quantized softmax and log_softmax, bit for bit."""

from functools import cache

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic import gemmlowp
from verif.ops.kit.arithmetic.elementary import exp
from verif.ops.kit.arithmetic.fixed_point import (
    Factor,
    Rounding,
    factor_of,
    round_once,
    shift_rounding_away,
)
from verif.ops.kit.arithmetic.int16_table import look_up, table_of
from verif.ops.kit.arithmetic.quantization import quantized, saturated, scale_of
from verif.ops.kit.types import QI16
from verif.ops.reductions.lines import from_lines, to_lines
from verif.ops.reductions.softmax.reference import beta_of

_INPUT_BITS, _SUM_BITS = 5, 12
"""The bits before the point of an exponent, and of the sum of the exponentials."""
_LOG_STEP_BITS = 4
_TABLE_REACH = 10.0
"""The 16-bit table holds the exponential from minus this to 0."""
_TOP = 2**16 - 1


def prescribed_output(is_log: bool, call: Call) -> TensorSpec:
    """The kernels assume this quantization."""
    dtype = call.outputs[0].dtype
    if is_log:
        return quantized(dtype, (), 2.0**-_LOG_STEP_BITS, int(dtype.highest))
    if call.dtype is QI16:
        return quantized(dtype, (), 2.0**-15)
    return quantized(dtype, (), 2.0**-dtype.bits, int(dtype.lowest))


def obstacle(is_log: bool, case: Case) -> str | None:
    if case.expects_refusal or not case.dtype.is_quantized:
        return None
    if case.outputs[0].quantization != prescribed_output(is_log, case).quantization:
        return "TFLite prescribes another scale or zero point for the output"
    if not 2.0**-26 < beta_of(case) * scale_of(case.operands[0]) < 4:
        return "LiteRT's fixed point needs the input's scale times beta between 2^-26 and 4"
    return None


def softmax(case: Case, operands: Arrays, rounding: Rounding) -> Array | None:
    """None where the kernel has no result, because a line's sum is too large for it."""
    gaps, output = _below_maximum(case, operands), case.outputs[0]
    if case.dtype is QI16:
        return _by_tables(case, gaps, rounding)
    _, exps, sums = _exponentials(case, gaps)
    zeros = gemmlowp.leading_zeros(sums)
    shift = _SUM_BITS - zeros + 31 - 8 * output.dtype.storage.itemsize
    if (shift > 31).any() or (zeros < 1).any():
        return None
    reciprocal = gemmlowp.reciprocal_of_one_plus((sums << zeros) - 2**31)
    steps = shift_rounding_away(gemmlowp.times(reciprocal, exps), shift)
    return saturated(output, from_lines(case, steps))


def log_softmax(case: Case, operands: Arrays, rounding: Rounding) -> Array | None:
    exponents, _, sums = _exponentials(case, _below_maximum(case, operands))
    if (sums >= 2**31).any():
        return None
    logarithms = exponents - gemmlowp.log_of_at_least_one(sums, _SUM_BITS)
    steps = shift_rounding_away(logarithms, 31 - _INPUT_BITS - _LOG_STEP_BITS)
    return saturated(case.outputs[0], from_lines(case, steps))


def _below_maximum(case: Case, operands: Arrays) -> Array:
    lines = to_lines(case, operands[0].astype(np.int64))
    return np.asarray(lines - lines.max(1, keepdims=True))


def _exponentials(case: Case, gaps: Array) -> tuple[Array, Array, Array]:
    """The exponents, their exponentials and the sums of those. Past a radius, they vanish."""
    point = 31 - _INPUT_BITS
    factor = factor_of(beta_of(case) * scale_of(case.operands[0]) * 2**point)
    radius = (2**_INPUT_BITS - 1) << point >> (31 - int(factor.shift))
    possible = -np.arange(2**8)
    is_near = possible >= -radius
    exponents = np.where(is_near, round_once(possible, factor), -(2**31))
    exps = gemmlowp.exp_of_negative(exponents, _INPUT_BITS) * is_near
    sums = shift_rounding_away(exps, _SUM_BITS)[-gaps].sum(1, keepdims=True)
    return exponents[-gaps], exps[-gaps], sums


def _by_tables(case: Case, gaps: Array, rounding: Rounding) -> Array | None:
    exp_table, reciprocal_table = _tables()
    step = scale_of(case.operands[0]) * beta_of(case)
    exps = look_up(
        exp_table, rounding(gaps, factor_of(float(step) / (_TABLE_REACH / _TOP))) + 32767
    )
    sums = exps.sum(1, keepdims=True)
    if (sums >= 2**31).any():
        return None
    zeros = gemmlowp.leading_zeros(sums)
    normalized = shift_rounding_away(sums << (zeros - 1), 14)
    reciprocal = look_up(reciprocal_table, normalized - 3 * 2**15)
    steps = round_once(exps, Factor(reciprocal, 31 - zeros))
    return saturated(case.outputs[0], from_lines(case, steps))


@cache
def _tables() -> tuple[Array, Array]:
    steps = 2**16 / 2
    return table_of(exp, -_TABLE_REACH, 0, steps), table_of(lambda x: 1 / (1 + x), 0, 1, steps)
