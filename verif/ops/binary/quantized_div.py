"""div of quantized operands: its scales, and LiteRT's kernel, which multiplies by a reciprocal."""

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.tensor import TensorSpec
from verif.ops.binary.products import product_answers
from verif.ops.binary.scales import calibrated
from verif.ops.kit.arithmetic.activation import activated_steps, require_limits
from verif.ops.kit.arithmetic.fixed_point import Factor, Rounding, factor_of, require_factors
from verif.ops.kit.arithmetic.gemmlowp import leading_zeros, reciprocal_of_one_plus, times
from verif.ops.kit.arithmetic.quantization import centred, quantized, scale_of
from verif.ops.kit.defects import in_both_literts


def without_zeros(spec: TensorSpec, stored: Array) -> Array:
    """A quantized divisor of 0 moves by a step."""
    if not spec.quantization:
        return stored
    zero = spec.stored_zero
    beside = zero + 1 if zero < spec.dtype.highest else zero - 1
    return np.where(stored == zero, spec.dtype.storage.type(beside), stored)


def with_coarse_output(call: Call) -> Call:
    """As calibration gives it where some divisors are small."""
    return call.variant("coarse_output", outputs=(_scaled(call.outputs[0], 8),), tags=("scales",))


def with_small_divisors(call: Call) -> Call:
    """So that quotients pass 6, with the same ratio of scales."""
    left, right = call.operands
    return call.but(operands=(left, _scaled(right, 1 / 4)), outputs=(_scaled(call.outputs[0], 4),))


def _scaled(spec: TensorSpec, factor: float) -> TensorSpec:
    return quantized(spec.dtype, spec.shape, factor * float(scale_of(spec)), spec.stored_zero)


def _by_half_the_range(dividends: Array, divisors: Array) -> Array:
    """Quotients have no largest, so the output spans those of the larger half of the divisors."""
    return np.asarray(dividends / np.copysign(np.abs(divisors).max() / 2, divisors))


def _scale_ratio(call: Call, precision: type = np.float64) -> float:
    left, right, output = (precision(scale_of(spec)) for spec in (*call.operands, *call.outputs))
    return float(left / (right * output))


def _sign_bits(values: Array) -> Array:
    """How far a 32-bit integer can be shifted left."""
    return leading_zeros(np.where(values < 0, ~values, values)) - 1


def _emulate(
    case: Case, operands: Arrays, rounding: Rounding, precision: type = np.float64
) -> Array:
    left, right = map(centred, case.operands, operands)
    dividend, divisor = left * np.sign(right), np.abs(right)
    spare, headroom = leading_zeros(divisor), _sign_bits(dividend)
    reciprocal = reciprocal_of_one_plus((divisor << spare) - 2**31)
    quotient = times(dividend << headroom, reciprocal)
    multiplier, shift = factor_of(_scale_ratio(case, precision))
    # Past 63 bits every result is 0.
    total = np.minimum(shift + (31 - spare) + headroom, 63)
    return activated_steps(case, rounding(quotient, Factor(multiplier, total)))


def _shift_leaves_range(case: Case) -> bool:
    """The kernel's last shift is defined from 0 to 31 bits to the right."""
    if not case.dtype.is_quantized:
        return False
    ends = np.array([case.dtype.lowest, case.dtype.highest])
    dividend, divisor = (np.abs(centred(spec, ends)).max() for spec in case.operands)
    exponent = 31 - factor_of(_scale_ratio(case)).shift
    return not 31 - leading_zeros(divisor) <= exponent <= _sign_bits(dividend)


SCALES = calibrated(
    _by_half_the_range,
    require_limits,
    lambda call: require_factors(_scale_ratio(call), below=2**30),
)
ANSWERS = [answer for answer in product_answers(_emulate) if answer.format == "tflite"]
DEFECTS = in_both_literts(
    "quotient_shift_out_of_range",
    "a quantized DIV shifts by over 31 bits for a small dividend on a coarse output scale, or by"
    " less than 0 for a large one on a fine scale",
    _shift_leaves_range,
)
