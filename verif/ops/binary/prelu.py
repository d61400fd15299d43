"""prelu: negative values are multiplied by a slope that broadcasts to them."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from verif.core.call import Call
from verif.core.case import RUNTIME_PARAMETERS, Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Exemption
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.binary.calls import Pairs
from verif.ops.binary.family import binary, output_of, ranked_product
from verif.ops.binary.faults import computing, formula_fault
from verif.ops.binary.fused import reads_empty_constant
from verif.ops.binary.products import fixed_point_mul, product_answers, require_product, scale_ratio
from verif.ops.binary.scales import calibrated
from verif.ops.binary.values import Domain, of_values
from verif.ops.kit.arithmetic.bounds import ulps
from verif.ops.kit.arithmetic.faults import QUANTIZED_TYPES
from verif.ops.kit.arithmetic.fixed_point import Rounding, factor_of
from verif.ops.kit.arithmetic.quantization import centred, saturated
from verif.ops.kit.arithmetic.response import elementwise
from verif.ops.kit.arithmetic.subnormal_sign import subnormal_kept
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.requantizing import quantized_onnx, quantized_tosa, rescale
from verif.ops.kit.nodes.tosa_arithmetic import tosa_by_sign, tosa_steps
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.shapes import broadcast
from verif.ops.kit.types import BF16, BOOL, F32, FLOATS, QI8, QI16, QU8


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
    kept = saturated(case.outputs[0], rounding(values, factor_of(scale_ratio(case, 1, precision))))
    return np.where(values >= 0, kept, fixed_point_mul(case, operands, rounding, precision))


def _tf_prelu(write: Writer, values: Value, slopes: Value) -> Value:
    is_kept = write("GreaterEqual", values, write.number(0, values), result=BOOL)
    return write("SelectV2", is_kept, values, write("Mul", values, slopes), T=values.spec.dtype)


def _tosa_prelu(write: Writer, values: Value, slopes: Value) -> Value:
    return tosa_by_sign(write, values, ranked_product(write, values, slopes), values)


def _tosa_fixed_point_prelu(write: Writer, output: TensorSpec, *operands: Value) -> Value:
    values = tosa_steps(write, operands[0])
    product = ranked_product(write, values, tosa_steps(write, operands[1]))
    kept, scaled = (
        rescale(write.graph, each, factor_of(scale_ratio(write.case, count)), output)
        for each, count in ((values, 1), (product, 2))
    )
    return tosa_by_sign(write, values, scaled, kept)


def _constant_slopes(usual: Mapping[str, Call]) -> Iterator[Call]:
    """So that a device that takes no slope at run time still meets the hard values."""
    for data, call in usual.items():
        if data in ("magnitudes", "extremes", "special"):
            yield call.with_operand(1, constant=True).variant("constant1", tags=(data, "constant"))


_PRELU = binary(
    "prelu",
    of_values(_prelu),
    (
        tf(_tf_prelu, (*FLOATS, BF16)),
        tflite("PRELU", {F32: 1, QI8: 1, QU8: 1, QI16: 1}),
        onnx("PRelu", (*FLOATS, BF16), opset=16),
        quantized_onnx(onnx("PRelu", (), opset=16)),
        tosa(_tosa_prelu, (*FLOATS, BF16)),
        quantized_tosa(_tosa_fixed_point_prelu),
    ),
    _prelu_error,
    operands=[Operand("input"), Operand("slope", lambda dtype: [QI8 if dtype is QI16 else dtype])],
    infer=_infer_prelu,
    tags=lambda call: [] if call.operands[1].constant else [RUNTIME_PARAMETERS],
    scales=calibrated(_prelu, partial(require_product, count=1), require_product, has_slope=True),
    domain=Domain(
        defined=lambda case, x, slopes: np.isfinite(slopes), rule="a slope must be finite"
    ),
    pairs=Pairs(
        classic=(F32, QI8, QU8),
        arrange=lambda x, slopes: (x.reshaped(broadcast(x.shape, slopes.shape)), slopes),
        variants=_constant_slopes,
    ),
    format_answers=product_answers(_fixed_point_prelu),
    response=elementwise(0),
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
            lambda case, x, slopes: np.where(x >= 0, x / scale_ratio(case, 1), x * slopes),
            QUANTIZED_TYPES,
        ),
    ),
    defects=[reads_empty_constant(F32)],
    exemptions=(
        Exemption("only the slope broadcasts").of("both_sides_refused smaller_operand_put_second"),
        Exemption("the slope has another type", [QI16]).of("operands_swapped constant_put_second"),
    ),
)
PRELU = _PRELU.extended(tolerated_answers=[subnormal_kept(_PRELU.reference)])
