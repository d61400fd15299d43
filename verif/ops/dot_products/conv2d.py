"""conv2d: each output channel sums a window of all the channels of an image."""

from verif.ops.dot_products import convolution_forms as forms
from verif.ops.dot_products.convolution import (
    Convolution,
)
from verif.ops.dot_products.convolution_family import SHORT_BIAS, convolving
from verif.ops.dot_products.convolution_faults import (
    OF_DENSE,
)

_FORMS = (
    forms.TF.named("Conv2D"),
    forms.TFLITE.named("CONV_2D"),
    forms.ONNX.named("Conv"),
    *forms.tosa_forms("CONV2D"),
)
CONV2D = convolving("conv2d", Convolution, _FORMS).extended(faults=OF_DENSE, defects=[SHORT_BIAS])
