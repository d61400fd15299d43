"""depthwise_conv2d: each output channel sums a window of one channel of an image."""

from verif.core.defect import Defect
from verif.core.fault import Fault
from verif.core.graph import Value
from verif.ops.dot_products import convolution_family as family
from verif.ops.dot_products import convolution_readers as readers
from verif.ops.dot_products import nodes
from verif.ops.dot_products.convolution import RIGHT, Depthwise
from verif.ops.dot_products.integer_sums import with_integer_sums
from verif.ops.dot_products.mixed_types import IEEE_AND_BF16, is_hybrid
from verif.ops.dot_products.reference import terms_of
from verif.ops.kit import faults as common
from verif.ops.kit.arithmetic.quantization import scale_of
from verif.ops.kit.defects import in_both_literts
from verif.ops.kit.nodes.forms import tf
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import BF16, F16
from verif.ops.kit.windows import layout


def _by_channel(write: Writer[Depthwise], weights: Value) -> Value:
    """By row, column, input channel and multiplier."""
    (_, *kernel, channels), multiplier = weights.spec.shape, write.attributes.depth_multiplier
    shape = (*kernel, channels // multiplier, multiplier)
    if weights.data is None:
        return write.reshaped(weights, shape)
    spec = weights.spec
    return write.graph.constant(weights.data.reshape(shape), spec.dtype, spec.quantization)


def _tf(write: Writer, image: Value, weights: Value, *bias: Value) -> Value:
    filters = _by_channel(write, weights)
    return family.tf_convolution(write, "DepthwiseConv2dNative", image, filters, bias=bias)


def _onnx(write: Writer[Depthwise], image: Value, weights: Value, *bias: Value) -> Value:
    group = weights.spec.shape[-1] // write.attributes.depth_multiplier
    filters = layout.rearranged(write, weights, (3, 0, 1, 2))
    image = layout.channels_first(write, image)
    made = family.onnx_convolution(write, "Conv", image, filters, *bias, group=group)
    return layout.channels_last(write, made)


_FORMS = (
    tf(_tf, IEEE_AND_BF16).named("DepthwiseConv2dNative"),
    family.tflite_form(
        "DEPTHWISE_CONV_2D",
        family.TFLITE_VERSIONS,
        nodes.Variants(hybrid=4, hybrid_per_channel=6, nibbles=7),
        options="DepthwiseConv2DOptions",
        depthMultiplier=lambda case: case.attributes.depth_multiplier,
    ),
    nodes.onnx_form(_onnx, "Conv"),
    *family.tosa_forms("DEPTHWISE_CONV2D", _by_channel),
)
_FAULTS = (
    RIGHT.misreading_weights(
        "multiplier_outermost",
        "the weights are read by multiplier and then by input channel",
        lambda case, weights: weights.reshape(
            *weights.shape[:-1], case.attributes.depth_multiplier, -1
        ).mT.reshape(weights.shape),
        lambda case: 1 < case.attributes.depth_multiplier < case.outputs[0].shape[-1],
    ),
    Fault(
        "multiplier_refused",
        "a depth multiplier above 1 is refused",
        common.refusing,
        lambda case: case.attributes.depth_multiplier > 1,
    ),
)
_LAYER = family.convolving("depthwise_conv2d", Depthwise, _FORMS).extended(
    readers=[readers.DEPTHWISE_CONV_2D],
    faults=_FAULTS,
    defects=[
        family.SHORT_BIAS,
        *in_both_literts(
            "hybrid_depthwise_reads_past_scale",
            "a hybrid DEPTHWISE_CONV_2D with one weight scale reads one for each channel",
            lambda case: (
                is_hybrid(case) and scale_of(case.operands[1]).size < case.outputs[0].shape[-1]
            ),
            "unsafe",
        ),
        Defect(
            "no_unequal_depthwise_strides",
            "tensorflow",
            "2.20",
            "DepthwiseConv2dNative has no kernel for strides that differ",
            lambda case: len(set(case.attributes.strides)) > 1,
            "gap",
        ),
        Defect(
            "convolution_sums_in_f16",
            "tensorflow",
            "2.20",
            "DepthwiseConv2dNative keeps an f16 sum in f16, so a long one stops growing",
            lambda case: case.dtype is F16 and terms_of(case) > 256,
        ),
        Defect(
            "convolution_sums_in_bf16",
            "tensorflow",
            "2.20",
            "DepthwiseConv2dNative keeps a bf16 sum in bf16, so a long one stops growing",
            lambda case: case.dtype is BF16 and terms_of(case) > 256,
        ),
    ],
)
DEPTHWISE_CONV2D = with_integer_sums(_LAYER, RIGHT)
