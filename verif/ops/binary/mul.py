"""mul: the product of two tensors that broadcast."""

from collections.abc import Collection, Sequence

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import Array
from verif.core.fault import Exemption
from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.binary import tosa_mul
from verif.ops.binary.family import in_32_bits, ranked_product
from verif.ops.binary.faults import COMMUTES, SWAPS, computing, formula_fault
from verif.ops.binary.fused import NUMBERS, fused, fusing_formats, reads_empty_constant
from verif.ops.binary.products import fixed_point_mul, product_answers, require_product, scale_ratio
from verif.ops.binary.scales import calibrated
from verif.ops.binary.values import ALL_INTEGERS
from verif.ops.kit.arithmetic.activation import require_limits, tflite_activation
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES, QUANTIZED_TYPES
from verif.ops.kit.arithmetic.fixed_point import factor_of
from verif.ops.kit.arithmetic.onnx_ties import has_power_of_two_scales
from verif.ops.kit.arithmetic.quantization import scale_of
from verif.ops.kit.dynamic_operands import with_dynamic_operands
from verif.ops.kit.nodes.forms import tf, tflite, tosa
from verif.ops.kit.nodes.requantizing import quantized_tosa, rescale
from verif.ops.kit.nodes.tosa_arithmetic import tosa_steps
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import BF16, F16, F32, FLOATS, I16, I32, I64, QI8, QI16, QU8, SIGNED


def _tosa_fixed_point_mul(write: Writer, output: TensorSpec, *operands: Value) -> Value:
    product = ranked_product(write, *(tosa_steps(write, value) for value in operands))
    return rescale(write.graph, product, factor_of(scale_ratio(write.case)), output)


def _tosa_product(write: Writer, *operands: Value) -> Value | Sequence[Value]:
    recipe = tosa_mul.node if tosa_mul.has_shift(write.case) else in_32_bits(ranked_product)
    return recipe(write, *operands)


def _mul_version(case: Case) -> int:
    return 3 if case.dtype in (QI8, QU8) and scale_ratio(case) >= 1 else _MUL_VERSIONS[case.dtype]


def _half_as_wide(case: Case, position: int, values: Array, stream: Stream) -> Array:
    if tosa_mul.has_shift(case):
        return values >> tosa_mul.excess_bits(case)
    return values >> case.dtype.bits // 2 if case.dtype in ALL_INTEGERS else values


def _meant_for(call: Call) -> Collection[str]:
    if tosa_mul.has_shift(call):
        return ["tosa"]
    return fusing_formats(call)


def _narrow_product(case: Case, left: Array, right: Array) -> Array:
    step = scale_of(case.operands[0]) * scale_of(case.operands[1])
    return np.asarray(np.rint(left * right / step).astype(np.int64).astype(np.int16) * step)


_ZERO_POINT_ADDED_FIRST = Defect(
    "zero_point_added_before_rounding",
    "onnxruntime",
    "1.32",
    "the fused QLinearMul adds the zero point before it rounds, so an odd one sends ties to odd",
    lambda case: case.dtype in (QI8, QU8) and has_power_of_two_scales(*case.operands),
    "tolerated",
)
_MUL_VERSIONS = {F32: 1, F16: 8, I16: 7, I32: 1, I64: 5, QI8: 2, QU8: 1, QI16: 4}
_IN_TOSA = (*FLOATS, BF16, *SIGNED)
_MUL_FORMS = (
    tf("Mul", NUMBERS),
    tflite(
        "MUL",
        _MUL_VERSIONS,
        version=_mul_version,
        options="MulOptions",
        fusedActivationFunction=tflite_activation,
    ),
    tosa(_tosa_product, _IN_TOSA).named("MUL"),
    quantized_tosa(_tosa_fixed_point_mul),
)
_MUL_SCALES = calibrated(np.multiply, require_limits, require_product)
_MUL = fused(
    "mul",
    tosa_mul.product,
    _MUL_FORMS,
    _MUL_SCALES,
    _half_as_wide,
    tosa_mul.calls,
    tosa_mul.product_fits,
).extended(
    attributes=tosa_mul.Product,
    infer=tosa_mul.infer,
    meant_for=_meant_for,
    format_answers=product_answers(fixed_point_mul),
    faults=(
        *tosa_mul.FAULTS,
        formula_fault(
            "product_of_16_bits",
            "the product of the centred operands wraps at 16 bits",
            _narrow_product,
            QUANTIZED_TYPES,
        ),
        computing(
            "zero_always_wins",
            "a zero operand gives zero, even against an infinity or a NaN",
            lambda x, y: np.where((x == 0) | (y == 0), 0.0, x * y),
            FLOAT_TYPES,
        ),
    ),
    exemptions=(COMMUTES, Exemption("both share one multiplier", [QI16]).of(SWAPS)),
    defects=(_ZERO_POINT_ADDED_FIRST, reads_empty_constant(F32, QI8, QU8)),
)
MUL = with_dynamic_operands(_MUL, "MUL", [tosa_mul.SHIFT], _IN_TOSA, tosa_mul.with_fed_shift)
