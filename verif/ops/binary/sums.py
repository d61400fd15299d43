"""add and sub."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Computation, Expected
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays, DType
from verif.core.graph import Value
from verif.core.operator import FormatAnswer
from verif.core.tensor import TensorSpec
from verif.ops.binary.aligning import POWERS_OF_TWO, Aligned
from verif.ops.binary.faults import COMMUTES, MODULO_256, mistake
from verif.ops.binary.fused import (
    CLAMPS_INFINITY,
    activation_cases,
    fused_faults,
    in_range_before_activation,
    with_activation,
)
from verif.ops.binary.nodes import (
    broadcasts_past_rank_4,
    in_32_bits,
    tosa_node,
)
from verif.ops.binary.row import Binary
from verif.ops.binary.scales import calibrated
from verif.ops.kit.arithmetic.activation import tflite_activation
from verif.ops.kit.arithmetic.bounds import ulps
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES, QUANTIZED_TYPES
from verif.ops.kit.arithmetic.fixed_point import litert_answers, tosa_answer
from verif.ops.kit.arithmetic.quantization import quantized, scale_of
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.cases import variant
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.requantizing import quantized_onnx, quantized_tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import F16, F32, FLOATS, I16, I32, INTEGERS, QI8, QI16, QU8, SIGNED, U8


def _sum(
    name: str, function: np.ufunc, tf_op: str, versions: Mapping[DType, int], *harmless: Harmless
) -> Binary:
    compute, aligned = with_activation(function), Aligned(function, tosa_node(name.upper()))

    def variants(usual: Mapping[str, Case]) -> Iterator[Case]:
        yield from activation_cases(versions, usual)
        if usual["distinct"].dtype is QI16:
            yield from _power_of_two_cases(usual["distinct"])

    def tflite_node(write: Writer, *operands: Value) -> Value:
        case = write.case
        is_shifted = case.attributes.get(POWERS_OF_TWO, False)
        version = 1 if is_shifted else versions[case.dtype]
        if name == "sub" and broadcasts_past_rank_4(case):
            version = max(version, 3)
        return write(
            name.upper(),
            *operands,
            version=version,
            options=f"{name.title()}Options",
            potScaleInt16=is_shifted,
            fusedActivationFunction=tflite_activation(case),
        )

    def on_output_scale(case: Case, *reals: Array) -> Array:
        step = scale_of(case.outputs[0])
        return np.asarray(function(*(np.rint(real / step) * step for real in reals)))

    return Binary(
        name,
        compute,
        (
            tf(tf_op, (*FLOATS, *INTEGERS)),
            tflite(tflite_node, versions),
            onnx(name.title(), (*FLOATS, *INTEGERS), opset=14),
            quantized_onnx(onnx(name.title(), ())),
            tosa(in_32_bits(aligned.recipe), (*FLOATS, *SIGNED)),
            quantized_tosa(aligned.tosa),
        ),
        ulps(0.5),
        computation=Computation.ROUNDED,
        classic=(F32, I32, QI8, QU8, QI16),
        scales=calibrated(function),
        variants=variants,
        defined=in_range_before_activation(function),
        confine=_halved if function is np.add else _ordered,
        answers=(
            *litert_answers(aligned.emulate),
            tosa_answer(aligned.emulate),
            _xnnpack_answer(Arithmetic(compute, _xnnpack_error)),
        ),
        defects=(CLAMPS_INFINITY,),
        faults=(
            *fused_faults(compute),
            mistake(
                "operands_rounded_first",
                "each operand is rounded to the output's scale before they are combined",
                on_output_scale,
                QUANTIZED_TYPES,
            ),
            mistake(
                "no_guard_bits",
                "the smaller operand loses the bits below the larger one's last",
                lambda case, *reals: function(*_without_guard_bits(case.dtype, *reals)),
                FLOAT_TYPES,
            ),
        ),
        harmless=(MODULO_256, *harmless),
    )


def _halved(spec: TensorSpec, position: int, values: Array, stream: Stream) -> Array:
    return values >> 1 if spec.dtype in INTEGERS else values


def _ordered(spec: TensorSpec, position: int, values: Array, stream: Stream) -> Array:
    """An unsigned difference must not be negative."""
    halved = _halved(spec, position, values, stream)
    return halved | np.uint8(128) if spec.dtype is U8 and position == 0 else halved


def _power_of_two_cases(case: Case) -> Iterator[Case]:
    """LiteRT shifts one operand down to the scale of the other, which the output has too."""
    for word, exponents in (("first", (-14, -11, -11)), ("second", (-11, -12, -11))):
        left, right, output = (quantized(QI16, case.outputs[0].shape, 2.0**e) for e in exponents)
        yield variant(
            case,
            f"pot_shift_{word}",
            operands=(left, right),
            outputs=(output,),
            attributes={POWERS_OF_TWO: True},
            tags=("scales",),
            meant_for=("tflite",),
        )


def _xnnpack_error(case: Case, exact: Array, *reals: Array) -> Array:
    """Each multiplier is a float32 ratio, rounded to 2^-20 of the larger one's binade."""
    scales = [scale_of(spec) for spec in case.operands]
    left, right = (
        np.abs(real) * (FLOAT32_ROUNDING + 2.0**-21 * max(scales) / scale)
        for real, scale in zip(reals, scales, strict=True)
    )
    return np.asarray(left + right)


def _xnnpack_answer(bounded: Arithmetic) -> FormatAnswer:
    def compute(case: Case, operands: Arrays) -> Sequence[Expected] | None:
        return bounded.reference(case, operands) if case.dtype in (QI8, QU8) else None

    return FormatAnswer("xnnpack", "tflite", "XNNPACK's multipliers of 21 bits", compute)


def _without_guard_bits(dtype: DType, left: Array, right: Array) -> list[Array]:
    step = dtype.spacing(np.fmax(np.abs(left), np.abs(right)))
    return [np.trunc(real / step) * step for real in (left, right)]


ROWS = (
    _sum(
        "add", np.add, "AddV2", {F32: 1, F16: 6, I16: 5, I32: 1, QI8: 2, QU8: 1, QI16: 3}, COMMUTES
    ),
    _sum("sub", np.subtract, "Sub", {F32: 1, I32: 1, QI8: 2, QU8: 1, QI16: 5}),
)
