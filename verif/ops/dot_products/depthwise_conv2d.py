"""depthwise_conv2d: each output channel sums a window of one channel of an image."""

from verif.core.defect import Defect
from verif.core.fault import Fault
from verif.ops.dot_products import convolution_forms as forms
from verif.ops.dot_products.convolution import (
    Depthwise,
)
from verif.ops.dot_products.convolution_family import SHORT_BIAS, convolving
from verif.ops.dot_products.convolution_faults import (
    misreading_weights,
)
from verif.ops.kit import faults as common
from verif.ops.kit.types import F16

_FORMS = (
    forms.TF.named("DepthwiseConv2dNative"),
    forms.TFLITE.named("DEPTHWISE_CONV_2D"),
    forms.ONNX.named("Conv"),
    *forms.tosa_forms("DEPTHWISE_CONV2D"),
)
_FAULTS = (
    misreading_weights(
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
DEPTHWISE_CONV2D = convolving("depthwise_conv2d", Depthwise, _FORMS).extended(
    faults=_FAULTS,
    defects=[
        SHORT_BIAS,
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
            lambda case: case.dtype is F16 and case.data == "opposed",
        ),
    ],
)
