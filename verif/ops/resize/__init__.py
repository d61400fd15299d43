"""resize and resize3d: images and volumes at another size (see docs/operators/resize.md)."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

from verif.core.call import Call
from verif.core.case import NONCANONICAL, RUNTIME_PARAMETERS, Case
from verif.core.dtypes import Arrays
from verif.ops.kit.arithmetic.interpolation import fill_image, require_headroom
from verif.ops.kit.arithmetic.response import BLENDING
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import I32
from verif.ops.resize import answers, calls, faults, flags, forms, onnx, onnx_calls, readers, tosa
from verif.ops.resize.defects import DEFECTS
from verif.ops.resize.plan import Convention


def _check_values(case: Case[Convention], operands: Arrays) -> None:
    if case.attributes.blends:
        require_headroom(case.dtype, operands[0])


def _tags(call: Call[Convention]) -> Iterator[str]:
    own, image = call.attributes, call.operands[0]
    if not isinstance(own, flags.FlagResize):
        yield "onnx" if isinstance(own, onnx.OnnxResize) else "tosa"
    elif own.method.both_flags:
        yield NONCANONICAL  # TensorFlow forbids both flags, so no working model converts to them.
    if image.quantization and image.stored_zero in (image.dtype.lowest, image.dtype.highest):
        yield "zero_point"
    if own.run_time_inputs:
        yield from ("runtime", RUNTIME_PARAMETERS)
    if image.dynamic:
        yield "dynamic"


def _image_calls(operator: Operator) -> Iterator[Call]:
    yield from chain(calls.flag_calls(), onnx_calls.image_calls(), calls.tosa_calls())
    yield from chain(onnx_calls.image_refusals(), calls.flag_refusals(), calls.tosa_refusals())


_resize = partial(
    Operator,
    operands=[Operand("input")],
    infer=lambda call: [call.attributes.infer(call)],
    check_values=_check_values,
    reference=answers.primary_answer,
    computation=answers.computation,
    format_answers=answers.FORMAT_ANSWERS,
    tolerated_answers=answers.TOLERATED_ANSWERS,
    response=BLENDING.only_if(lambda case: case.attributes.mode != "cubic"),
    fill=lambda case, stream: [fill_image(case, stream, case.attributes.blends)],
    # A refusal's label is its whole name.
    words=lambda call: () if call.rule else call.attributes.words(call),
    tags=_tags,
    defects=DEFECTS,
)
RESIZE = _resize(
    name="resize",
    attributes=(flags.FlagResize, onnx.OnnxResize, tosa.TosaResize),
    parameters={"size": [I32], **forms.ONNX_PARAMETERS},
    integer_parameters=forms.integer_parameters,
    forms=forms.IMAGE_FORMS,
    readers=readers.IMAGE_READERS,
    calls=_image_calls,
    random_calls=calls.random_calls,
    rules=[onnx.POSITIVE_SCALE, flags.NOT_BOTH_FLAGS, tosa.DOWNSCALE],
    faults=faults.IMAGE_FAULTS,
    exemptions=[faults.ONLY_NEAREST],
)
RESIZE3D = _resize(
    name="resize3d",
    attributes=onnx.VolumeResize,
    parameters=forms.ONNX_PARAMETERS,
    forms=forms.VOLUME_FORMS,
    readers=readers.VOLUME_READERS,
    calls=onnx_calls.volume_calls,
    random_calls=onnx_calls.random_volumes,
    rules=[onnx.POSITIVE_SCALE],
    faults=faults.VOLUME_FAULTS,
)
