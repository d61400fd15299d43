"""Wrong implementations of resize, by kind."""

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
IMAGE_FAULTS = (*_SHARED, *images.FAULTS, *values.IMAGE_FAULTS, *validation.IMAGE_FAULTS)
VOLUME_FAULTS = (*_SHARED, *volumes.FAULTS)
