"""add and sub."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Expected
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays, DType
from verif.core.graph import Value
from verif.core.rule import require
from verif.ops.binary.aligning import Aligned
from verif.ops.binary.family import broadcasts_past_rank_4, in_32_bits, tosa_node
from verif.ops.binary.faults import COMMUTES, formula_fault
from verif.ops.binary.fused import NUMBERS, Fused, fused, reads_empty_constant, with_activation
from verif.ops.binary.scales import calibrated
from verif.ops.binary.values import ALL_INTEGERS, of_values
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic import fixed_point
from verif.ops.kit.arithmetic.activation import activated_steps, require_limits, tflite_activation
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES, QUANTIZED_TYPES
from verif.ops.kit.arithmetic.onnx_ties import has_power_of_two_scales
from verif.ops.kit.arithmetic.quantization import centred, quantized, scale_of
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.defects import in_both_literts
from verif.ops.kit.nodes.forms import tf, tflite, tosa
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.requantizing import quantized_tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import or_else
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BF16, F16, F32, FLOATS, I16, I32, I64, QI8, QI16, QU8, SIGNED, U8


class Sum(Fused):
    pot_scale_int16: bool = False
    """TFLite's qi16 kernel that shifts one operand to the scale of the other and the output."""


def _sum(name: str, function: np.ufunc, tf_op: str, versions: Mapping[DType, int]) -> Operator:
    aligned = Aligned(function, tosa_node(name.upper()))

    def require_kernels(call: Call[Sum]) -> None:
        if call.attributes.pot_scale_int16:
            _require_shifts(call)
        else:
            aligned.require_scales(call)

    scales = calibrated(function, require_limits, require_kernels)

    def calibrate(call: Call[Sum]) -> Call[Sum]:
        is_shifted = call.attributes.pot_scale_int16
        return scales.calibrate(_with_powers_of_two(call) if is_shifted else call)

    def emulate(case: Case[Sum], operands: Arrays, rounding: fixed_point.Rounding) -> Array:
        if not case.attributes.pot_scale_int16:
            return aligned.emulate(case, operands, rounding)
        steps = map(centred, case.operands, operands)
        shifted = map(fixed_point.shift_rounding_away, steps, _shifts(case))
        return activated_steps(case, function(*shifted))

    def tflite_node(write: Writer[Sum], *operands: Value) -> Value:
        case = write.case
        version = 1 if case.attributes.pot_scale_int16 else versions[case.dtype]
        if name == "sub" and broadcasts_past_rank_4(case):
            version = max(version, 3)
        return write(
            name.upper(),
            *operands,
            version=version,
            options=f"{name.title()}Options",
            potScaleInt16=case.attributes.pot_scale_int16,
            fusedActivationFunction=tflite_activation(case),
        )

    def in_xnnpack(case: Case, operands: Arrays) -> Sequence[Expected] | None:
        bounded = Arithmetic(
            with_activation(of_values(function)), _xnnpack_error, is_elementwise=True
        )
        return bounded.reference(case, operands) if case.dtype in (QI8, QU8) else None

    def on_output_scale(case: Case, *reals: Array) -> Array:
        step = scale_of(case.outputs[0])
        return np.asarray(function(*(np.rint(real / step) * step for real in reals)))

    def without_guard_bits(case: Case, *reals: Array) -> Array:
        step = case.dtype.spacing(np.fmax(*map(np.abs, reals)))
        return np.asarray(function(*(np.trunc(real / step) * step for real in reals)))

    forms = (
        tf(tf_op, NUMBERS),
        tflite(tflite_node, versions).named(name.upper()),
        tosa(in_32_bits(aligned.recipe), (*FLOATS, BF16, *SIGNED)).named(name.upper()),
        quantized_tosa(aligned.tosa),
    )
    confine = _halved if name == "add" else _ordered
    return fused(name, of_values(function), forms, scales, confine, _shifted_calls).extended(
        attributes=Sum,
        readers=[Reader("tflite", name.upper(), _read_tflite)],
        calibrate=calibrate,
        format_answers=(
            *fixed_point.litert_answers(emulate),
            fixed_point.tosa_answer(emulate),
            FormatAnswer("xnnpack", "tflite", "XNNPACK's multipliers of 21 bits", in_xnnpack),
        ),
        faults=(
            formula_fault(
                "operands_rounded_first",
                "each operand is rounded to the output's scale before they are combined",
                on_output_scale,
                QUANTIZED_TYPES,
            ),
            formula_fault(
                "no_guard_bits",
                "the smaller operand loses the bits below the larger one's last",
                without_guard_bits,
                FLOAT_TYPES,
            ),
        ),
    )


def _read_tflite(node: Reading) -> Call:
    """The option is set in most models, but counts only if each scale is about a power of two."""
    call = node.call(Sum, 0, 1, activation=node.activation())
    if node.flag("potScaleInt16") and call.dtype is QI16:
        exponents = [math.log2(scale_of(spec)) for spec in (*call.operands, *call.outputs)]
        if all(abs(each - round(each)) < 1e-3 for each in exponents):
            return call.with_attributes(pot_scale_int16=True)
    return call


def _shifts(call: Call) -> list[int]:
    ratios = (int(scale_of(call.outputs[0]) / scale_of(spec)) for spec in call.operands)
    return [ratio.bit_length() - 1 for ratio in ratios]


def _with_powers_of_two(call: Call) -> Call:
    """An input whose scale is open has the output's, and the output that of the coarser input."""
    require(call.dtype is QI16, "pot_scale_int16 needs qi16")
    specs = (*call.operands, *call.outputs)
    stated = [float(scale_of(spec)) for spec in specs if spec.quantization]
    usual = quantized(QI16, (), max(stated, default=2.0**-11))
    left, right, output = (or_else(spec, usual) for spec in specs)
    return call.but(operands=(left, right), outputs=(output,))


def _require_shifts(call: Call) -> None:
    is_possible = has_power_of_two_scales(*call.operands, *call.outputs)
    require(is_possible, "pot_scale_int16 needs scales that are powers of two")
    least, most = sorted(_shifts(call))
    rule = "pot_scale_int16 needs one input on the output's scale, and the other up to 2^14 finer"
    require(least == 0 and most < 15, rule)


def _shifted_calls(usual: Mapping[str, Call]) -> Iterator[Call]:
    call = usual[USUAL_DATA]
    if call.dtype is not QI16:
        return
    for word, exponents in (("first", (-14, -11, -11)), ("second", (-11, -12, -11))):
        left, right, output = (quantized(QI16, call.operands[0].shape, 2.0**e) for e in exponents)
        yield call.with_attributes(pot_scale_int16=True).variant(
            f"pot_shift_{word}", operands=(left, right), outputs=(output,), tags=("scales",)
        )


def _halved(case: Case, position: int, values: Array, stream: Stream) -> Array:
    return values >> 1 if case.dtype in ALL_INTEGERS else values


def _ordered(case: Case, position: int, values: Array, stream: Stream) -> Array:
    """An unsigned difference must not be negative."""
    halved = _halved(case, position, values, stream)
    return halved | np.uint8(128) if case.dtype is U8 and position == 0 else halved


def _xnnpack_error(case: Case, exact: Array, *reals: Array) -> Array:
    """Each multiplier is a float32 ratio, rounded to 2^-20 of the larger one's binade."""
    scales = [scale_of(spec) for spec in case.operands]
    left, right = (
        np.abs(real) * (FLOAT32_ROUNDING + 2.0**-21 * max(scales) / scale)
        for real, scale in zip(reals, scales, strict=True)
    )
    return np.asarray(left + right)


def _is_far_finer(case: Case) -> bool:
    ratio = max(scale_of(spec) for spec in case.operands) / scale_of(case.outputs[0])
    return case.dtype in (QI8, QU8) and bool(np.float32(ratio) >= 256)


_ADD_DEFECTS = (
    *in_both_literts(
        "pot_scale_does_not_broadcast",
        "with pot_scale_int16, operands of different shapes abort the process",
        lambda case: case.attributes.pot_scale_int16 and len({s.shape for s in case.operands}) > 1,
        "unsafe",
        example='op = "add", dtype = "qi16", inputs = [{ shape = [2] }, { shape = [1] }], '
        "attributes = { pot_scale_int16 = true }",
    ),
    Defect(
        "fine_sum_overflows",
        "litert-xnnpack",
        "2.4.1",
        "if an input's scale is 256 times the output's or more, an 8-bit sum can overflow",
        _is_far_finer,
        depends_on_processor=True,
        example='op = "add", dtype = "qi8", outputs = [{ quantization = { scale = 0.001 } }], '
        "inputs = [{ shape = [32], quantization = { scale = 1.0 } }, { shape = [32] }]",
    ),
    reads_empty_constant(F32, QI8, QU8),
)
_ADD_VERSIONS = {F32: 1, F16: 6, I16: 5, I32: 1, I64: 4, QI8: 2, QU8: 1, QI16: 3}
ADD = _sum("add", np.add, "AddV2", _ADD_VERSIONS).extended(
    exemptions=[COMMUTES], defects=_ADD_DEFECTS
)
SUB = _sum("sub", np.subtract, "Sub", {F32: 1, I32: 1, I64: 4, QI8: 2, QU8: 1, QI16: 5})
