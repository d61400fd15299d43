"""conv2d: each output channel sums a window of all the channels of an image."""

from verif.core.graph import Value
from verif.ops.dot_products import convolution_forms as forms
from verif.ops.dot_products import nodes
from verif.ops.dot_products.convolution import Convolution
from verif.ops.dot_products.convolution_family import SHORT_BIAS, convolving
from verif.ops.dot_products.convolution_faults import OF_DENSE
from verif.ops.kit.nodes.forms import tf
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import FLOATS
from verif.ops.kit.windows import layout


def _tf(write: Writer, image: Value, weights: Value, *bias: Value) -> Value:
    filters = layout.rearranged(write, weights, (1, 2, 3, 0))
    return forms.tf_convolution(write, "Conv2D", image, filters, bias=bias)


def _tflite(write: Writer, *operands: Value) -> Value:
    return forms.tflite_convolution(
        write,
        "CONV_2D",
        operands,
        options="Conv2DOptions",
        version=forms.TFLITE_VERSIONS[write.case.dtype],
        quantizedBiasType=nodes.named_bias_type(write.case),
    )


_FORMS = (
    tf(_tf, FLOATS).named("Conv2D"),
    forms.tflite_form(_tflite, "CONV_2D"),
    forms.ONNX_DENSE,
    *forms.tosa_forms("CONV2D"),
)
CONV2D = convolving("conv2d", Convolution, _FORMS).extended(faults=OF_DENSE, defects=[SHORT_BIAS])
