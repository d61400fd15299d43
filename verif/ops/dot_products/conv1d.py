"""conv1d: each output channel sums a window of the channels of a sequence."""

from verif.ops.dot_products import convolution_family as family
from verif.ops.dot_products.channels_first import with_channels_first
from verif.ops.dot_products.convolution import OUTPUTS_LAST, RIGHT, Line

CONV1D = with_channels_first(
    family.convolving("conv1d", Line, family.ONNX_CONV, rank=1).extended(faults=[OUTPUTS_LAST]),
    RIGHT.run,
)
