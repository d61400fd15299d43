"""mul and prelu."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.answer import Computation
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.graph import Value
from verif.core.operator import Defect, FormatAnswer
from verif.core.tensor import TensorSpec
from verif.ops.binary.faults import COMMUTES, MODULO_256, SWAPS, mistake
from verif.ops.binary.fused import (
    CLAMPS_INFINITY,
    activation_cases,
    fused_faults,
    in_range_before_activation,
    with_activation,
)
from verif.ops.binary.nodes import in_32_bits, ranked_product
from verif.ops.binary.row import Binary, in_range, of_values
from verif.ops.binary.scales import calibrated
from verif.ops.kit.arithmetic.activation import activated_steps, tflite_activation
from verif.ops.kit.arithmetic.bounds import ulps
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES, QUANTIZED_TYPES
from verif.ops.kit.arithmetic.fixed_point import (
    Rounding,
    factor_of,
    litert_answers,
    tosa_answer,
)
from verif.ops.kit.arithmetic.onnx_ties import has_power_of_two_scales
from verif.ops.kit.arithmetic.quantization import centred, saturated, scale_of
from verif.ops.kit.cases import variant
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.requantizing import quantized_onnx, quantized_tosa, rescale
from verif.ops.kit.nodes.tosa_arithmetic import tosa_by_sign, tosa_steps
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import broadcast
from verif.ops.kit.types import (
    BOOL,
    F16,
    F32,
    FLOATS,
    I16,
    I32,
    INTEGERS,
    QI8,
    QI16,
    QU8,
    SIGNED,
    width,
)

_MUL_VERSIONS = {F32: 1, F16: 8, I16: 7, I32: 1, QI8: 2, QU8: 1, QI16: 4}
_multiply = with_activation(np.multiply)


def _ratio(case: Case, count: int = 2, precision: type = np.float64) -> float:
    """The first operands' scales over the output's."""
    *scales, last = np.array(
        [scale_of(s) for s in (*case.operands[:count], *case.outputs)], precision
    )
    return float(np.prod(scales) / last)


def _answers(emulate: Callable[..., Array]) -> list[FormatAnswer]:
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
    return activated_steps(case, rounding(left * right, factor_of(_ratio(case, 2, precision))))


def _tosa_fixed_point_mul(write: Writer, output: TensorSpec, *operands: Value) -> Value:
    product = ranked_product(write, *(tosa_steps(write, value) for value in operands))
    return rescale(write.graph, product, factor_of(_ratio(write.case)), output)


def _mul_version(case: Case) -> int:
    return 3 if case.dtype in (QI8, QU8) and _ratio(case) >= 1 else _MUL_VERSIONS[case.dtype]


def _half_as_wide(spec: TensorSpec, position: int, values: Array, stream: Stream) -> Array:
    return values >> width(spec.dtype) // 2 if spec.dtype in INTEGERS else values


def _narrow_product(case: Case, left: Array, right: Array) -> Array:
    step = scale_of(case.operands[0]) * scale_of(case.operands[1])
    return np.asarray(np.rint(left * right / step).astype(np.int64).astype(np.int16) * step)


def _prelu(values: Array, slopes: Array) -> Array:
    return np.where(values >= 0, values, values * slopes)


def _prelu_error(case: Case, exact: Array, values: Array, slopes: Array) -> Array:
    return np.where(values >= 0, 0.0, ulps(0.5)(case, exact))


def _fixed_point_prelu(
    case: Case, operands: Arrays, rounding: Rounding, precision: type = np.float64
) -> Array:
    values = centred(case.operands[0], operands[0])
    kept = saturated(case.outputs[0], rounding(values, factor_of(_ratio(case, 1, precision))))
    return np.where(values >= 0, kept, _fixed_point_mul(case, operands, rounding, precision))


def _constant_slopes(usual: Mapping[str, Case]) -> Iterator[Case]:
    """So that a device that takes no slope at run time still meets the hard values."""
    for data, case in usual.items():
        if data in ("magnitudes", "extremes", "special"):
            values, slopes = case.operands
            operands = values, replace(slopes, constant=True)
            yield variant(case, "constant1", operands=operands, tags=(data, "constant"))


def _tf_prelu(write: Writer, values: Value, slopes: Value) -> Value:
    is_kept = write("GreaterEqual", values, write.number(0, values), result=BOOL)
    return write("SelectV2", is_kept, values, write("Mul", values, slopes), T=values.spec.dtype)


def _tosa_prelu(write: Writer, values: Value, slopes: Value) -> Value:
    return tosa_by_sign(write, values, ranked_product(write, values, slopes), values)


def _tosa_fixed_point_prelu(write: Writer, output: TensorSpec, *operands: Value) -> Value:
    values = tosa_steps(write, operands[0])
    product = ranked_product(write, values, tosa_steps(write, operands[1]))
    kept, scaled = (
        rescale(write.graph, each, factor_of(_ratio(write.case, count)), output)
        for each, count in ((values, 1), (product, 2))
    )
    return tosa_by_sign(write, values, scaled, kept)


_ZERO_POINT_ADDED_FIRST = Defect(
    "zero_point_added_before_rounding",
    "onnxruntime",
    "1.32",
    "the fused QLinearMul adds the zero point before it rounds, so an odd one sends ties to odd",
    lambda case: case.dtype in (QI8, QU8) and has_power_of_two_scales(*case.operands),
    "tolerated",
)
ROWS = (
    Binary(
        "mul",
        _multiply,
        (
            tf("Mul", (*FLOATS, *INTEGERS)),
            tflite(
                "MUL",
                _MUL_VERSIONS,
                version=_mul_version,
                options="MulOptions",
                fusedActivationFunction=tflite_activation,
            ),
            onnx("Mul", (*FLOATS, *INTEGERS), opset=14),
            quantized_onnx(onnx("Mul", ())),
            tosa(in_32_bits(ranked_product), (*FLOATS, *SIGNED)),
            quantized_tosa(_tosa_fixed_point_mul),
        ),
        ulps(0.5),
        computation=Computation.ROUNDED,
        classic=(F32, I32, QI8, QU8, QI16),
        scales=calibrated(np.multiply),
        variants=partial(activation_cases, _MUL_VERSIONS),
        defined=in_range_before_activation(np.multiply),
        confine=_half_as_wide,
        answers=_answers(_fixed_point_mul),
        defects=(CLAMPS_INFINITY, _ZERO_POINT_ADDED_FIRST),
        faults=(
            *fused_faults(_multiply),
            mistake(
                "product_of_16_bits",
                "the product of the centred operands wraps at 16 bits",
                _narrow_product,
                QUANTIZED_TYPES,
            ),
            mistake(
                "zero_always_wins",
                "a zero operand gives zero, even against an infinity or a NaN",
                lambda case, left, right: np.where((left == 0) | (right == 0), 0.0, left * right),
                FLOAT_TYPES,
            ),
        ),
        harmless=(COMMUTES, MODULO_256, Harmless(SWAPS, "both share one multiplier", (QI16,))),
    ),
    Binary(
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
        computation=Computation.ROUNDED,
        classic=(F32, QI8, QU8),
        scales=calibrated(_prelu, second_of_8_bits=True),
        arrange=lambda x, slopes: (x.reshaped(broadcast(x.shape, slopes.shape)), slopes),
        variants=_constant_slopes,
        has_weights=True,
        defined=lambda case, exact, values, slopes: in_range(case, exact) & np.isfinite(slopes),
        answers=_answers(_fixed_point_prelu),
        faults=(
            mistake(
                "larger_branch_taken",
                "the result is max(x, slope * x), which needs a slope of at most 1",
                lambda case, values, slopes: np.maximum(values, values * slopes),
            ),
            mistake(
                "slope_unsigned",
                "the slope's sign is lost",
                lambda case, values, slopes: _prelu(values, np.abs(slopes)),
            ),
            mistake(
                "slope_ignored",
                "negative values become zero",
                lambda case, values, slopes: np.maximum(values, 0),
            ),
            mistake(
                "positive_side_not_rescaled",
                "positive values keep the input's scale",
                lambda case, x, slopes: np.where(x >= 0, x / _ratio(case, 1), x * slopes),
                QUANTIZED_TYPES,
            ),
        ),
        harmless=(
            Harmless("both_sides_refused smaller_operand_put_second", "only the slope broadcasts"),
            Harmless("operands_swapped constant_put_second", "the slope has another type", (QI16,)),
        ),
    ),
)
