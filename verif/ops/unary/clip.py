"""clip: min(max(x, min), max), which is ONNX's Clip, TensorFlow's ClipByValue and TOSA's CLAMP."""

import math
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.attributes import Attributes
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream, distinct
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, Fault, only_formats, only_kernels
from verif.core.formats import FORMATS
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.comparing import NanMode, ignores_nan, nan_mode_faults, tosa_nan_mode
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES, elementwise_faults
from verif.ops.kit.arithmetic.response import rising
from verif.ops.kit.arithmetic.steps import Arithmetic, either
from verif.ops.kit.calls import call_of, input_shape, usual_words
from verif.ops.kit.nodes.forms import onnx, tf, tosa, when
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.palettes import edge_values, every_value, special_values
from verif.ops.kit.shapes import PAST_COUNTERS, random_shape
from verif.ops.kit.types import BF16, F32, FLOATS, I8, I16, I32, I64, INTEGERS, U8, width
from verif.ops.unary.accuracy import ALL_FLOATS, held_in
from verif.ops.unary.calls import lean_layouts
from verif.ops.unary.clip_limits import clip_limits
from verif.ops.unary.faults import EXACT_RESULT

_TYPES = (*ALL_FLOATS, *INTEGERS, I64)
_IN_ORDER = Rule(
    "with a nan_mode, max must not be below min",
    ("tosa",),
    word="crossed",
    fault="crossed_limits_accepted",
    types=[F32, I8],
)
_NO_NAN_LIMIT = Rule(
    "a limit is not NaN",
    ("tosa",),
    word="nanlimit",
    fault="nan_limit_accepted",
    types=[F32],
    binds_only_models=True,
)


class Clip(Attributes):
    min: float | None = None
    """The lower limit, rounded to the type. If it is above max, every result is max."""
    max: float | None = None
    """The upper limit, rounded to the type."""
    nan_mode: NanMode = "propagate"
    """TOSA's. With `ignore`, a NaN gives min."""
    fed: tuple[Literal["min", "max"], ...] = ()
    """The limits that are run-time inputs."""

    @property
    def run_time_inputs(self) -> tuple[str, ...]:
        return self.fed


class _Limits(NamedTuple):
    low: float
    high: float


def _limits(call: Call[Clip]) -> _Limits:
    """As the type holds them. An omitted one is the type's end, or an infinity."""
    dtype, stated = call.dtype, call.attributes

    def held(limit: float | None, end: float) -> float:
        if limit is None:
            return math.copysign(math.inf, end) if dtype.is_float else end
        return held_in(dtype, limit) if dtype.is_float else int(limit)

    return _Limits(held(stated.min, dtype.lowest), held(stated.max, dtype.highest))


def _is_crossed(call: Call[Clip]) -> bool:
    low, high = _limits(call)
    return low > high


def _infer(call: Call[Clip]) -> list[TensorSpec]:
    dtype = call.dtype
    for limit in (call.attributes.min, call.attributes.max):
        if limit is not None:
            require(dtype.lowest <= limit <= dtype.highest, f"a limit must fit {dtype}")
            require(dtype.is_float or limit % 1 == 0, "a limit of integers must be whole")
    is_alike = all(spec.dtype is dtype for spec in call.parameters.values())
    require(is_alike, "a run-time limit must have the input's type")
    _IN_ORDER.require(not (_is_crossed(call) and "nan_mode" in call.attributes.stated))
    return [call.output(input_shape(call), call.operands[0].dynamic)]


def _clipped(x: Array, low: float, high: float) -> Array:
    raised = np.where(x < low, low, x)
    return np.where(raised > high, high, raised)


def _clip(case: Case[Clip], x: Array, *run_time_limits: Array) -> Array:
    low, high = _limits(case)
    return _clipped(np.where(x != x, low, x) if ignores_nan(case) else x, low, high)


_RIGHT = Arithmetic(_clip)


def _with_finite_defaults(case: Case[Clip], operands: Arrays) -> list[Expected] | None:
    """ONNX's text makes an omitted limit the largest finite value. Its function body has none."""
    dtype, stated = case.dtype, case.attributes.stated
    if not dtype.is_float or stated.keys() >= {"min", "max"}:
        return None
    if not np.isinf(dtype.to_real(operands[0])).any():
        return None
    finite = case.with_attributes(**{"min": dtype.lowest, "max": dtype.highest} | stated)
    (kept,), (lowered,) = (_RIGHT.reference(each, operands) for each in (case, finite))
    return [either(lowered, kept)]


def _stored(dtype: DType, limit: float) -> Array:
    return dtype.from_real(limit) if dtype.is_float else np.array(limit, dtype.storage)


def _node(write: Writer[Clip], x: Value) -> Value:
    """Only ONNX can omit a limit."""
    dtype = x.spec.dtype
    limits: list[Value | None] = []
    for name, limit in zip(("min", "max"), _limits(write.case), strict=True):
        if write.format == "onnx" and name not in write.attributes.stated:
            limits.append(None)
        else:
            limits.append(
                write.run_time.get(name) or write.graph.constant(_stored(dtype, limit), dtype)
            )
    while limits and limits[-1] is None:
        limits.pop()
    return write("Clip" if write.format == "onnx" else "ClipByValue", x, *limits)


def _tosa_node(write: Writer[Clip], x: Value) -> Value:
    low, high = _limits(write.case)
    if write.case.rule == _NO_NAN_LIMIT:
        high = math.nan
    min_val, max_val = (list(_stored(x.spec.dtype, end).tobytes()) for end in (low, high))
    return write("CLAMP", x, min_val=min_val, max_val=max_val, nan_mode=tosa_nan_mode(write.case))


def _read_onnx(node: Reading) -> Call:
    """A limit past the type's end is left out. The rectifiers take quantized inputs."""
    dtype = node.spec(0).dtype
    node.only_if(not dtype.is_quantized)
    low, high = clip_limits(node)
    return node.call(
        Clip,
        0,
        min=None if low < dtype.lowest else low,
        max=None if high > dtype.highest else high,
    )


def _meant_for(call: Call[Clip]) -> tuple[str, ...]:
    if "nan_mode" in call.attributes.stated:
        return ("tosa",)
    return ("onnx",) if _is_crossed(call) else FORMATS


def _fill(case: Case[Clip], stream: Stream) -> Arrays:
    """A third each: over the usual range, between the limits, and at or beside one."""
    spec, dtype = case.operands[0], case.dtype
    if case.data != USUAL_DATA:
        palette = special_values(dtype) if dtype.is_float else edge_values(dtype)
        palette = every_value(dtype) if case.data == "every" else palette
        require(spec.size >= palette.size, f"{case.data} data needs {palette.size:,} elements")
        return [palette[stream.permutation(spec.size) % palette.size].reshape(spec.shape)]
    usual = distinct(spec, stream)
    low, high = np.clip(_limits(case), dtype.lowest, dtype.highest).astype(np.float64)
    ends = np.where(stream.integers(spec.size, 0, 1), low, high)
    step = np.maximum(dtype.spacing(ends), dtype.smallest_normal if dtype.is_float else 1)
    beside = ends + stream.integers(spec.size, -1, 1) * step
    between = low + (high - low) * stream.uniform(spec.size, 0, 1)
    kinds = stream.integers(spec.size, 0, 2)
    planted = np.clip(np.where(kinds == 1, between, beside), dtype.lowest, dtype.highest)
    return [np.where(kinds == 0, usual.ravel(), dtype.from_real(planted)).reshape(spec.shape)]


def _usual_limits(dtype: DType) -> _Limits:
    """Those of the wide integers have more digits than float32."""
    if dtype.is_float:
        return _Limits(-2.3, 4.7)
    if dtype is U8:
        return _Limits(37, 201)
    high = {I8: 77, I16: 20_001, I32: 2**30 + 1, I64: 2**52 + 1}[dtype]
    return _Limits(-(high // 2) - 3, high)


def _call(dtype: DType, shape: Shape = (7, 19), **attributes: Any) -> Call[Clip]:
    return call_of(Clip, shape, **attributes).in_type(dtype)


def _calls(operator: Operator) -> Iterator[Call]:
    for dtype in operator.types:
        low, high = map(float, _usual_limits(dtype))
        usual, spec = _call(dtype, min=low, max=high), TensorSpec(dtype, ())
        yield from lean_layouts((spec, spec), usual.attributes, is_long=width(dtype) > 16)
        if width(dtype) <= 16:
            yield usual.with_operand(0, shape=PAST_COUNTERS).but(data="every").tagged("exhaustive")
        for call in (
            usual.with_attributes(max=None),
            usual.with_attributes(min=None),
            usual.with_attributes(min=None, max=None),
            usual,
            *[usual.with_attributes(nan_mode=mode) for mode in get_args(NanMode) if dtype.is_float],
        ):
            yield call.but(data="edges").tagged("values")
        directed = [
            usual.with_attributes(min=high, max=low),
            usual.with_attributes(min=0.0, max=0.0),
            usual.at_run_time(dtype, fed=("min", "max")),
        ]
        if dtype in (F32, I8):
            directed += [
                usual.with_attributes(max=-1.0),
                usual.with_attributes(min=0.0, max=6.0, nan_mode="ignore"),
                usual.at_run_time(dtype, fed=("min",)),
                usual.at_run_time(dtype, fed=("max",), min=None),
                usual.at_run_time(dtype, fed=("min", "max"), min=high, max=low),
            ]
            ends = usual.with_attributes(min=float(dtype.lowest), max=float(dtype.highest))
            yield ends.but(data="edges").tagged("values")
            crossed = _call(dtype, (2, 3), min=high, max=low, nan_mode="propagate")
            yield crossed.with_outputs((2, 3)).breaking(_IN_ORDER)
        yield from (call.tagged("directed") for call in directed)
    yield _call(F32, (2, 3), min=0.0).with_outputs((2, 3)).breaking(_NO_NAN_LIMIT)


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    for dtype in operator.types:
        limits = stream.uniform(2, *_usual_limits(dtype))
        low, high = sorted(np.round(limits, 2 if dtype.is_float else 0).tolist())
        yield _call(dtype, shape, min=low, max=high).variant("random").tagged("random")


def _words(call: Call[Clip]) -> Iterator[str]:
    """Both limits have one type, so the id says which are fed. It has no room for a plus sign."""
    yield from (word.replace("+", "") for word in usual_words(call))
    yield "".join(call.attributes.fed)


def _faults() -> Iterator[Fault]:
    def fault(name: str, explanation: str, wrong: Callable[..., Array], *scope: Exemption) -> Fault:
        """`wrong` takes the input and the two limits."""
        run = Arithmetic(lambda case, x, *_: wrong(x, *_limits(case))).run
        return Fault(name, explanation, run, lambda case: not ignores_nan(case), scope)

    def misread(name: str, explanation: str, changes: Callable[[Clip], dict[str, float]]) -> Fault:
        def run(case: Case[Clip], operands: Arrays) -> Arrays:
            return _RIGHT.run(case.with_attributes(**changes(case.attributes)), operands)

        return Fault(name, explanation, run, lambda case: changes(case.attributes))

    yield from elementwise_faults(_RIGHT)
    yield from nan_mode_faults(_RIGHT.run, ["tosa"])
    yield fault(
        "min_ignored", "there is no lower limit", lambda x, _, high: np.where(x > high, high, x)
    )
    yield fault(
        "max_ignored", "there is no upper limit", lambda x, low, _: np.where(x < low, low, x)
    )
    yield fault(
        "min_wins",
        "where min is above max, the result is min",
        lambda x, low, high: _clipped(x, low, max(low, high)),
        only_formats(["onnx"], "only ONNX lets min be above max"),
    )
    yield fault(
        "limits_truncated",
        "the limits are held as integers",
        lambda x, low, high: _clipped(x, np.trunc(low), np.trunc(high)),
        FLOAT_TYPES,
    )
    yield fault(
        "limits_held_as_f32",
        "the limits go through float32",
        lambda x, low, high: _clipped(
            x, *(min(int(np.float32(n)), 2**63 - 1) for n in (low, high))
        ),
        only_kernels([I32, I64], "float32 holds every value of the type"),
    )
    yield fault(
        "nan_gives_max",
        "a NaN fails the comparison with max, and is replaced by it",
        lambda x, low, high: _clipped(np.where(x != x, high, x), low, high),
        FLOAT_TYPES,
    )
    yield misread(
        "omitted_min_is_zero",
        "an omitted min is taken for 0",
        lambda clip: {"min": 0.0} if clip.min is None else {},
    ).within(Exemption("0 is the type's lowest value", [U8]))
    yield misread(
        "run_time_limits_are_zero",
        "limits are read when the model is compiled, before run-time ones have a value",
        lambda clip: dict.fromkeys(clip.fed, 0.0),
    ).within(Exemption("TOSA's limits are attributes", formats=["tosa"]))


_FINITE = "an omitted limit is the largest finite value, as ONNX's text says"
CLIP = Operator(
    name="clip",
    operands=[Operand("input")],
    attributes=Clip,
    parameters={"min": _TYPES, "max": _TYPES},
    infer=_infer,
    reference=_RIGHT.reference,
    computation=Computation.EXACT,
    format_answers=[FormatAnswer("onnx_finite", "onnx", _FINITE, _with_finite_defaults)],
    forms=(
        tf(_node, _TYPES).named("ClipByValue"),
        onnx(_node, (*FLOATS, *INTEGERS, I64)).named("Clip"),
        # The Where in Clip's function body takes bf16 only from this operator set.
        onnx(_node, [BF16], opset=16).named("Clip"),
        tosa(_tosa_node, (*ALL_FLOATS, I8, I16))
        .named("CLAMP")
        .unless(when(lambda case: case.parameters, "TOSA's limits are attributes")),
    ),
    readers=[Reader("onnx", "Clip", _read_onnx)],
    meant_for=_meant_for,
    calls=_calls,
    random_calls=_random_calls,
    fill=_fill,
    words=_words,
    rules=(_IN_ORDER, _NO_NAN_LIMIT),
    response=rising(0),
    faults=list(_faults()),
    exemptions=(
        EXACT_RESULT,
        Exemption("an omitted limit may be the largest finite value", formats=["onnx"]).of(
            "infinity_saturated overflow_saturated"
        ),
    ),
)
