"""transpose_conv1d: each element of a sequence adds a window to the output."""

from verif.ops.dot_products import convolution_family as family
from verif.ops.dot_products import transpose_conv2d
from verif.ops.dot_products.channels_first import with_channels_first
from verif.ops.dot_products.convolution import RIGHT, TransposedLine

_CHANNELS_LAST = family.convolving(
    "transpose_conv1d", TransposedLine, [transpose_conv2d.ONNX_FORM], rank=1
).extended(faults=transpose_conv2d.OWN_FAULTS)
TRANSPOSE_CONV1D = with_channels_first(_CHANNELS_LAST, RIGHT.run)
