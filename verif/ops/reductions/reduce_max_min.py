"""reduce_max and reduce_min."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from verif.core.call import Call
from verif.core.defect import Defect
from verif.core.dtypes import DType
from verif.core.fault import Exemption
from verif.ops.kit.arithmetic.comparing import NanMode
from verif.ops.kit.arithmetic.quantization import quantized
from verif.ops.kit.arithmetic.response import RISING
from verif.ops.kit.nodes.requantizing import quantized_onnx, quantized_tosa
from verif.ops.kit.operands import shared_quantization
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32, I8, I32, I64, INTEGERS, QI8, QI16, QU8, SIGNED, U8
from verif.ops.reductions import faults, nodes
from verif.ops.reductions.calls import PRESCRIBED_SCALE, call_along
from verif.ops.reductions.family import ALL_FLOATS
from verif.ops.reductions.lines import Reduce, line_length
from verif.ops.reductions.nodes import tosa_obstacle
from verif.ops.reductions.ordering import DOWN, UP, best, picking, value_calls


class Extremum(Reduce):
    nan_mode: NanMode = "propagate"
    """Whether a NaN beats or loses to every number. Only formats with that rule get a model."""


def _calibrate(call: Call) -> Call:
    source, output = call.operands[0].quantization, call.outputs[0].quantization
    PRESCRIBED_SCALE.require(source == output or None in (source, output))
    return shared_quantization(call)


def _extremum_calls(operator: Operator, dtype: DType) -> Iterator[Call]:
    yield from value_calls(operator, dtype)
    yield call_along(operator, dtype, (3, 0), (1,), "empty")
    if dtype.is_quantized:
        legal = operator.completed(call_along(operator, dtype, (3, 4), (1,)))
        yield legal.breaking(PRESCRIBED_SCALE, outputs=(quantized(dtype, (3,), 0.5),))


_EXTREMUM_DEFECTS = (
    Defect(
        "extremum_starts_finite",
        "litert",
        "2.4.1",
        "a maximum starts from the lowest finite value, not from -inf, and a minimum likewise",
        lambda case: case.dtype.is_float and (case.data == "infinite" or not line_length(case)),
        kind="tolerated",
    ),
    Defect(
        "extremum_scale_unchecked",
        "litert-xnnpack",
        "2.4.1",
        "an 8-bit maximum or minimum runs with an output scale that LiteRT's own kernel rejects",
        lambda case: case.dtype in (QI8, QU8) and case.rule == PRESCRIBED_SCALE,
        kind="tolerated",
    ),
)


def _extremum(word: str, direction: int, combine: np.ufunc) -> Operator:
    upper, fold = f"REDUCE_{word.upper()}", partial(best, direction)
    in_onnx = nodes.onnx_reduce(f"Reduce{word}", (*ALL_FLOATS, I8, I32, I64, U8))
    stored_in_tosa = quantized_tosa(lambda write, _, data: nodes.tosa_reduced(write, upper, data))
    return picking(
        upper.lower(),
        fold,
        direction,
        propagating=("tf", "tosa"),
        forms=(
            nodes.tf_reduce(word, (*ALL_FLOATS, *INTEGERS)),
            nodes.tflite_reduce(upper, {F32: 1, I32: 1, I64: 1, QI8: 2, QU8: 1, QI16: 3}),
            in_onnx,
            quantized_onnx(in_onnx),
            nodes.tosa_reduce(upper, (*ALL_FLOATS, *SIGNED)),
            stored_in_tosa.named(upper).unless(tosa_obstacle),
        ),
        attributes=Extremum,
        calibrate=_calibrate,
        further_calls=_extremum_calls,
        classic_types=(F32, I32, QI8, QU8),
        response=RISING,
        rules=[PRESCRIBED_SCALE],
        defects=_EXTREMUM_DEFECTS,
    ).extended(faults=[faults.carried_over(fold, combine), faults.EMPTY_LINE_GIVES_ZERO])


REDUCE_MAX = _extremum("Max", UP, np.maximum).extended(
    exemptions=[
        Exemption("zero is the type's minimum", [U8]).of("starts_from_zero line_padded_with_zeros"),
        Exemption("zero bits are the type's minimum", [U8, QU8]).of("empty_line_gives_zero"),
    ]
)
REDUCE_MIN = _extremum("Min", DOWN, np.minimum)
