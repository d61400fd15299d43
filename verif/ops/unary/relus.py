"""relu, relu6, relu1 and relu0To1, which clamp their input."""

import math
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from verif.core.attributes import NoAttributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.fault import Fault
from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.activation import Limits, clipped, limits_as_stored
from verif.ops.kit.arithmetic.fixed_point import factor_of
from verif.ops.kit.arithmetic.quantization import saturated, scale_of
from verif.ops.kit.arithmetic.response import RISING
from verif.ops.kit.nodes.clamping import clamp
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.plain_reader import plain_reader
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.requantizing import rescale
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BF16, F32, I8, I16, QI8, QI16, QU8, SIGNED
from verif.ops.unary.accuracy import ALL_FLOATS
from verif.ops.unary.clip_limits import clip_limits
from verif.ops.unary.family import unary
from verif.ops.unary.faults import EXACT_RESULT, LEVELS_OFF, NOT_NEGATIVE, computing
from verif.ops.unary.kernels import Times, ratio, sloped

_TF_NAMES = {"relu": ["Relu"], "relu6": ["Relu6"]}


def _relu(name: str, limits: Limits, in_tflite: str, versions: Mapping[DType, int]) -> Operator:
    recipe, top = partial(clamp, limits=limits), limits[1]
    is_bounded = top < math.inf

    def line(case: Case, steps: Array, times: Times) -> Array:
        (output,) = case.outputs
        unclamped = saturated(output, times(steps, 1))
        return np.asarray(np.clip(unclamped, *limits_as_stored(limits, output)))

    def in_tosa(write: Writer, output: TensorSpec, x: Value) -> Value:
        return clamp(write, rescale(write.graph, x, factor_of(ratio(write.case)), output), limits)

    def tflite_obstacle(case: Case) -> str | None:
        is_too_fine = is_bounded and top / scale_of(case.outputs[0]) >= 2**30
        return "a limit, in the output's steps, overflows TFLite's 32 bits" if is_too_fine else None

    def read_clip(node: Reading) -> Call:
        node.only_if(node.spec(0).dtype.is_quantized and clip_limits(node) == limits)
        return node.call(NoAttributes, 0)

    readers = [
        Reader("onnx", "Clip", read_clip),
        *[plain_reader("onnx", "Relu")] * (not is_bounded),
    ]
    types = ALL_FLOATS if is_bounded else (*ALL_FLOATS, *SIGNED)
    in_onnx = "Clip" if is_bounded else "Relu"
    return unary(
        name,
        partial(clipped, ends=limits),
        (
            tf(recipe, types).named(*_TF_NAMES.get(name, ())),
            tflite(in_tflite, versions).unless(tflite_obstacle),
            onnx(recipe, [each for each in types if each is not BF16], opset=14).named(in_onnx),
            # The Where in Clip's function body takes bf16 only from this operator set.
            onnx(recipe, [BF16], opset=16).named(in_onnx),
            tosa(recipe, ALL_FLOATS if is_bounded else (*ALL_FLOATS, I8, I16)).named("CLAMP"),
        ),
        span=(-1.5 * top, 1.5 * top) if is_bounded else (-8, 8),
        readers=readers,
        hard_points=(2, 6),
        kernels=sloped(line, in_tosa),
        response=RISING,
        faults=list(_faults(*limits)),
        exemptions=(EXACT_RESULT, NOT_NEGATIVE, *[LEVELS_OFF] * is_bounded),
    )


def _faults(low: float, high: float) -> Iterator[Fault]:
    wrong = {
        "no_lower_limit": (-math.inf, high),
        f"lower_limit_of_{'minus_1' if low == 0 else 0}": (-1 - low, high),
        **{f"upper_limit_of_{top:g}": (low, top) for top in (1, 6) if top != high},
    }
    if high < math.inf:
        wrong |= {"no_upper_limit": (low, math.inf), "no_limits": (-math.inf, math.inf)}
    for name, (floor, ceiling) in wrong.items():
        explanation = f"the limits are {floor:g} and {ceiling:g}"
        yield computing(name, explanation, partial(clipped, ends=(floor, ceiling)))
    if high < math.inf:
        just_short = partial(clipped, ends=(low, high * (1 - 2**-7)))
        yield computing("upper_limit_short", "the upper limit lacks one part in 128", just_short)
    explanation = "the input's sign is not read"
    yield computing("sign_dropped", explanation, lambda x: clipped(abs(x), (low, high)))


RELU = _relu("relu", (0, math.inf), "RELU", {F32: 1, QI8: 2, QU8: 2, QI16: 3})
RELU6 = _relu("relu6", (0, 6), "RELU6", {F32: 1, QI8: 2, QU8: 1, QI16: 3})
RELU1 = _relu("relu1", (-1, 1), "RELU_N1_TO_1", {F32: 1, QI8: 1, QU8: 1})
RELU_0_TO_1 = _relu("relu0To1", (0, 1), "RELU_0_TO_1", {F32: 1, QI8: 1, QU8: 1})
