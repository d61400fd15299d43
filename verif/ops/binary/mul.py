"""mul, and the fixed-point product that prelu has too."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from verif.core.answer import Computation
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Exemption
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.binary import fused
from verif.ops.binary.calls import Pairs
from verif.ops.binary.family import binary
from verif.ops.binary.faults import COMMUTES, MODULO_256, SWAPS, formula_fault
from verif.ops.binary.nodes import in_32_bits, ranked_product
from verif.ops.binary.scales import calibrated
from verif.ops.binary.values import Domain
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.activation import activated_steps, require_limits, tflite_activation
from verif.ops.kit.arithmetic.bounds import ulps
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES, QUANTIZED_TYPES
from verif.ops.kit.arithmetic.fixed_point import (
    Rounding,
    factor_of,
    litert_answers,
    require_factors,
    tosa_answer,
)
from verif.ops.kit.arithmetic.onnx_ties import has_power_of_two_scales
from verif.ops.kit.arithmetic.quantization import centred, scale_of
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.requantizing import quantized_onnx, quantized_tosa, rescale
from verif.ops.kit.nodes.tosa_arithmetic import tosa_steps
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import F16, F32, FLOATS, I16, I32, INTEGERS, QI8, QI16, QU8, SIGNED, width

_VERSIONS = {F32: 1, F16: 8, I16: 7, I32: 1, QI8: 2, QU8: 1, QI16: 4}
_multiply = fused.with_activation(np.multiply)


def scale_ratio(case: Call, count: int = 2, precision: type = np.float64) -> float:
    """The first operands' scales over the output's."""
    *scales, last = np.array(
        [scale_of(s) for s in (*case.operands[:count], *case.outputs)], precision
    )
    return float(np.prod(scales) / last)


def require_product(call: Call, count: int = 2) -> None:
    """Of the first operands. TOSA's RESCALE needs one more bit of room than LiteRT does."""
    ratio = scale_ratio(call, count)
    require_factors(ratio)
    ends = (centred(s, np.array([s.dtype.lowest, s.dtype.highest])) for s in call.operands[:count])
    largest = np.prod([np.abs(each).max() for each in ends])
    rule = "the output's scale must not be so fine that a scaled product overflows 32 bits"
    require(largest < 2 ** (int(factor_of(ratio).shift) - 1), rule)


def _require_kernels(call: Call) -> None:
    require_limits(call)
    require_product(call)


def product_answers(emulate: Callable[..., Array]) -> list[FormatAnswer]:
    """LiteRT's Python package divides the scales in float64, but its source says float32."""

    def in_float32(case: Case, operands: Arrays, rounding: Rounding) -> Array | None:
        stored = emulate(case, operands, rounding, np.float32)
        return None if np.array_equal(stored, emulate(case, operands, rounding)) else stored

    narrow = [
        replace(own, name=f"{own.name}_f32", source=f"{own.source} and a float32 ratio of scales")
        for own in litert_answers(in_float32)
    ]
    return [*litert_answers(emulate), *narrow, tosa_answer(emulate)]


def fixed_point_mul(
    case: Case, operands: Arrays, rounding: Rounding, precision: type = np.float64
) -> Array:
    left, right = map(centred, case.operands, operands)
    return activated_steps(case, rounding(left * right, factor_of(scale_ratio(case, 2, precision))))


def _tosa_fixed_point_mul(write: Writer, output: TensorSpec, *operands: Value) -> Value:
    product = ranked_product(write, *(tosa_steps(write, value) for value in operands))
    return rescale(write.graph, product, factor_of(scale_ratio(write.case)), output)


def _tflite_version(case: Case) -> int:
    return 3 if case.dtype in (QI8, QU8) and scale_ratio(case) >= 1 else _VERSIONS[case.dtype]


def _half_as_wide(case: Case, position: int, values: Array, stream: Stream) -> Array:
    return values >> width(case.dtype) // 2 if case.dtype in INTEGERS else values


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
MUL = binary(
    "mul",
    _multiply,
    (
        tf("Mul", (*FLOATS, *INTEGERS)),
        tflite(
            "MUL",
            _VERSIONS,
            version=_tflite_version,
            options="MulOptions",
            fusedActivationFunction=tflite_activation,
        ),
        onnx("Mul", (*FLOATS, *INTEGERS), opset=14),
        quantized_onnx(onnx("Mul", ())),
        tosa(in_32_bits(ranked_product), (*FLOATS, *SIGNED)).named("MUL"),
        quantized_tosa(_tosa_fixed_point_mul),
    ),
    ulps(0.5),
    attributes=fused.Fused,
    meant_for=fused.meant_for,
    scales=calibrated(np.multiply, _require_kernels),
    domain=Domain(defined=fused.fits_before_activation(np.multiply), confine=_half_as_wide),
    pairs=Pairs(classic=(F32, I32, QI8, QU8, QI16), variants=fused.activation_calls),
    computation=Computation.ROUNDED,
    format_answers=product_answers(fixed_point_mul),
    faults=(
        *fused.fused_faults(_multiply),
        formula_fault(
            "product_of_16_bits",
            "the product of the centred operands wraps at 16 bits",
            _narrow_product,
            QUANTIZED_TYPES,
        ),
        formula_fault(
            "zero_always_wins",
            "a zero operand gives zero, even against an infinity or a NaN",
            lambda case, left, right: np.where((left == 0) | (right == 0), 0.0, left * right),
            FLOAT_TYPES,
        ),
    ),
    exemptions=(COMMUTES, MODULO_256, Exemption("both share one multiplier", [QI16]).of(SWAPS)),
    defects=(fused.CLAMPS_INFINITY, _ZERO_POINT_ADDED_FIRST),
)
