"""equal, not_equal, greater, greater_equal, less and less_equal."""

from collections.abc import Mapping
from functools import cache, partial

import numpy as np

from verif.core.answer import Expected
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption
from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.binary.aligning import Aligned
from verif.ops.binary.calls import Pairs
from verif.ops.binary.family import binary, in_32_bits, ranked
from verif.ops.binary.faults import COMMUTES, ORDER_ONLY, computing, ordering_faults
from verif.ops.binary.scales import Scales, Specs, input_specs
from verif.ops.binary.values import ALL_INTEGERS, Domain, of_values
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.arithmetic.fixed_point import Rounding, factor_of, litert_answers, round_once
from verif.ops.kit.arithmetic.quantization import centred, quantized, scale_of, spanning
from verif.ops.kit.arithmetic.response import ELEMENTWISE, meeting
from verif.ops.kit.arithmetic.steps import load, store
from verif.ops.kit.defects import in_both_literts
from verif.ops.kit.nodes.forms import Recipe, onnx, tf, tflite, tosa
from verif.ops.kit.nodes.requantizing import quantized_onnx, quantized_tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BF16, BOOL, F16, F32, FLOATS, I16, I32, I64, QI8, QI16, QU8, SIGNED

_LITERT_SPARE_BITS = 8
_VERSIONS = {F32: 1, F16: 1, I32: 1, I64: 1, QI8: 2, QU8: 1}
_SHIFTS_THE_WRONG_WAY = in_both_literts(
    "comparison_only_scales_down",
    "a scale of 1 aborts the process, and a larger one is shifted by a negative amount",
    lambda case: any(spec.quantization and scale_of(spec) >= 1 for spec in case.operands),
    "unsafe",
    example='op = "less", dtype = "qi8", '
    "inputs = [{ shape = [1], quantization = { scale = 1.0 } }, { shape = [1] }]",
)


@cache
def _scale_table(int16_has_one_scale: bool, dtype: DType) -> Mapping[str, Specs]:
    """Unequal scales are small multiples of 1/256, so that every way to compare them is exact."""
    truth = TensorSpec(BOOL, ())
    if not dtype.is_quantized:
        return {"": Specs(TensorSpec(dtype, ()), TensorSpec(dtype, ()), truth)}

    def pair(first_zero: int, second_zero: int) -> Specs:
        first = quantized(dtype, (), 3 / 64, first_zero)
        return Specs(first, quantized(dtype, (), 1 / 32, second_zero), truth)

    low, high = int(dtype.lowest), int(dtype.highest)
    two = pair(0, 0) if dtype is QI16 else pair(low + 121, low + 140)
    one, fine = Specs(two.left, two.left, truth), spanning(dtype, (), -0.1, 0.2)
    found = {"fine_scale": Specs(fine, fine, truth)}
    if dtype is QI16 and int16_has_one_scale:
        return found | {"": one, "two_scales": two}
    if dtype is not QI16:
        found |= {"zeropoints_lowest": pair(low, low), "zeropoints_highest": pair(high, high)}
    return found | {"": two, "one_scale": one}


def _often_equal(case: Case, position: int, values: Array, stream: Stream) -> Array:
    """Three values in four come from a short list that every scale in the table holds."""
    spec = case.operands[position]
    if case.dtype in ALL_INTEGERS:
        common = store(spec, np.array([-90, 5, 6]))
    else:
        common = store(spec, np.array([-1, 1, 2]) * 3 / 32)
    picks = stream.integers(spec.size, 0, 3).reshape(spec.shape)
    return np.where(picks < 3, common[picks % 3], values)


def _every_quantized_pair(usual: Mapping[str, Call]) -> list[Call]:
    """Even a lean table needs them: on two scales, few random pairs are equal."""
    return [
        call for call in usual.values() if call.data == "exhaustive" and call.dtype.is_quantized
    ]


def _comparison(
    function: np.ufunc,
    onnx_op: str | Recipe,
    versions: Mapping[DType, int],
    mistaken_for: np.ufunc,
    is_lean: bool = False,
) -> Operator:
    name, is_negated = function.__name__, function is np.not_equal
    tosa_op = name.replace("less", "greater").removeprefix("not_").upper()

    def tosa_comparison(write: Writer, *operands: Value) -> Value:
        """TOSA has no LESS: the operands change places. Nor has it a NOT_EQUAL."""
        pair = ranked(write, *operands)[:: -1 if "less" in name else 1]
        truth = write(tosa_op, *pair, result=BOOL)
        return write("LOGICAL_NOT", truth) if is_negated else truth

    aligned = Aligned(function, tosa_comparison)
    table = partial(_scale_table, name in ("greater_equal", "less"))

    def calibrate(call: Call) -> Call:
        if call.dtype.is_quantized:
            call = call.but(operands=input_specs(call, table(call.dtype)[""]))
            aligned.require_scales(call)
        return call

    def emulate(case: Case, operands: Arrays, rounding: Rounding) -> Array:
        left, right = (
            rounding(centred(spec, stored) << _LITERT_SPARE_BITS, factor_of(scale_of(spec)))
            for spec, stored in zip(case.operands, operands, strict=True)
        )
        return np.asarray(function(left, right))

    def unless_exact(case: Case, operands: Arrays, truth: Array) -> list[Expected] | None:
        """Scales of the user's own can put two values closer than a format tells apart."""
        exact = function(*map(load, case.operands, operands))
        return None if np.array_equal(truth, exact) else [Expected(np.asarray(truth))]

    def in_tosa(case: Case, operands: Arrays) -> list[Expected] | None:
        if not case.dtype.is_quantized:
            return None
        return unless_exact(case, operands, aligned.emulate(case, operands, round_once))

    def in_float32(case: Case, operands: Arrays) -> list[Expected] | None:
        reals = map(F32.from_real, map(load, case.operands, operands))
        return unless_exact(case, operands, function(*reals)) if case.dtype.is_quantized else None

    def with_nan(left: Array, right: Array) -> Array:
        return np.where(np.isnan(left) | np.isnan(right), not is_negated, function(left, right))

    def with_two_zeros(*reals: Array) -> Array:
        return np.asarray(function(*(np.where(x == 0, np.copysign(1e-300, x), x) for x in reals)))

    on_nan = "false" if is_negated else "true"
    tosa_names = [tosa_op] if tosa_op == name.upper() else []
    types = (*FLOATS, BF16, *ALL_INTEGERS, *versions.keys() & {BOOL})
    return binary(
        name,
        of_values(function),
        (
            tf(name.title().replace("_", ""), types),
            tflite(name.upper(), _VERSIONS | dict(versions)),
            onnx(onnx_op, types, opset=16),
            quantized_onnx(onnx(onnx_op, (), opset=16)),
            tosa(in_32_bits(tosa_comparison), (*FLOATS, BF16, *SIGNED)).named(*tosa_names),
            quantized_tosa(aligned.tosa),
        ),
        is_comparison=True,
        scales=Scales(table, calibrate),
        domain=Domain(confine=_often_equal),
        pairs=Pairs(is_lean=is_lean, variants=_every_quantized_pair),
        format_answers=(
            *litert_answers(emulate),
            FormatAnswer("onnx_f32", "onnx", "the operands are dequantized in float32", in_float32),
            FormatAnswer("tosa", "tosa", "TOSA 1.0's integer arithmetic", in_tosa, True),
        ),
        response=ELEMENTWISE,
        faults=(
            computing(
                "wrong_comparison",
                f"the comparison is run as {mistaken_for.__name__}",
                mistaken_for,
            ),
            *ordering_faults(lambda a, b, left, right: function(a, b)),
            computing(
                f"nan_compares_{on_nan}",
                f"a comparison with a NaN is {on_nan}",
                with_nan,
                FLOAT_TYPES,
            ),
            computing("zeros_differ", "-0 is less than +0", with_two_zeros, FLOAT_TYPES),
        ),
        defects=_SHIFTS_THE_WRONG_WAY,
    )


def _onnx_not_equal(write: Writer, *operands: Value) -> Value:
    return write("Not", write("Equal", *operands, result=BOOL))


_UNORDERED = (
    COMMUTES,
    Exemption("equality needs no order").of(ORDER_ONLY),
    Exemption("equality needs no order", [DType.U8]).of("unsigned_read_as_signed"),
)
EQUAL = _comparison(np.equal, "Equal", {I16: 5, QI16: 5, BOOL: 1}, np.greater_equal).extended(
    response=meeting(True), exemptions=_UNORDERED
)
NOT_EQUAL = _comparison(
    np.not_equal, _onnx_not_equal, {QI16: 4, BOOL: 1}, np.less, is_lean=True
).extended(response=meeting(False), exemptions=_UNORDERED)
GREATER = _comparison(np.greater, "Greater", {}, np.greater_equal)
GREATER_EQUAL = _comparison(np.greater_equal, "GreaterOrEqual", {I16: 3}, np.greater)
LESS = _comparison(np.less, "Less", {I16: 3}, np.less_equal)
LESS_EQUAL = _comparison(np.less_equal, "LessOrEqual", {}, np.less)
