"""equal, greater, greater_equal, less and less_equal."""

from collections.abc import Callable, Mapping

import numpy as np

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption
from verif.core.graph import Value
from verif.ops.binary.aligning import Aligned
from verif.ops.binary.family import binary, of_values
from verif.ops.binary.faults import COMMUTES, ORDER_ONLY, formula_fault, ordering_faults
from verif.ops.binary.nodes import in_32_bits, ranked
from verif.ops.binary.scales import compared
from verif.ops.binary.values import Domain
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.arithmetic.fixed_point import Rounding, factor_of, litert_answers, round_once
from verif.ops.kit.arithmetic.quantization import centred, scale_of
from verif.ops.kit.arithmetic.steps import load, store
from verif.ops.kit.defects import in_both_literts
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.requantizing import quantized_onnx, quantized_tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operator import Operator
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
    U8,
)

_LITERT_SPARE_BITS = 8
_VERSIONS = {F32: 1, F16: 1, I32: 1, QI8: 2, QU8: 1}
_SHIFTS_THE_WRONG_WAY = in_both_literts(
    "comparison_only_scales_down",
    "a scale of 1 aborts the process, and a larger one is shifted by a negative amount",
    lambda case: any(spec.quantization and scale_of(spec) >= 1 for spec in case.operands),
    "unsafe",
)


def _often_equal(case: Case, position: int, values: Array, stream: Stream) -> Array:
    """Three values in four come from a short list that every scale in `compared` holds."""
    spec = case.operands[position]
    if case.dtype in INTEGERS:
        common = store(spec, np.array([-90, 5, 6]))
    else:
        common = store(spec, np.array([-1, 1, 2]) * 3 / 32)
    picks = stream.integers(spec.size, 0, 3).reshape(spec.shape)
    return np.where(picks < 3, common[picks % 3], values)


def _comparison(
    function: np.ufunc, onnx_op: str, versions: Mapping[DType, int], mistaken_for: np.ufunc
) -> Operator:
    name, tosa_op = function.__name__, function.__name__.replace("less", "greater").upper()

    def tosa_comparison(write: Writer, *operands: Value) -> Value:
        """TOSA has no LESS: the operands change places."""
        pair = ranked(write, *operands)[:: -1 if "less" in name else 1]
        return write(tosa_op, *pair, result=BOOL)

    aligned = Aligned(function, tosa_comparison)

    def emulate(case: Case, operands: Arrays, rounding: Rounding) -> Array:
        left, right = (
            rounding(centred(spec, stored) << _LITERT_SPARE_BITS, factor_of(scale_of(spec)))
            for spec, stored in zip(case.operands, operands, strict=True)
        )
        return np.asarray(function(left, right))

    def unless_exact(
        compare: Callable[[Case, Arrays], Array],
    ) -> Callable[..., list[Expected] | None]:
        """Scales of the user's own can put two values closer than a format tells apart."""

        def compute(case: Case, operands: Arrays) -> list[Expected] | None:
            if not case.dtype.is_quantized:
                return None
            truth, exact = compare(case, operands), function(*map(load, case.operands, operands))
            return None if np.array_equal(truth, exact) else [Expected(np.asarray(truth))]

        return compute

    in_tosa = unless_exact(lambda case, stored: aligned.emulate(case, stored, round_once))
    in_float32 = unless_exact(
        lambda case, stored: function(*map(F32.from_real, map(load, case.operands, stored)))
    )

    def with_nan(case: Case, left: Array, right: Array) -> Array:
        return np.asarray(function(left, right) | np.isnan(left) | np.isnan(right))

    def with_two_zeros(case: Case, left: Array, right: Array) -> Array:
        return np.asarray(
            function(*(np.where(x == 0, np.copysign(1e-300, x), x) for x in (left, right)))
        )

    tosa_names = [] if "less" in name else [tosa_op]
    types = (*FLOATS, *INTEGERS, *versions.keys() & {BOOL})
    return binary(
        name,
        of_values(function),
        (
            tf(name.title().replace("_", ""), types),
            tflite(name.upper(), _VERSIONS | dict(versions)),
            onnx(onnx_op, types, opset=16),
            quantized_onnx(onnx(onnx_op, (), opset=16)),
            tosa(in_32_bits(tosa_comparison), (*FLOATS, *SIGNED)).named(*tosa_names),
            quantized_tosa(aligned.tosa),
        ),
        is_comparison=True,
        scales=compared(
            aligned.require_scales, int16_has_one_scale=name in ("greater_equal", "less")
        ),
        domain=Domain(confine=_often_equal),
        format_answers=(
            *litert_answers(emulate),
            FormatAnswer("onnx_f32", "onnx", "the operands are dequantized in float32", in_float32),
            FormatAnswer("tosa", "tosa", "TOSA 1.0's integer arithmetic", in_tosa, True),
        ),
        faults=(
            formula_fault(
                "wrong_comparison",
                f"the comparison is run as {mistaken_for.__name__}",
                of_values(mistaken_for),
            ),
            *ordering_faults(lambda a, b, left, right: function(a, b)),
            formula_fault(
                "nan_compares_true", "a comparison with a NaN is true", with_nan, FLOAT_TYPES
            ),
            formula_fault("zeros_differ", "-0 is less than +0", with_two_zeros, FLOAT_TYPES),
        ),
        defects=_SHIFTS_THE_WRONG_WAY,
    )


EQUAL = _comparison(np.equal, "Equal", {I16: 5, QI16: 5, BOOL: 1}, np.greater_equal).extended(
    exemptions=(
        COMMUTES,
        Exemption("equality needs no order").of(ORDER_ONLY),
        Exemption("equality needs no order", [U8]).of("unsigned_read_as_signed"),
    )
)
GREATER = _comparison(np.greater, "Greater", {}, np.greater_equal)
GREATER_EQUAL = _comparison(np.greater_equal, "GreaterOrEqual", {I16: 3}, np.greater)
LESS = _comparison(np.less, "Less", {I16: 3}, np.less_equal)
LESS_EQUAL = _comparison(np.less_equal, "LessOrEqual", {}, np.less)
