"""mul, and prelu, which multiplies only negative values, by a slope that broadcasts to them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.call import Call
from verif.core.case import RUNTIME_PARAMETERS, Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Exemption
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.binary.calls import Pairs
from verif.ops.binary.family import binary, in_32_bits, output_of, ranked_product
from verif.ops.binary.faults import COMMUTES, SWAPS, computing, formula_fault
from verif.ops.binary.fused import NUMBERS, fused, reads_empty_constant
from verif.ops.binary.scales import calibrated
from verif.ops.binary.values import Domain, of_values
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
from verif.ops.kit.arithmetic.quantization import centred, saturated, scale_of
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.requantizing import quantized_onnx, quantized_tosa, rescale
from verif.ops.kit.nodes.tosa_arithmetic import tosa_by_sign, tosa_steps
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.shapes import broadcast
from verif.ops.kit.types import BOOL, F16, F32, FLOATS, I16, I32, INTEGERS, QI8, QI16, QU8, SIGNED


def _scale_ratio(case: Call, count: int = 2, precision: type = np.float64) -> float:
    """The first operands' scales over the output's."""
    specs = (*case.operands[:count], *case.outputs)
    *scales, last = (precision(scale_of(spec)) for spec in specs)
    return float(np.prod(scales) / last)


def _require_product(call: Call, count: int = 2) -> None:
    """Of the first operands. TOSA's RESCALE needs one more bit of room than LiteRT does."""
    ratio = _scale_ratio(call, count)
    require_factors(ratio)
    ends = (centred(s, np.array([s.dtype.lowest, s.dtype.highest])) for s in call.operands[:count])
    largest = np.prod([np.abs(each).max() for each in ends])
    rule = "the output's scale must not be so fine that a scaled product overflows 32 bits"
    require(largest < 2 ** (int(factor_of(ratio).shift) - 1), rule)


def _product_answers(emulate: Callable[..., Array]) -> list[FormatAnswer]:
    """LiteRT's Python package divides the scales in float64, but its source says float32."""

    def in_float32(case: Case, operands: Arrays, rounding: Rounding) -> Array | None:
        stored = emulate(case, operands, rounding, np.float32)
        return None if np.array_equal(stored, emulate(case, operands, rounding)) else stored

    narrow = [
        replace(own, name=f"{own.name}_f32", source=f"{own.source} and a float32 ratio of scales")
        for own in litert_answers(in_float32)
    ]
    return [*litert_answers(emulate), *narrow, tosa_answer(emulate)]


def _fixed_point_mul(
    case: Case, operands: Arrays, rounding: Rounding, precision: type = np.float64
) -> Array:
    left, right = map(centred, case.operands, operands)
    return activated_steps(
        case, rounding(left * right, factor_of(_scale_ratio(case, 2, precision)))
    )


def _tosa_fixed_point_mul(write: Writer, output: TensorSpec, *operands: Value) -> Value:
    product = ranked_product(write, *(tosa_steps(write, value) for value in operands))
    return rescale(write.graph, product, factor_of(_scale_ratio(write.case)), output)


def _mul_version(case: Case) -> int:
    return 3 if case.dtype in (QI8, QU8) and _scale_ratio(case) >= 1 else _MUL_VERSIONS[case.dtype]


def _half_as_wide(case: Case, position: int, values: Array, stream: Stream) -> Array:
    return values >> case.dtype.bits // 2 if case.dtype in INTEGERS else values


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
_MUL_VERSIONS = {F32: 1, F16: 8, I16: 7, I32: 1, QI8: 2, QU8: 1, QI16: 4}
_MUL_FORMS = (
    tf("Mul", NUMBERS),
    tflite(
        "MUL",
        _MUL_VERSIONS,
        version=_mul_version,
        options="MulOptions",
        fusedActivationFunction=tflite_activation,
    ),
    tosa(in_32_bits(ranked_product), (*FLOATS, *SIGNED)).named("MUL"),
    quantized_tosa(_tosa_fixed_point_mul),
)
_MUL_SCALES = calibrated(np.multiply, require_limits, _require_product)
MUL = fused("mul", np.multiply, _MUL_FORMS, _MUL_SCALES, _half_as_wide).extended(
    format_answers=_product_answers(_fixed_point_mul),
    faults=(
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


def _infer_prelu(call: Call) -> list[TensorSpec]:
    output = output_of(call, call.dtype)
    require(output.shape == call.operands[0].shape, "the slope must broadcast to the input's shape")
    return [output]


def _prelu(values: Array, slopes: Array) -> Array:
    return np.where(values >= 0, values, values * slopes)


def _prelu_error(case: Case, exact: Array, values: Array, slopes: Array) -> Array:
    return np.where(values >= 0, 0.0, ulps(0.5)(case, exact))


def _fixed_point_prelu(
    case: Case, operands: Arrays, rounding: Rounding, precision: type = np.float64
) -> Array:
    values = centred(case.operands[0], operands[0])
    kept = saturated(case.outputs[0], rounding(values, factor_of(_scale_ratio(case, 1, precision))))
    return np.where(values >= 0, kept, _fixed_point_mul(case, operands, rounding, precision))


def _tf_prelu(write: Writer, values: Value, slopes: Value) -> Value:
    is_kept = write("GreaterEqual", values, write.number(0, values), result=BOOL)
    return write("SelectV2", is_kept, values, write("Mul", values, slopes), T=values.spec.dtype)


def _tosa_prelu(write: Writer, values: Value, slopes: Value) -> Value:
    return tosa_by_sign(write, values, ranked_product(write, values, slopes), values)


def _tosa_fixed_point_prelu(write: Writer, output: TensorSpec, *operands: Value) -> Value:
    values = tosa_steps(write, operands[0])
    product = ranked_product(write, values, tosa_steps(write, operands[1]))
    kept, scaled = (
        rescale(write.graph, each, factor_of(_scale_ratio(write.case, count)), output)
        for each, count in ((values, 1), (product, 2))
    )
    return tosa_by_sign(write, values, scaled, kept)


def _constant_slopes(usual: Mapping[str, Call]) -> Iterator[Call]:
    """So that a device that takes no slope at run time still meets the hard values."""
    for data, call in usual.items():
        if data in ("magnitudes", "extremes", "special"):
            yield call.with_operand(1, constant=True).variant("constant1", tags=(data, "constant"))


PRELU = binary(
    "prelu",
    of_values(_prelu),
    (
        tf(_tf_prelu, FLOATS),
        tflite("PRELU", {F32: 1, QI8: 1, QU8: 1, QI16: 1}),
        onnx("PRelu", FLOATS, opset=16),
        quantized_onnx(onnx("PRelu", (), opset=16)),
        tosa(_tosa_prelu, FLOATS),
        quantized_tosa(_tosa_fixed_point_prelu),
    ),
    _prelu_error,
    operands=[Operand("input"), Operand("slope", lambda dtype: [QI8 if dtype is QI16 else dtype])],
    infer=_infer_prelu,
    tags=lambda call: [] if call.operands[1].constant else [RUNTIME_PARAMETERS],
    scales=calibrated(_prelu, partial(_require_product, count=1), _require_product, has_slope=True),
    domain=Domain(
        defined=lambda case, x, slopes: np.isfinite(slopes), rule="a slope must be finite"
    ),
    pairs=Pairs(
        classic=(F32, QI8, QU8),
        arrange=lambda x, slopes: (x.reshaped(broadcast(x.shape, slopes.shape)), slopes),
        variants=_constant_slopes,
    ),
    format_answers=_product_answers(_fixed_point_prelu),
    faults=(
        computing(
            "larger_branch_taken",
            "the result is max(x, slope * x), which needs a slope of at most 1",
            lambda values, slopes: np.maximum(values, values * slopes),
        ),
        computing(
            "slope_unsigned",
            "the slope's sign is lost",
            lambda values, slopes: _prelu(values, np.abs(slopes)),
        ),
        computing(
            "slope_ignored",
            "negative values become zero",
            lambda values, slopes: np.maximum(values, 0),
        ),
        formula_fault(
            "positive_side_not_rescaled",
            "positive values keep the input's scale",
            lambda case, x, slopes: np.where(x >= 0, x / _scale_ratio(case, 1), x * slopes),
            QUANTIZED_TYPES,
        ),
    ),
    defects=[reads_empty_constant(F32)],
    exemptions=(
        Exemption("only the slope broadcasts").of("both_sides_refused smaller_operand_put_second"),
        Exemption("the slope has another type", [QI16]).of("operands_swapped constant_put_second"),
    ),
)
