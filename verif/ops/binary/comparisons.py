"""equal, greater, greater_equal, less and less_equal."""

from collections.abc import Mapping, Sequence

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Fault
from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.binary.aligning import Aligned
from verif.ops.binary.faults import COMMUTES, mistake
from verif.ops.binary.nodes import in_32_bits, ranked
from verif.ops.binary.ordering import ORDER_ONLY, ordering_faults
from verif.ops.binary.row import Binary, of_values
from verif.ops.binary.scales import compared
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.arithmetic.fixed_point import Rounding, factor_of, litert_answers
from verif.ops.kit.arithmetic.quantization import centred, scale_of
from verif.ops.kit.arithmetic.steps import store
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.requantizing import quantized_onnx, quantized_tosa
from verif.ops.kit.nodes.writer import Writer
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


def _often_equal(spec: TensorSpec, position: int, values: Array, stream: Stream) -> Array:
    """Three values in four come from a short list that every scale in `compared` holds."""
    if spec.dtype in INTEGERS:
        common = store(spec, np.array([-90, 5, 6]))
    else:
        common = store(spec, np.array([-1, 1, 2]) * 3 / 32)
    picks = stream.integers(spec.size, 0, 3).reshape(spec.shape)
    return np.where(picks < 3, common[picks % 3], values)


def _comparison(
    name: str,
    function: np.ufunc,
    onnx_op: str,
    versions: Mapping[DType, int],
    slip: Fault,
    harmless: Sequence[Harmless] = (),
) -> Binary:
    def tosa_node(write: Writer, *operands: Value) -> Value:
        """TOSA has no LESS: the operands change places."""
        pair = ranked(write, *operands)[:: -1 if "less" in name else 1]
        return write(name.replace("less", "greater").upper(), *pair, result=BOOL)

    def emulate(case: Case, operands: Arrays, rounding: Rounding) -> Array:
        left, right = (
            rounding(centred(spec, stored) << _LITERT_SPARE_BITS, factor_of(scale_of(spec)))
            for spec, stored in zip(case.operands, operands, strict=True)
        )
        return np.asarray(function(left, right))

    def with_nan(case: Case, left: Array, right: Array) -> Array:
        return np.asarray(function(left, right) | np.isnan(left) | np.isnan(right))

    def with_two_zeros(case: Case, left: Array, right: Array) -> Array:
        return np.asarray(
            function(*(np.where(x == 0, np.copysign(1e-300, x), x) for x in (left, right)))
        )

    types = (*FLOATS, *INTEGERS, *versions.keys() & {BOOL})
    return Binary(
        name,
        of_values(function),
        (
            tf(name.title().replace("_", ""), types),
            tflite(name.upper(), _VERSIONS | dict(versions)),
            onnx(onnx_op, types, opset=16),
            quantized_onnx(onnx(onnx_op, (), opset=16)),
            tosa(in_32_bits(tosa_node), (*FLOATS, *SIGNED)),
            quantized_tosa(Aligned(function, tosa_node).tosa),
        ),
        scales=lambda dtype: compared(dtype, int16_has_one_scale=name in ("greater_equal", "less")),
        confine=_often_equal,
        answers=litert_answers(emulate),
        faults=(
            slip,
            *ordering_faults(lambda a, b, left, right: function(a, b)),
            mistake("nan_compares_true", "a comparison with a NaN is true", with_nan, FLOAT_TYPES),
            mistake("zeros_differ", "-0 is less than +0", with_two_zeros, FLOAT_TYPES),
        ),
        harmless=harmless,
    )


def _run_as(other: np.ufunc) -> Fault:
    explanation = f"the comparison is run as {other.__name__}"
    return mistake("wrong_comparison", explanation, of_values(other))


ROWS = (
    _comparison(
        "equal",
        np.equal,
        "Equal",
        {I16: 5, QI16: 5, BOOL: 1},
        _run_as(np.greater_equal),
        (
            COMMUTES,
            Harmless(ORDER_ONLY, "equality needs no order"),
            Harmless("unsigned_read_as_signed", "equality needs no order", (U8,)),
        ),
    ),
    _comparison("greater", np.greater, "Greater", {}, _run_as(np.greater_equal)),
    _comparison("greater_equal", np.greater_equal, "GreaterOrEqual", {I16: 3}, _run_as(np.greater)),
    _comparison("less", np.less, "Less", {I16: 3}, _run_as(np.less_equal)),
    _comparison("less_equal", np.less_equal, "LessOrEqual", {}, _run_as(np.less)),
)
