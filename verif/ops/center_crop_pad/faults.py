"""Wrong implementations of center_crop_pad."""

from collections.abc import Callable

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Arrays, DType
from verif.core.fault import Exemption, Fault, Implementation, only_types
from verif.ops.center_crop_pad.reference import (
    Offset,
    axes_of,
    centred,
    crop_start,
    crops,
    overlaps,
    pad_before,
    pads,
    place,
)
from verif.ops.kit.faults import not_in_tosa, refusing
from verif.ops.kit.movement.faults import copying_faults, stride_of_16_bits
from verif.ops.kit.nodes.slicing import TFLITE_VERSIONS

_FIELD = 2**16
_NEEDS_PAD = Exemption(
    "TFLite's PAD does not take this type",
    frozenset(DType).difference(TFLITE_VERSIONS["PAD"]),
    ["tflite"],
)


def _with_offsets(crop: Offset = crop_start, pad: Offset = pad_before) -> Implementation:
    def run(case: Case, operands: Arrays) -> Arrays:
        data, output = operands[0], case.outputs[0]
        spans = overlaps(data.shape, output.shape, crop, pad)
        return [place(data, spans, output.shape, output.stored_zero)]

    return run


def _offset_faults(name: str, explanation: str, offset: Offset) -> tuple[Fault, Fault]:
    """The same slip in cropping and in padding. `offset` gets the longer length first."""
    return (
        Fault(
            f"crop_{name}",
            f"a crop {explanation}",
            _with_offsets(crop=lambda length, target: offset(length, min(length, target))),
            crops,
        ),
        Fault(
            f"pad_{name}",
            f"padding {explanation}",
            _with_offsets(pad=lambda length, target: offset(target, min(length, target))),
            pads,
            (_NEEDS_PAD,),
        ),
    )


def _with_axes(axes: Callable[[Case], list[int]]) -> Implementation:
    """Where there are fewer axes than targets, the last targets are used."""

    def run(case: Case, operands: Arrays) -> Arrays:
        wrong = axes(case)
        misread = case.with_attributes(axes=wrong, shape=case.attributes.shape[-len(wrong) :])
        return centred(misread, operands)

    return run


def _odd_padding_lost(case: Case, operands: Arrays) -> Arrays:
    lengths = zip(operands[0].shape, case.outputs[0].shape, strict=True)
    kept = tuple(slice(target - max(target - length, 0) % 2) for length, target in lengths)
    return [centred(case, operands)[0][kept]]


def _edge_repeated(case: Case, operands: Arrays) -> Arrays:
    data, shape = operands[0], case.outputs[0].shape
    for axis, span in enumerate(overlaps(data.shape, shape)):
        data = data.take(np.arange(shape[axis]) + span.source - span.destination, axis, mode="clip")
    return [data]


def _stored_zero_padded(case: Case, operands: Arrays) -> Arrays:
    data, shape = operands[0], case.outputs[0].shape
    return [place(data, overlaps(data.shape, shape), shape, 0)]


FAULTS = (
    *_offset_faults(
        "odd_element_first",
        "puts the odd element at the start",
        lambda longer, shorter: (longer - shorter + 1) // 2,
    ),
    *_offset_faults(
        "lengths_halved_apart",
        "halves each length and then subtracts",
        lambda longer, shorter: longer // 2 - shorter // 2,
    ),
    *_offset_faults(
        "offset_rounded_to_even",
        "rounds half an odd difference to even, not down",
        lambda longer, shorter: round((longer - shorter) / 2),
    ),
    *_offset_faults(
        "offset_of_16_bits",
        "has an offset that wraps at 65,536",
        lambda longer, shorter: (longer - shorter) // 2 % _FIELD,
    ),
    Fault(
        "odd_padding_lost",
        "both sides get half the padding, rounded down, so the output is one short",
        _odd_padding_lost,
        pads,
        (_NEEDS_PAD,),
        "https://github.com/huggingface/transformers/issues/30922",
    ),
    Fault(
        "crop_off_centre_when_padding",
        "if another axis is padded, a crop starts at 0",
        _with_offsets(crop=lambda length, target: 0),
        lambda case: crops(case) and pads(case),
        (_NEEDS_PAD,),
    ),
    Fault(
        "equal_size_copied",
        "an output with as many elements as the input is a plain copy",
        lambda case, operands: [operands[0].reshape(case.outputs[0].shape)],
        lambda case: case.operands[0].size == case.outputs[0].size and pads(case),
        (_NEEDS_PAD,),
    ),
    Fault(
        "edge_repeated",
        "the padding repeats the edge instead of being zero",
        _edge_repeated,
        lambda case: pads(case) and case.operands[0].size,
        (_NEEDS_PAD,),
    ),
    Fault(
        "zero_point_ignored",
        "the padding is a stored 0, not the zero point",
        _stored_zero_padded,
        lambda case: case.outputs[0].stored_zero and pads(case),
        (only_types((DType.QI8, DType.QU8), "the type's zero is a stored 0"),),
    ),
    Fault(
        "axes_ignored",
        "axes is ignored, and shape applies to the first axes",
        _with_axes(lambda case: list(range(len(axes_of(case))))),
        lambda case: case.attributes.axes,
    ),
    Fault(
        "axes_sorted",
        "axes is sorted, but shape is left in its order",
        _with_axes(lambda case: sorted(axes_of(case))),
        lambda case: axes_of(case) != sorted(axes_of(case)),
    ),
    Fault(
        "default_axes_are_last_two",
        "without axes, only the last two axes change",
        _with_axes(lambda case: [-2, -1]),
        lambda case: not case.attributes.axes and len(case.operands[0].shape) > 2,
    ),
    Fault(
        "negative_axes_read_as_unsigned",
        "a negative axis is read as unsigned, and so changes no axis",
        _with_axes(lambda case: [axis % _FIELD for axis in case.attributes.axes]),
        lambda case: min(case.attributes.axes or [0]) < 0,
    ),
    Fault(
        "fed_shape_refused",
        "a shape that is not a constant is refused",
        refusing,
        lambda case: case.parameters,
        # A model that learns its shape at run time must be able to pad.
        (*not_in_tosa("run-time shapes"), _NEEDS_PAD),
    ),
    *copying_faults(centred),
    stride_of_16_bits(centred),
)
