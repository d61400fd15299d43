"""Wrong implementations of resize, by kind."""

from verif.core.dtypes import DType
from verif.core.fault import Exemption
from verif.ops.resize.faults import (
    addressing,
    coordinates,
    images,
    kernels,
    parameters,
    validation,
    values,
    volumes,
)

_SHARED = (
    *coordinates.FAULTS,
    *kernels.FAULTS,
    *parameters.FAULTS,
    *addressing.FAULTS,
    *values.FAULTS,
    *validation.FAULTS,
)
IMAGE_FAULTS = (*_SHARED, *images.FAULTS, *values.IMAGE_FAULTS)
VOLUME_FAULTS = (*_SHARED, *volumes.FAULTS)
ONLY_NEAREST = Exemption(
    "TFLite has no f16 bilinear, and its nearest cannot have this fault", [DType.F16], ["tflite"]
).of(
    "antialias_forced both_flags_accepted edge_reads_zero edge_reflected half_pixel_not_taken_back "
    "linear_as_nearest low_edge_wraps negative_coordinate_truncated rounded_between_axes "
    "tiles_of_16_lack_overlap tiles_of_256_lack_overlap weights_cut_to_4_bits "
    "weights_cut_to_8_bits weights_cut_to_11_bits weights_swapped"
)
