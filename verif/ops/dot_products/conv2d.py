"""conv2d: each output channel sums a window of all the channels of an image."""

from verif.core.graph import Value
from verif.ops.dot_products import convolution_family as family
from verif.ops.dot_products import nodes
from verif.ops.dot_products.convolution import OUTPUTS_LAST, Convolution
from verif.ops.dot_products.convolution_family import onnx_dense
from verif.ops.kit.nodes.forms import tf
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import FLOATS
from verif.ops.kit.windows import layout


def _tf_2d(write: Writer, image: Value, weights: Value, *bias: Value) -> Value:
    filters = layout.rearranged(write, weights, (1, 2, 3, 0))
    return family.tf_convolution(write, "Conv2D", image, filters, bias=bias)


_FORMS_2D = (
    tf(_tf_2d, FLOATS).named("Conv2D"),
    family.tflite_form(
        "CONV_2D",
        family.TFLITE_VERSIONS,
        options="Conv2DOptions",
        quantizedBiasType=nodes.named_bias_type,
    ),
    nodes.onnx_form(onnx_dense, "Conv"),
    *family.tosa_forms("CONV2D"),
)
CONV2D = family.convolving("conv2d", Convolution, _FORMS_2D).extended(
    faults=[OUTPUTS_LAST], defects=[family.SHORT_BIAS]
)
