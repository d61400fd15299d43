"""local_response_norm: divides each element by a power of the squares in nearby channels."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from verif.core.answer import Computation
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Condition, Fault, only_formats
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.half_precision import f16_arithmetic
from verif.ops.kit.arithmetic.response import error_at_largest, reaching
from verif.ops.kit.arithmetic.steps import Arithmetic, load
from verif.ops.kit.calls import call_of, rank_of
from verif.ops.kit.nodes.forms import onnx, tf, tflite
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import BF16, F16, F32
from verif.ops.normalization import family, faults, patterns
from verif.ops.normalization.calls import float32s, words
from verif.ops.normalization.local_response import (
    RIGHT,
    ByRadius,
    BySize,
    Response,
    bases_of,
    channel_lines,
    in_f16,
    is_by_size,
    normalized,
    reach,
    response_of,
)

_FOUR_AXES = Rule(
    "with radius, the input must have four axes", ("tf", "tflite"), fault="rank_unchecked"
)
_HAS_WINDOW = Rule("size must be positive", ("onnx",), fault="size_unchecked")
_WIDEST = 2**16


def _infer(call: Call[BySize | ByRadius]) -> list[TensorSpec]:
    own = call.attributes
    if isinstance(own, BySize):
        _HAS_WINDOW.require(own.size > 0)
        require(rank_of(call) >= 2, "the input must have at least two axes")
    else:
        require(own.radius >= 0, "radius must not be negative")
        _FOUR_AXES.require(rank_of(call) == 4)
    require(
        response_of(call).above <= _WIDEST, "a window may reach at most 65,536 channels each way"
    )
    require(abs(own.beta) <= 8, "beta must lie from -8 to 8")
    family.require_elements(channel_lines(call))
    return [family.like_input(call)]


def _check_values(case: Case, operands: Arrays) -> None:
    matrix = channel_lines(case).of(load(case.operands[0], operands[0]))
    family.require_squares_fit(matrix)


def _by_size(shape: Shape, size: int, **attributes: Any) -> Call:
    return call_of(BySize, shape, size=size, **float32s(attributes))


def _by_radius(shape: Shape, size: int, **attributes: Any) -> Call:
    """With the channels moved last, and the odd window that is no shorter."""
    batch, channels, *space = shape
    return call_of(ByRadius, (batch, *space, channels), radius=size // 2, **float32s(attributes))


def _either_way(call: Callable[..., Call], dtype: DType) -> Iterator[Call]:
    shape = (2, 11, 2, 3)
    yield call((2, 19, 8, 17), 5, alpha=0.3, beta=0.625, bias=2.0).tagged("long")
    yield call(shape, 3, alpha=0.5).but(data="special").tagged("special")
    if dtype is BF16:
        return
    yield from (call(shape, size, alpha=0.7).tagged("window") for size in (1, 3, 7, 11, 21, 41))
    yield from (call((1, n, 2, 2), 5, alpha=0.7).tagged("lengths") for n in (1, 2, 16, 33, 400))
    yield call(shape, 5).tagged("defaults")
    yield call((1, 96, 3, 3), 5, alpha=1e-4, beta=0.75, bias=2.0).tagged("alexnet")
    yield from (call(shape, 5, alpha=0.1, beta=beta).tagged("beta") for beta in (0.5, 1.0, 2.0))
    yield call(shape, 5, alpha=30.0, bias=0.0).tagged("bias")
    yield call(shape, 5, alpha=0.5, bias=1000.0).tagged("bias")
    yield call(shape, 5, alpha=0.5).but(data="constant").tagged("constant")
    yield call(shape, 5, alpha=0.5).but(data="needle").tagged("needle")
    yield call(shape, 5, alpha=0.5).with_operand(0, dynamic=(0,)).tagged("dynamic")
    if dtype is F32:
        yield from (call(shape, 5, alpha=0.1, beta=beta).tagged("beta") for beta in (0.0, -0.5))
        yield from (call(shape, 5, alpha=alpha).tagged("alpha") for alpha in (0.0, -0.001))


def _calls(operator: Operator) -> Iterator[Call]:
    for dtype in operator.types:
        calls = [*_either_way(_by_size, dtype), *_either_way(_by_radius, dtype)]
        calls += [_by_size((2, 7, 2, 3), 4, alpha=0.7).tagged("window")]
        flat = call_of(ByRadius, (3, 4, 5), radius=1).with_outputs((3, 4, 5))
        empty = _by_size((1, 3, 2, 2), 0).with_outputs((1, 3, 2, 2))
        calls += [flat.breaking(_FOUR_AXES), empty.breaking(_HAS_WINDOW)]
        yield from (call.in_type(dtype) for call in calls)
    yield _by_size((2, 7, 5), 3, alpha=0.7).tagged("ranks")
    yield _by_size((1, 5, 115, 115), 3, alpha=0.7).tagged("long")
    yield _by_radius((1, 17, 63, 62), 3).tagged("long")


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    shape, size = random_shape(stream, 4, 4), 2 * stream.integer(0, 4) + 1
    call = stream.choice((_by_size, _by_radius))(shape, size, alpha=stream.integer(1, 16) / 8)
    return map(call.in_type, operator.types)


def _fill(case: Case, stream: Stream) -> Arrays:
    return [patterns.input_values(case, channel_lines(case), stream)]


def _faults() -> Iterator[Fault]:
    def fault(name: str, text: str, applies: Condition = lambda case: True, **step: Any) -> Fault:
        return Fault(name, text, Arithmetic(partial(normalized, **step)).run, applies)

    def misread(name: str, text: str, change: Callable[[Response], Response], **more: Any) -> Fault:
        return fault(name, text, read=lambda call: change(response_of(call)), **more)

    def across_pixels(response: Response, matrix: Array) -> Array:
        return bases_of(response, matrix.reshape(1, -1)).reshape(matrix.shape)

    by_size = only_formats(["onnx"], "only ONNX has a size")
    yield from faults.input_faults(RIGHT.run)
    yield misread(
        "alpha_not_divided",
        "alpha is not divided by size, as in TensorFlow",
        lambda r: r._replace(weight=r.weight * (r.below + r.above + 1)),
        applies=is_by_size,
    ).within(by_size)
    yield misread(
        "even_window_mirrored",
        "an even window reaches further down than up",
        lambda r: r._replace(below=r.above, above=r.below),
        applies=is_by_size,
    ).within(by_size)
    yield misread(
        "alpha_divided_by_window",
        "alpha is divided by the window's length, as in ONNX",
        lambda r: r._replace(weight=r.weight / (r.below + r.above + 1)),
        applies=lambda case: not is_by_size(case),
    ).within(only_formats(["tf", "tflite"], "ONNX divides it so"))
    yield misread(
        "window_end_excluded",
        "the window's last channel is left out, as in LiteRT's reference kernel",
        lambda r: r._replace(above=max(r.above - 1, 0)),
    )
    yield misread(
        "radius_halved",
        "the reach on each side is taken for the whole window",
        lambda r: r._replace(below=r.below // 2, above=r.above // 2),
    )
    yield fault(
        "window_crosses_pixels",
        "a window at the first or last channel runs on into the next pixel",
        bases=across_pixels,
    )
    yield fault(
        "bias_inside_alpha",
        "the bias is added before alpha is applied",
        bases=lambda r, matrix: bases_of(r._replace(bias=r.bias * r.weight), matrix),
    )


def _is_past_onnxruntime(case: Case) -> bool:
    own = case.attributes
    if case.expects_refusal or not isinstance(own, BySize):
        return False
    return own.size % 2 == 0 or own.alpha <= 0 or own.beta <= 0 or rank_of(case) != 4


_DEFECTS = [
    Defect(
        "lrn_window_ends_early",
        "litert",
        "2.4.1",
        "the reference kernel leaves the last channel out of each window",
        lambda case: (
            isinstance(own := case.attributes, ByRadius)
            and not case.expects_refusal
            and own.radius < channel_lines(case).length
            and own.alpha * own.beta != 0
        ),
    ),
    Defect(
        "lrn_limits",
        "onnxruntime-unoptimized",
        "1.32",
        "LRN needs four axes, an odd size, and a positive alpha and beta",
        _is_past_onnxruntime,
        "gap",
    ),
    Defect(
        "lrn_sum_drifts",
        "tensorflow",
        "2.20",
        "past 384 channels, an f16 LRN keeps a running sum in f16, which drifts by over 3%",
        lambda case: (
            case.dtype is F16
            and channel_lines(case).length > 384
            and case.attributes.beta in (0.5, 1)
        ),
        example='op = "local_response_norm", dtype = "f16", '
        "inputs = [{ shape = [1, 2, 2, 2000] }], attributes = { radius = 1 }",
    ),
]


def _attribute(name: str) -> Callable[[Case], Any]:
    return lambda case: getattr(case.attributes, name)


def _read_tflite(node: Reading) -> Call:
    reals = {name: node.attribute(name, 0.0) for name in ("alpha", "beta", "bias")}
    return node.call(ByRadius, 0, radius=node.attribute("radius", 0), **reals)


_STATED = {name: family.stated(name) for name in ("alpha", "beta", "bias")}
_LOCAL_RESPONSE_NORM = Operator(
    name="local_response_norm",
    operands=[Operand("data")],
    attributes=(BySize, ByRadius),
    infer=_infer,
    check_values=_check_values,
    reference=RIGHT.reference,
    response=reaching(reach, terms=lambda case: channel_lines(case).length).widened_by(
        error_at_largest
    ),
    computation=Computation.APPROXIMATED,
    format_answers=[
        FormatAnswer("tf_f16", "tf", "TensorFlow rounds every step to f16", partial(in_f16, False))
    ],
    tolerated_answers=[f16_arithmetic(partial(in_f16, True))],
    forms=[
        tf("LRN", family.ALL_FLOATS, depth_radius=_attribute("radius"), **_STATED),
        tflite(
            "LOCAL_RESPONSE_NORMALIZATION",
            {F32: 1},
            options="LocalResponseNormalizationOptions",
            **{name: _attribute(name) for name in ByRadius.fields()},
        ),
        onnx("LRN", family.ALL_FLOATS, opset=13, size=_attribute("size"), **_STATED),
    ],
    readers=[Reader("tflite", "LOCAL_RESPONSE_NORMALIZATION", _read_tflite)],
    meant_for=lambda call: ["onnx"] if is_by_size(call) else ["tf", "tflite"],
    calls=_calls,
    random_calls=_random_calls,
    fill=_fill,
    words=words,
    rules=[_FOUR_AXES, _HAS_WINDOW],
    faults=list(_faults()),
    defects=_DEFECTS,
)
LOCAL_RESPONSE_NORM = _LOCAL_RESPONSE_NORM.extended(
    faults=faults.layout_faults(_LOCAL_RESPONSE_NORM)
)
