"""transpose_conv3d: each element of a volume adds a window to the output."""

from dataclasses import replace

from verif.core.graph import Value
from verif.ops.dot_products import convolution_family as family
from verif.ops.dot_products import convolution_readers as readers
from verif.ops.dot_products import nodes, transpose_conv2d
from verif.ops.dot_products.channels_first import with_channels_first
from verif.ops.dot_products.convolution import RIGHT, TransposedVolume
from verif.ops.dot_products.mixed_types import IEEE_AND_BF16
from verif.ops.kit.nodes.forms import tf
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import padded_shape
from verif.ops.kit.types import F32
from verif.ops.kit.windows import layout
from verif.ops.kit.windows.geometry import window_of

_OUTPUTS_THEN_INPUTS = (1, 2, 3, 0, 4)


def _uncut(write: Writer[TransposedVolume]) -> Writer[TransposedVolume]:
    """A padding that TensorFlow and TFLite have no name for is cut off a `valid` result."""
    case = write.case
    if case.attributes.padding in layout.TFLITE_PADDING:
        return write
    shape = padded_shape(case.outputs[0].shape, layout.stated_pads(case))
    whole = case.with_attributes(padding="valid", pads=None, output_size=shape[1:-1])
    return replace(write, case=whole.with_outputs(shape))


def _cut(write: Writer, whole: Value) -> Value:
    starts = tuple(axis.before for axis in window_of(write.case))
    return layout.cropped(write, whole, starts, write.case.outputs[0].shape[1:-1])


def _tf(write: Writer[TransposedVolume], image: Value, weights: Value, *bias: Value) -> Value:
    uncut, filters = _uncut(write), layout.rearranged(write, weights, _OUTPUTS_THEN_INPUTS)
    inputs = write.integers(uncut.case.outputs[0].shape), filters, image
    return _cut(write, family.tf_convolution(uncut, "Conv3DBackpropInputV2", *inputs, bias=bias))


def _tflite(write: Writer[TransposedVolume], image: Value, weights: Value, *bias: Value) -> Value:
    case = _uncut(write).case
    depth, height, width = case.attributes.dilations
    whole = write(
        "CONV_3D_TRANSPOSE",
        write.integers(case.outputs[0].shape),
        layout.rearranged(write, weights, _OUTPUTS_THEN_INPUTS),
        image,
        *bias,
        result=case.outputs[0],
        options="Conv3DOptions",
        dilationDFactor=depth,
        dilationHFactor=height,
        dilationWFactor=width,
        **family.tflite_options(case, case.attributes.padding),
    )
    return _cut(write, whole)


_FORMS = (
    tf(_tf, IEEE_AND_BF16).named("Conv3DBackpropInputV2").unless(family.GROUPED),
    nodes.tflite_layer(_tflite, "CONV_3D_TRANSPOSE", {F32: 1}, nodes.Variants()),
    replace(transpose_conv2d.ONNX_FORM, types=IEEE_AND_BF16),
)
_CHANNELS_LAST = family.convolving("transpose_conv3d", TransposedVolume, _FORMS, rank=3).extended(
    readers=[readers.CONV_3D_TRANSPOSE],
    faults=transpose_conv2d.OWN_FAULTS,
    defects=[
        replace(
            family.NO_DILATION,
            name="no_dilated_transposed_volume",
            reason="the CPU kernel of Conv3DBackpropInputV2 has no dilation",
        )
    ],
)
TRANSPOSE_CONV3D = with_channels_first(_CHANNELS_LAST, RIGHT.run)
