"""non_max_suppression: the best boxes, without those that overlap a better one too much."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.detection.non_max_suppression.faults import FAULTS
from verif.ops.detection.non_max_suppression.readers import READERS
from verif.ops.detection.non_max_suppression.reference import (
    INCLUSIVE,
    SPECIFIED,
    Method,
    NonMaxSuppression,
    areas,
    batched,
    corners_of,
    in_type,
    is_decided,
    suppressed,
    triples,
)
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.kit.calls import call_of
from verif.ops.kit.deciding_values import deciding_values, require_no_subnormals
from verif.ops.kit.defects import in_both_literts
from verif.ops.kit.movement.family import form_tags
from verif.ops.kit.movement.lean import refusal
from verif.ops.kit.nodes.forms import onnx, tf, tflite, when
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import ELEMENT_LIMIT, Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F16, F32, I32, I64

_SHAPES = Rule(
    "boxes and scores must be [B, N, 4] and [B, C, N] for triples, and otherwise [N, 4] and [N]",
    ("tf", "tflite", "onnx"),
    fault="shapes_unchecked",
    types=[F32],
)
_FRACTION = Rule(
    "iou_threshold must be from 0 to 1", ("tf", "onnx"), fault="threshold_unchecked", types=[F32]
)
_MOST_SELECTIONS = 10_000


def _candidates(call: Call[NonMaxSuppression], operands: Arrays) -> Array:
    """Each class's scores in order, with NaN for those below the threshold."""
    scores = batched(call, operands)[1]
    threshold = in_type(call.dtype, call.attributes.score_threshold)
    return np.sort(np.where(scores >= threshold, scores, np.nan))


def _has_ties(call: Call[NonMaxSuppression], operands: Arrays) -> bool:
    return bool((np.diff(_candidates(call, operands)) == 0).any())


def _require_one_result(call: Call[NonMaxSuppression], operands: Arrays) -> None:
    own, dtype, (boxes, scores) = call.attributes, call.dtype, batched(call, operands)
    require(np.isfinite(scores).all(), "the scores must be finite")
    require_no_subnormals(dtype, operands)
    sizes = np.abs(boxes[boxes != 0])
    has_areas = (sizes < 2.0**60) & (sizes > 2.0**-36)
    require(has_areas.all(), "a coordinate must be zero, or from 2^-36 to 2^60 in size")
    if own.center_point_box:
        require((boxes[..., 2:] >= 0).all(), "a width or height must not be negative")
    if own.outputs == "triples":
        is_apart = scores != in_type(dtype, own.score_threshold)
        require(is_apart.all(), "no score may equal score_threshold: ONNX has two readings of that")
    require(is_decided(call, operands), "no overlap may be within rounding of iou_threshold")


def _infer(call: Call[NonMaxSuppression]) -> list[TensorSpec]:
    own, (boxes, scores) = call.attributes, (spec.shape for spec in call.operands)
    if own.outputs == "triples":
        _SHAPES.require(len(scores) == 3 and boxes == (scores[0], scores[2], 4))
    else:
        _SHAPES.require(len(scores) == 1 and boxes == (*scores, 4))
        require(not own.center_point_box, "only the outputs `triples` have center_point_box")
    _FRACTION.require(0 <= own.iou_threshold <= 1)
    require(own.max_output >= 0, "max_output must not be negative")
    most = math.prod(scores[:-1]) * max(min(own.max_output, scores[-1]), 1)
    is_small = most <= _MOST_SELECTIONS and most * scores[-1] <= ELEMENT_LIMIT
    require(is_small, f"at most {_MOST_SELECTIONS:,} selections may test {ELEMENT_LIMIT:,} pairs")
    values = deciding_values(call, _draw)
    _require_one_result(call, values)
    if own.outputs == "triples":
        return [TensorSpec(I64, triples(call, values).shape, dynamic=(0,))]
    scored = [call.output((own.max_output,))] if own.outputs == "scored" else []
    return [TensorSpec(I32, (own.max_output,)), *scored, TensorSpec(I32, ())]


def _draw(call: Call[NonMaxSuppression], stream: Stream) -> Arrays:
    """Crowded boxes in a unit square, on a grid where their areas are exact."""
    dtype, (boxes, scores) = call.dtype, call.operands
    steps, count = 2 ** (dtype.fraction_bits // 2 - 1), boxes.size // 4
    low = stream.integers(2 * count, 0, steps * 3 // 8).reshape(count, 2) / steps
    sides = stream.integers(2 * count, steps // 8, steps // 4).reshape(count, 2) * 2 / steps
    if call.data == "halves":  # Every second box is half of the one before it.
        low[1::2], sides[1::2] = low[:-1:2], sides[:-1:2] * (1, 0.5)
    elif call.data == "identical":
        low[:], sides[:] = low[:1], sides[:1]
    elif call.data == "flat":
        sides[::2, 0] = 0
    if call.attributes.center_point_box:
        drawn = np.concatenate([low + sides / 2, sides], 1)
    else:
        is_flipped = stream.integers(2 * count, 0, 2).reshape(count, 2) == 0
        drawn = np.concatenate([low + sides * is_flipped, low + sides * ~is_flipped], 1)
    ranks = stream.permutation(scores.size) * (call.data != "identical")
    real = (ranks + 0.37) / max(scores.size, 1) * 1.25 - 0.25
    return [
        dtype.from_real(drawn).reshape(boxes.shape),
        dtype.from_real(real).reshape(scores.shape),
    ]


def _fill(case: Case[NonMaxSuppression], stream: Stream) -> Arrays:
    boxes, scores = values = deciding_values(case, _draw)
    if case.rule or case.values or _has_ties(case, values):
        return values
    order = stream.permutation(scores.shape[-1])
    return [boxes.take(order, -2), scores.take(order, -1)]


def _as_litert(case: Case[NonMaxSuppression], operands: Arrays) -> list[Expected] | None:
    if case.attributes.outputs == "triples":
        return None
    own = suppressed(case, operands, INCLUSIVE)
    is_same = all(map(np.array_equal, own, suppressed(case, operands)))
    return None if is_same else [Expected(each) for each in own]


def _with_any_padding(
    how: Method, case: Case[NonMaxSuppression], operands: Arrays
) -> list[Expected] | None:
    if case.attributes.outputs == "triples" or (
        how is INCLUSIVE and not _as_litert(case, operands)
    ):
        return None
    *padded, count = suppressed(case, operands, how)
    is_padding = np.arange(case.attributes.max_output) >= count
    if not is_padding.any():
        return None
    outputs = []
    for values, spec in zip(padded, case.outputs, strict=False):
        low, high = map(spec.dtype.from_real, (spec.dtype.lowest, spec.dtype.highest))
        outputs.append(Expected(values).also(is_padding, low, high))
    return [*outputs, Expected(count)]


_ANY_PADDING = "the entries past the count are not zeros, and the format gives them no value"
_TOLERATED_ANSWERS = [
    ToleratedAnswer(name, formats, _ANY_PADDING, partial(_with_any_padding, how), how is INCLUSIVE)
    for name, formats, how in (
        ("any_padding", ("tf", "tflite"), SPECIFIED),
        ("litert_any_padding", ("tflite",), INCLUSIVE),
    )
]


def _selects_a_flat_box(case: Case[NonMaxSuppression]) -> bool:
    if case.rule or not case.attributes.iou_threshold:
        return False
    values = deciding_values(case, _draw)
    boxes = corners_of(case.attributes, batched(case, values)[0][0])
    return not areas(*boxes)[triples(case, values, INCLUSIVE)[:, 2]].all()


def _onnx(write: Writer[NonMaxSuppression], boxes: Value, scores: Value) -> Value:
    stated = write.attributes.stated
    types = {"max_output": I64, "iou_threshold": F32, "score_threshold": F32}
    limits = [
        write.graph.constant([stated[n]], t) if n in stated else None for n, t in types.items()
    ]
    while limits and limits[-1] is None:
        limits.pop()
    layout = stated.get("center_point_box")
    return write("NonMaxSuppression", boxes, scores, *limits, result=(), center_point_box=layout)


def _padded(write: Writer[NonMaxSuppression], boxes: Value, scores: Value) -> list[Value]:
    own, dtype = write.attributes, write.case.dtype
    version = "V5" if own.outputs == "scored" else "V4"
    numbers = [own.iou_threshold, in_type(dtype, own.score_threshold)]
    numbers += [0.0] if version == "V5" else []  # No soft suppression.
    inputs = (
        boxes,
        scores,
        write.integers(own.max_output),
        *(write.number(n, boxes) for n in numbers),
    )
    if write.format == "tflite":
        return write.several(f"NON_MAX_SUPPRESSION_{version}", *inputs, results=write.case.outputs)
    return write.several(
        f"NonMaxSuppression{version}",
        *inputs,
        results=write.case.outputs,
        pad_to_max_output_size=True,
        T_threshold=dtype if version == "V4" else None,
    )


_TRIPLES = when(lambda case: case.attributes.outputs == "triples", "only ONNX gives triples")
_FORMS = [
    tf(_padded, (F32, F16)).named("NonMaxSuppressionV4", "NonMaxSuppressionV5").unless(_TRIPLES),
    tflite(_padded, {F32: 1})
    .named("NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5")
    .unless(
        _TRIPLES,
        when(
            lambda case: not case.rule and _has_ties(case, deciding_values(case, _draw)),
            "TFLite leaves the order of equal scores open",
        ),
    ),
    onnx(_onnx, [F32])
    .named("NonMaxSuppression")
    .unless(when(lambda case: case.attributes.outputs != "triples", "ONNX pads no output")),
]


def _call(
    outputs: str, count: int, data: str = "distinct", rows: Shape = (1, 1), **own: Any
) -> Call:
    """`rows` are the batches and classes of triples."""
    own = {"max_output": count, "iou_threshold": 0.5} | own
    if outputs == "triples":
        call = call_of(NonMaxSuppression, (rows[0], count, 4), (*rows, count), **own)
    else:
        call = call_of(NonMaxSuppression, (count, 4), (count,), outputs=outputs, **own)
    return call.but(data=data)


def _legal_calls(outputs: str) -> Iterator[Call]:
    yield _call(outputs, 40, rows=(2, 3), score_threshold=0.25)
    yield _call(outputs, 40, rows=(2, 3), max_output=3)
    yield _call(outputs, 12, "halves")
    yield _call(outputs, 12, "flat", iou_threshold=0.25)
    yield _call(outputs, 7, "identical")
    yield from (_call(outputs, 19, iou_threshold=limit) for limit in (0.0, 0.75, 1.0))
    yield from (_call(outputs, 19, score_threshold=limit) for limit in (-0.125, 0.0, 2.0))
    yield _call(outputs, 1, max_output=5)
    yield _call(outputs, 5, max_output=0)
    yield _call(outputs, 0, max_output=2)
    yield _call(outputs, 300, max_output=100)
    yield _call(outputs, 19).with_dynamic(0)


def _calls(operator: Operator) -> Iterator[Call]:
    for outputs in ("triples", "padded", "scored"):
        for call, dtype in product(_legal_calls(outputs), operator.types):
            yield call.in_type(dtype).tagged("directed")
    for is_centred in (False, True):
        yield _call("triples", 40, rows=(2, 2), center_point_box=is_centred).tagged("directed")
    yield _call("triples", 19, max_output=2**31 - 1).tagged("directed")
    yield _call("triples", 19, iou_threshold=None).tagged("directed")
    yield _call("triples", 19, max_output=None, iou_threshold=None).tagged("directed")
    declared = {
        "triples": [TensorSpec(I64, (1, 3), dynamic=(0,))],
        "padded": [TensorSpec(I32, (5,)), TensorSpec(I32, ())],
    }
    for outputs, specs in declared.items():
        call = _call(outputs, 5)
        fewer = (*call.operands[1].shape[:-1], 4)
        yield refusal(_SHAPES, call.with_operand(1, shape=fewer), *specs)
        yield refusal(_FRACTION, call.with_attributes(iou_threshold=1.5), *specs)


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    count, rows = stream.integer(1, 60), (stream.integer(1, 3), stream.integer(1, 3))
    return (_call(outputs, count, rows=rows) for outputs in ("triples", "padded"))


NON_MAX_SUPPRESSION = Operator(
    name="non_max_suppression",
    operands=[Operand("boxes"), Operand("scores")],
    attributes=NonMaxSuppression,
    infer=_infer,
    reference=lambda case, operands: [Expected(each) for each in suppressed(case, operands)],
    computation=Computation.EXACT,
    format_answers=[
        FormatAnswer(
            "litert",
            "tflite",
            "LiteRT's kernel, which also drops a box whose overlap equals the threshold",
            _as_litert,
            is_other_reading=True,
        )
    ],
    tolerated_answers=_TOLERATED_ANSWERS,
    forms=_FORMS,
    readers=READERS,
    calls=_calls,
    random_calls=_random_calls,
    fill=_fill,
    tags=form_tags,
    rules=[_SHAPES, _FRACTION],
    faults=FAULTS,
    defects=in_both_literts(
        "flat_box_selected_again",
        "a selected box without area is selected again and again, until the output is full",
        _selects_a_flat_box,
    ),
)
