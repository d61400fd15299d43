"""conv3d: each output channel sums a window of all the channels of a volume."""

from verif.core.defect import Defect
from verif.core.graph import Value
from verif.ops.dot_products import convolution_forms as forms
from verif.ops.dot_products.convolution import Volume
from verif.ops.dot_products.convolution_family import NO_DILATION, convolving
from verif.ops.dot_products.convolution_faults import OF_DENSE
from verif.ops.kit.nodes.forms import tf, tflite
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import F32, FLOATS
from verif.ops.kit.windows import layout
from verif.ops.kit.windows.geometry import leaves_unread


def _tf(write: Writer, image: Value, weights: Value, *bias: Value) -> Value:
    image, padding = layout.with_named_padding(write, image)
    filters = layout.rearranged(write, weights, (1, 2, 3, 4, 0))
    return forms.tf_convolution(write, "Conv3D", image, filters, bias=bias, padding=padding)


def _tflite(write: Writer, *operands: Value) -> Value:
    return forms.tflite_convolution(write, "CONV_3D", operands, options="Conv3DOptions")


_FORMS = (
    tf(_tf, FLOATS).named("Conv3D"),
    tflite(_tflite, {F32: 1}).named("CONV_3D"),
    forms.ONNX_DENSE,
    *forms.tosa_forms("CONV3D"),
)
CONV3D = convolving("conv3d", Volume, _FORMS, rank=3).extended(
    faults=OF_DENSE,
    defects=[
        NO_DILATION,
        Defect(
            "conv3d_padding_below_zero",
            "tensorflow",
            "2.20",
            "where the stride exceeds the kernel, SAME pads by less than zero and shifts windows",
            lambda case: case.attributes.padding == "same" and leaves_unread(case) >= 2,
        ),
        Defect(
            "conv3d_clamps_nan",
            "litert-xnnpack",
            "2.4.1",
            "the optimized CONV_3D turns NaN and infinity into the largest finite value",
            lambda case: case.data == "special",
            "tolerated",
        ),
    ],
)
