"""Wrong implementations of resize, by kind."""

from dataclasses import replace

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
_ONLY_NEAREST = Exemption(
    "TFLite has no f16 bilinear, and its nearest cannot have this fault",
    lambda dtype, format_name: dtype is DType.F16 and format_name == "tflite",
)
_OF_BLENDS = (
    "antialias_forced",
    "both_flags_accepted",
    "edge_reads_zero",
    "edge_reflected",
    "half_pixel_not_taken_back",
    "linear_as_nearest",
    "low_edge_wraps",
    "negative_coordinate_truncated",
    "rounded_between_axes",
    "tiles_of_",
    "weights_cut_to_",
    "weights_swapped",
)
IMAGE_FAULTS = tuple(
    replace(fault, exemptions=(*fault.exemptions, _ONLY_NEAREST))
    if fault.name.startswith(_OF_BLENDS)
    else fault
    for fault in (*_SHARED, *images.FAULTS, *values.IMAGE_FAULTS, *validation.IMAGE_FAULTS)
)
VOLUME_FAULTS = (*_SHARED, *volumes.FAULTS)
