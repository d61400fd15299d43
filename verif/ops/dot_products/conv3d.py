"""conv3d: each output channel sums a window of all the channels of a volume."""

from verif.core.defect import Defect
from verif.core.graph import Value
from verif.ops.dot_products import convolution_family as family
from verif.ops.dot_products import convolution_readers as readers
from verif.ops.dot_products import nodes
from verif.ops.dot_products.channels_first import with_channels_first
from verif.ops.dot_products.convolution import OUTPUTS_LAST, RIGHT, Volume
from verif.ops.dot_products.integer_sums import with_integer_sums
from verif.ops.dot_products.mixed_types import IEEE_AND_BF16
from verif.ops.kit.nodes.forms import tf
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import F32
from verif.ops.kit.windows import layout
from verif.ops.kit.windows.geometry import leaves_unread


def _tf_3d(write: Writer, image: Value, weights: Value, *bias: Value) -> Value:
    image, padding = layout.with_named_padding(write, image)
    filters = layout.rearranged(write, weights, (1, 2, 3, 4, 0))
    return family.tf_convolution(write, "Conv3D", image, filters, bias=bias, padding=padding)


_FORMS_3D = (
    tf(_tf_3d, IEEE_AND_BF16).named("Conv3D").unless(family.GROUPED),
    family.tflite_form("CONV_3D", {F32: 1}, nodes.Variants(), options="Conv3DOptions"),
    *family.ONNX_CONV,
    *family.tosa_forms("CONV3D"),
)
_CHANNELS_LAST = family.convolving("conv3d", Volume, _FORMS_3D, rank=3).extended(
    readers=[readers.CONV_3D],
    faults=[OUTPUTS_LAST],
    defects=[
        family.NO_DILATION,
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
CONV3D = with_channels_first(with_integer_sums(_CHANNELS_LAST, RIGHT), RIGHT.run)
