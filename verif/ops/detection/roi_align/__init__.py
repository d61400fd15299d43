"""roi_align: regions of images, each pooled to one size from bilinear samples."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream, distinct
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Fault
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.detection.roi_align.reference import RoiAlign, Side, aligned, sides_of
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.response import rising
from verif.ops.kit.arithmetic.steps import flushed_to_zero
from verif.ops.kit.calls import call_of, input_shape
from verif.ops.kit.deciding_values import require_no_subnormals
from verif.ops.kit.faults import EMPTY_TENSOR_REFUSED, misreading, named
from verif.ops.kit.generic_faults import generic_faults
from verif.ops.kit.movement.family import form_tags
from verif.ops.kit.movement.lean import moved_output, refusal
from verif.ops.kit.nodes.forms import onnx
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import ELEMENT_LIMIT, Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BF16, F16, F32, I64

_SHAPES = Rule(
    "the regions must be [R, 4], and their batch indices [R]",
    ("onnx",),
    fault="shapes_unchecked",
    types=[F32],
)
_TOO_MANY_SAMPLES = f"a call may take at most {ELEMENT_LIMIT:,} samples"
_FARTHEST = 2**14
"""In pixels. Up to here, float32 places a sample to within a small part of a pixel."""


def _infer(call: Call[RoiAlign]) -> list[TensorSpec]:
    own, (images, rois, batches) = call.attributes, (spec.shape for spec in call.operands)
    require(len(images) == 4 and all(images), "the images must be [N, C, H, W], and not empty")
    _SHAPES.require(len(batches) == 1 and rois == (*batches, 4))
    require(min(own.output_height, own.output_width) > 0, "the output's sides must be positive")
    require(own.sampling_ratio >= 0, "sampling_ratio must not be negative")
    require(own.spatial_scale > 0, "spatial_scale must be positive")
    shape = (rois[0], images[1], own.output_height, own.output_width)
    require(math.prod(shape) * own.sampling_ratio**2 <= ELEMENT_LIMIT, _TOO_MANY_SAMPLES)
    return moved_output(call, shape)


def _check_values(case: Case[RoiAlign], operands: Arrays) -> None:
    own, (images, rois), batches = (
        case.attributes,
        map(case.dtype.to_real, operands[:2]),
        operands[2],
    )
    require(((batches >= 0) & (batches < len(images))).all(), "a batch index must name an image")
    is_near = np.abs(rois) * own.spatial_scale <= _FARTHEST
    require(is_near.all(), f"a region must lie within {_FARTHEST:,} pixels of the origin")
    require((rois[:, 2:] >= rois[:, :2]).all(), "a region must not end before it starts")
    require_no_subnormals(case.dtype, operands[1:2])
    grids = [math.prod(side.samples for side in sides_of(own, roi)) for roi in rois]
    require(sum(grids) * math.prod(case.outputs[0].shape[1:]) <= ELEMENT_LIMIT, _TOO_MANY_SAMPLES)
    fits = np.abs(images) * max([1, *grids]) < F32.highest / 2
    require(fits.all(), "the pixels, and the sum of a bin's samples, must be finite in float32")


def _fill(case: Case[RoiAlign], stream: Stream) -> Arrays:
    dtype, (images, rois, batches) = case.dtype, case.operands
    count, pixels = rois.shape[0], np.array(images.shape[:1:-1])
    first, second = stream.uniform(4 * count).reshape(2, count, 2)
    start, end = first * 0.4 * pixels, (0.6 + 0.4 * second) * pixels
    if case.data == "outside":
        start, end = start - 0.4 * pixels - 1, end + 0.4 * pixels + 1
    elif case.data == "small":
        end = start + 0.1 + 0.7 * second
    elif case.data == "whole":
        start, end = start * 0, end * 0 + pixels
    corners = np.concatenate([start, end], 1)[:, : rois.shape[1]] / case.attributes.spatial_scale
    corners = flushed_to_zero(dtype, np.clip(corners, dtype.lowest, dtype.highest))
    values = flushed_to_zero(dtype, dtype.to_real(distinct(images, stream)))
    values = -np.abs(values) if case.data == "negative" else values
    last_first = (-1 - np.arange(batches.size)) % images.shape[0]
    return [dtype.from_real(values), dtype.from_real(corners), last_first]


def _largest_tap(case: Case[RoiAlign], operands: Arrays) -> list[Expected] | None:
    return aligned(case, operands, of_taps=True) if case.attributes.mode == "max" else None


def _onnx(write: Writer[RoiAlign], images: Value, rois: Value, batches: Value) -> Value:
    write.require_opset(22 if write.case.dtype is BF16 else 16)
    stated = write.attributes.stated
    scale = {"spatial_scale": float(stated["spatial_scale"])} if "spatial_scale" in stated else {}
    return write("RoiAlign", images, rois, batches, result=images.spec, **stated | scale)


def _call(images: Shape, count: int, bins: Shape = (), data: str = "distinct", **own: Any) -> Call:
    own |= dict(zip(("output_height", "output_width"), bins, strict=False))
    return call_of(RoiAlign, images, (count, 4), TensorSpec(I64, (count,)), **own).but(data=data)


_IMAGES = (2, 3, 9, 13)
_UNSHIFTED: dict[str, Any] = {"coordinate_transformation_mode": "output_half_pixel"}


def _sweep() -> Iterator[Call]:
    for mode, ratio, shift in product(
        ("avg", "max"), (0, 1, 3), ("half_pixel", "output_half_pixel")
    ):
        own = {"mode": mode, "sampling_ratio": ratio, "coordinate_transformation_mode": shift}
        for data in ("distinct", "outside", "small"):
            yield _call(_IMAGES, 4, (3, 2), data, **own)
    for scale in (0.0625, float(np.float32(0.3)), 2.0):
        yield _call(_IMAGES, 4, (2, 3), spatial_scale=scale)
        yield _call(_IMAGES, 4, (2, 3), spatial_scale=scale, **_UNSHIFTED)
        yield _call(_IMAGES, 4, (2, 3), spatial_scale=scale).in_type(F16)
    yield _call(_IMAGES, 3)
    yield _call((1, 1, 1, 1), 1, (2, 2))
    yield _call((1, 2, 8, 12), 1, (4, 3), "whole")
    yield _call((1, 2, 3, 4), 2, (7, 9), "whole")
    yield _call(_IMAGES, 4, (2, 3), "negative", mode="max")
    yield _call((1, 19, 25, 38), 5, (7, 7), sampling_ratio=2, spatial_scale=0.03125)
    yield _call((1, 1, 4, 300), 300, (1, 2))
    yield _call(_IMAGES, 4, (2, 3)).with_dynamic(0)


def _calls(operator: Operator) -> Iterator[Call]:
    directed = [
        _call(_IMAGES, 4, (2, 3), "outside", spatial_scale=0.25),
        _call(_IMAGES, 4, (3, 2), "small", mode="max", sampling_ratio=2, **_UNSHIFTED),
        _call(_IMAGES, 0).tagged("empty"),
    ]
    for call, dtype in product(directed, operator.types):
        yield call.in_type(dtype).tagged("directed")
    yield from (call.tagged("sweep") for call in _sweep())
    yield refusal(_SHAPES, _call(_IMAGES, 4).with_operand(1, shape=(4, 3)))
    yield refusal(_SHAPES, _call(_IMAGES, 4).with_operand(2, shape=(3,)))


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    images = tuple(stream.integer(1, most) for most in (3, 5, 20, 20))
    bins = (stream.integer(1, 7), stream.integer(1, 7))
    call = _call(images, stream.integer(1, 5), bins, sampling_ratio=stream.integer(0, 3))
    return map(call.in_type, operator.types)


def _correct(case: Case, operands: Arrays) -> Arrays:
    return [aligned(case, operands)[0].values]


def _misplacing(name: str, text: str, sides: Callable[[RoiAlign, Array], list[Side]]) -> Fault:
    return Fault(name, text, lambda case, operands: [aligned(case, operands, sides)[0].values])


def _each_side(change: Callable[[Side], Side]) -> Callable[[RoiAlign, Array], list[Side]]:
    return lambda own, roi: [change(side) for side in sides_of(own, roi)]


_FAULTS = [
    Fault(
        "never_shifted",
        "no corner is moved back by half a pixel, as before opset 16",
        misreading(_correct, **_UNSHIFTED),
    ),
    Fault(
        "batch_indices_ignored",
        "every region is read from the first image",
        lambda case, operands: _correct(case, [*operands[:2], operands[2] * 0]),
        lambda case: input_shape(case)[0] > 1,
    ),
    _misplacing(
        "corners_read_y_first",
        "a region is read as (y1, x1, y2, x2)",
        lambda own, roi: sides_of(own, roi[[1, 0, 3, 2]]),
    ),
    _misplacing(
        "start_rounded",
        "a region starts at a whole pixel, as in RoI pooling",
        _each_side(lambda side: replace(side, start=round(side.start))),
    ),
    _misplacing(
        "one_sample_for_each_bin",
        "a bin is sampled only at its centre",
        _each_side(lambda side: replace(side, samples=1, other_samples=1)),
    ),
    EMPTY_TENSOR_REFUSED,
]


def _read_onnx(node: Reading) -> Call:
    stated = {name: node.attribute(name) for name in RoiAlign.fields()}
    if node.opset < 16:  # It had no such attribute, and did not move the corners.
        stated |= _UNSHIFTED
    return node.call(RoiAlign, 0, 1, 2, **stated)


_ROI_ALIGN = Operator(
    name="roi_align",
    operands=[Operand("images"), Operand("rois"), Operand("batch_indices", [I64])],
    attributes=RoiAlign,
    infer=_infer,
    check_values=_check_values,
    reference=aligned,
    response=rising(0),
    computation=Computation.APPROXIMATED,
    format_answers=[
        FormatAnswer(
            "onnx_tests",
            "onnx",
            "ONNX's node test, in which max takes the largest weighted pixel of any sample",
            _largest_tap,
            is_other_reading=True,
        )
    ],
    forms=[onnx(_onnx, (F32, F16, BF16)).named("RoiAlign")],
    readers=[Reader("onnx", "RoiAlign", _read_onnx)],
    calls=_calls,
    random_calls=_random_calls,
    fill=_fill,
    tags=form_tags,
    rules=[_SHAPES],
    faults=_FAULTS,
)
ROI_ALIGN = _ROI_ALIGN.extended(
    faults=named(
        generic_faults(_ROI_ALIGN),
        "sampling_ratio_ignored spatial_scale_ignored mode_ignored"
        " coordinate_transformation_mode_ignored",
    )
)
