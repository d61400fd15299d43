"""conv2d: each output channel sums a window of all the channels of an image."""

from verif.core.graph import Value
from verif.ops.dot_products import convolution_family as family
from verif.ops.dot_products import convolution_readers as readers
from verif.ops.dot_products import nodes
from verif.ops.dot_products.channels_first import TRANSLATION, with_channels_first
from verif.ops.dot_products.convolution import OUTPUTS_LAST, RIGHT, Forward
from verif.ops.dot_products.float_ends import FloatEnds, with_float_ends
from verif.ops.dot_products.integer_sums import TosaZeroPoints, with_integer_sums
from verif.ops.dot_products.mixed_types import IEEE_AND_BF16
from verif.ops.kit.nodes.forms import tf
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.windows import layout


class Plane(Forward, FloatEnds, TosaZeroPoints):
    pass


def _tf_2d(write: Writer, image: Value, weights: Value, *bias: Value) -> Value:
    filters = layout.rearranged(write, weights, (1, 2, 3, 0))
    return family.tf_convolution(write, "Conv2D", image, filters, bias=bias)


_FORMS_2D = (
    tf(_tf_2d, IEEE_AND_BF16).named("Conv2D"),
    family.tflite_form(
        "CONV_2D",
        family.TFLITE_VERSIONS,
        nodes.Variants(
            hybrid=2, hybrid_per_channel=5, narrow_bias=8, grouped=6, nibbles=7, words_by_nibbles=7
        ),
        options="Conv2DOptions",
        quantizedBiasType=nodes.named_bias_type,
    ),
    *family.ONNX_CONV,
    *family.tosa_forms("CONV2D"),
)
_CHANNELS_LAST = family.convolving("conv2d", Plane, _FORMS_2D).extended(
    readers=[readers.CONV_2D], faults=[OUTPUTS_LAST], defects=[family.SHORT_BIAS]
)
CONV2D = with_float_ends(
    with_channels_first(with_integer_sums(_CHANNELS_LAST, RIGHT), RIGHT.run),
    TRANSLATION.running(RIGHT.run),
)
