"""conv3d: each output channel sums a window of all the channels of a volume."""

from dataclasses import replace

from verif.core.defect import Defect
from verif.ops.dot_products import convolution_forms as forms
from verif.ops.dot_products.convolution import (
    Volume,
)
from verif.ops.dot_products.convolution_family import NO_DILATION, convolving
from verif.ops.dot_products.convolution_faults import (
    OF_DENSE,
)
from verif.ops.kit.types import F32
from verif.ops.kit.windows.geometry import (
    leaves_unread,
)

_FORMS = (
    forms.TF.named("Conv3D"),
    replace(forms.TFLITE, types=[F32]).named("CONV_3D"),
    forms.ONNX.named("Conv"),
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
