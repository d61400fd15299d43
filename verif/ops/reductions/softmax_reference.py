"""The mathematics, its bounds from TOSA's rule for each step, and LiteRT's fixed point."""

import math
from dataclasses import replace
from functools import cache
from typing import Any, Literal

import numpy as np

from verif.core.answer import Expected
from verif.core.attributes import Float32, filled_in
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.tensor import TensorSpec
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.kit.arithmetic import gemmlowp
from verif.ops.kit.arithmetic.bounds import dot_product, precision
from verif.ops.kit.arithmetic.elementary import exp, expm1, log
from verif.ops.kit.arithmetic.fixed_point import (
    Factor,
    Rounding,
    factor_of,
    litert_answers,
    round_once,
    shift_rounding_away,
)
from verif.ops.kit.arithmetic.int16_table import look_up, table_of
from verif.ops.kit.arithmetic.quantization import quantized, saturated, scale_of
from verif.ops.kit.arithmetic.rounding import rounded_to
from verif.ops.kit.slabs import in_slabs
from verif.ops.kit.types import F32, QI16
from verif.ops.reductions.lines import AlongAxes, Axes, from_lines, real_lines, to_lines

_INPUT_BITS, _SUM_BITS = 5, 12
"""The bits before the point of an exponent, and of the sum of the exponentials."""
_LOG_STEP_BITS = 4
_TABLE_REACH = 10.0
"""The 16-bit table holds the exponential from minus this to 0."""


class Normalizing(AlongAxes):
    """All that log_softmax and hardmax have."""

    axis: int = filled_in(-1)
    """Negative counts from the end."""
    opset: Literal[11] | None = None
    """ONNX before opset 13, which normalizes over the axis and all later ones together."""
    omit_defaults: bool = False
    """Each model leaves out the attributes that equal its format's default."""

    def stated_axes(self, rank: int) -> Axes:
        later = range(rank)[self.axis :][1:] if self.opset else ()
        return (self.axis, *later)


class Softmax(Normalizing):
    beta: Float32 = 1.0
    """The input is multiplied by it."""
    output: Literal["f32", "f16", "qi8", "qu8", "qi16"] | None = None
    """The output's type: the input's, or qi16 from an 8-bit input."""

    def defaults(self, call: Call) -> dict[str, Any]:
        return super().defaults(call) | {"output": str(call.dtype)}


def beta_of(call: Call) -> float:
    return call.attributes.beta if isinstance(call.attributes, Softmax) else 1.0


def exponents(case: Case, lines: Array) -> Array:
    return np.asarray(beta_of(case) * (lines - lines.max(1, keepdims=True)))


def normalized(terms: Array) -> Array:
    return np.asarray(terms / terms.sum(1, keepdims=True))


def softmax(case: Case, lines: Array) -> Array:
    return normalized(in_slabs(exp, exponents(case, lines)))


def log_softmax(case: Case, lines: Array) -> Array:
    shifted = exponents(case, lines)
    return np.asarray(shifted - in_slabs(log, in_slabs(exp, shifted).sum(1, keepdims=True)))


def softmax_error(case: Case, lines: Array) -> Array:
    _, of_terms, of_sum = _step_errors(case, lines)
    relative = in_slabs(expm1, np.minimum(of_terms + of_sum + 3 * _rounding(case), 100))
    distance = softmax(case, lines) * relative + precision(case).smallest_normal
    return np.where(lines == -np.inf, 0.0, distance)


def log_softmax_error(case: Case, lines: Array) -> Array:
    of_exponents, _, of_sum = _step_errors(case, lines)
    exact, unit = log_softmax(case, lines), _rounding(case)
    of_log = 2 * unit * np.maximum(-5 * exact.max(1, keepdims=True), 0.5)
    return np.asarray(of_exponents + in_slabs(expm1, of_sum) + of_log + unit * _finite(exact))


def _step_errors(case: Case, lines: Array) -> tuple[Array, Array, Array]:
    """The absolute error of each exponent, and the relative ones of each term and each sum."""
    dtype, unit, beta = precision(case), _rounding(case), beta_of(case)
    size = _finite(exponents(case, lines))
    # Dequantizing, or multiplying by beta, may come before the maximum is subtracted.
    early = case.dtype.is_quantized + (math.frexp(beta)[0] != 0.5)
    operands = beta * (_finite(lines) + _finite(lines.max(1, keepdims=True)))
    of_exponents = unit * (size + early * operands)
    of_terms = of_exponents + 2 * unit * ((3 if dtype is F32 else 1) + 2 * size)
    inherited = (softmax(case, lines) * of_terms).sum(1, keepdims=True)
    terms = int((lines != -np.inf).sum(1).max(initial=0))
    flushed, added = terms * dtype.smallest_normal, dot_product(case, np.ones(()), terms, dtype)
    return of_exponents, of_terms, inherited + flushed + added


def _rounding(case: Case) -> float:
    return 2.0 ** (-1 - precision(case).fraction_bits)


def _finite(values: Array) -> Array:
    """Magnitudes. An infinity carries no error."""
    return np.where(np.isfinite(values), abs(values), 0.0)


def _after_underflow(case: Case, operands: Arrays) -> list[Expected] | None:
    """ONNX's text defines LogSoftmax as Log(Softmax), and its reference evaluator computes it so.

    That loses the results whose softmax is below the type's smallest normal number.
    """
    dtype = case.dtype
    if not dtype.is_float:
        return None

    def accept(shifted: Array, sums: Array) -> Expected:
        exact, two_ulps = shifted - log(sums), 2.0 ** (1 - dtype.fraction_bits)
        # An exponent's error grows with its size.
        terms = (rounded_to(dtype, exp(shifted * (1 + error))) for error in (two_ulps, -two_ulps))
        least, most = (rounded_to(dtype, each / sums) for each in terms)
        underflows = np.isfinite(exact) & (least < dtype.smallest_normal)
        lower = dtype.from_real(log(np.maximum(least, dtype.spacing(0.0))) * (1 + two_ulps))
        upper = dtype.from_real(log(most) * (1 - two_ulps))
        of_zero = dtype.from_real(np.full(exact.shape, -np.inf))
        subnormal = Expected(dtype.from_real(exact)).also(underflows & (most > 0), lower, upper)
        return subnormal.also(underflows, of_zero, of_zero)

    with np.errstate(all="ignore"):
        shifted = exponents(case, real_lines(case, operands[0]))
        sums = np.broadcast_to(in_slabs(exp, shifted).sum(1, keepdims=True), shifted.shape)
        expected = in_slabs(accept, from_lines(case, shifted), from_lines(case, sums))
    return [expected] if expected.intervals else None


LOG_OF_SOFTMAX = ToleratedAnswer(
    "log_of_softmax",
    ("onnx",),
    "the logarithm is taken of a softmax that underflows, as in ONNX's formula and its reference",
    _after_underflow,
)


def prescribed_output(is_log: bool, call: Call) -> TensorSpec:
    """The kernels assume this quantization."""
    dtype = call.outputs[0].dtype
    if is_log:
        return quantized(dtype, (), 2.0**-_LOG_STEP_BITS, int(dtype.highest))
    if call.dtype is QI16:
        return quantized(dtype, (), 2.0**-15)
    return quantized(dtype, (), 2.0**-dtype.bits, int(dtype.lowest))


def fixed_point_answers(is_log: bool) -> list[FormatAnswer]:
    """LiteRT's source multiplies qi16's scale and beta in float32; its Python package does not."""
    if is_log:
        return list(litert_answers(_fixed_point_log_softmax))

    def in_float32(case: Case, operands: Arrays, rounding: Rounding) -> Array | None:
        if case.dtype is not QI16:
            return None
        wide, narrow = (_by_tables(case, operands, rounding, t) for t in (np.float64, np.float32))
        return None if wide is None or narrow is None or (wide == narrow).all() else narrow

    twins = [
        replace(own, name=f"{own.name}_f32", source=f"{own.source} and scale times beta in float32")
        for own in litert_answers(in_float32)
    ]
    return [*litert_answers(_fixed_point_softmax), *twins]


def _fixed_point_softmax(case: Case, operands: Arrays, rounding: Rounding) -> Array | None:
    """None where the kernel has no result, because a line's sum is too large for it."""
    if case.dtype is QI16:
        return _by_tables(case, operands, rounding, np.float64)
    _, exps, sums = _exponentials(case, operands)
    zeros = gemmlowp.leading_zeros(sums)
    shift = _SUM_BITS - zeros + 31 - case.outputs[0].dtype.bits
    if (shift > 31).any() or (zeros < 1).any():
        return None
    reciprocal = gemmlowp.reciprocal_of_one_plus((sums << zeros) - 2**31)
    steps = shift_rounding_away(gemmlowp.times(reciprocal, exps), shift)
    return saturated(case.outputs[0], from_lines(case, steps))


def _fixed_point_log_softmax(case: Case, operands: Arrays, rounding: Rounding) -> Array | None:
    shifted, _, sums = _exponentials(case, operands)
    if (sums >= 2**31).any():
        return None
    logarithms = shifted - gemmlowp.log_of_at_least_one(sums, _SUM_BITS)
    steps = shift_rounding_away(logarithms, 31 - _INPUT_BITS - _LOG_STEP_BITS)
    return saturated(case.outputs[0], from_lines(case, steps))


def _below_maximum(case: Case, operands: Arrays) -> Array:
    lines = to_lines(case, operands[0].astype(np.int64))
    return np.asarray(lines - lines.max(1, keepdims=True))


def _exponentials(case: Case, operands: Arrays) -> tuple[Array, Array, Array]:
    """The exponents, their exponentials and the sums of those. Past a radius, they vanish."""
    gaps, point = _below_maximum(case, operands), 31 - _INPUT_BITS
    # Builds cap the factor here or at twice this. Either way, only the maxima then count.
    factor = factor_of(min(beta_of(case) * float(scale_of(case.operands[0])) * 2**point, 2**30 - 1))
    radius = (2**_INPUT_BITS - 1) << point >> (31 - int(factor.shift))
    possible = -np.arange(2**8)
    is_near = possible >= -radius
    shifted = np.where(is_near, round_once(possible, factor), -(2**31))
    exps = gemmlowp.exp_of_negative(shifted, _INPUT_BITS) * is_near
    sums = shift_rounding_away(exps, _SUM_BITS)[-gaps].sum(1, keepdims=True)
    return shifted[-gaps], exps[-gaps], sums


def _by_tables(case: Case, operands: Arrays, rounding: Rounding, real: type) -> Array | None:
    exp_table, reciprocal_table = _tables()
    step = float(real(scale_of(case.operands[0]) * beta_of(case)))
    factor = factor_of(step / (_TABLE_REACH / (2**16 - 1)))
    exps = look_up(exp_table, rounding(_below_maximum(case, operands), factor) + 32767)
    sums = exps.sum(1, keepdims=True)
    if (sums >= 2**31).any():
        return None
    zeros = gemmlowp.leading_zeros(sums)
    mantissas = shift_rounding_away(sums << (zeros - 1), 14)
    reciprocal = look_up(reciprocal_table, mantissas - 3 * 2**15)
    steps = round_once(exps, Factor(reciprocal, 31 - zeros))
    return saturated(case.outputs[0], from_lines(case, steps))


@cache
def _tables() -> tuple[Array, Array]:
    steps = 2**16 / 2
    return table_of(exp, -_TABLE_REACH, 0, steps), table_of(lambda x: 1 / (1 + x), 0, 1, steps)
