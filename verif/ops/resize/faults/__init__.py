"""Wrong implementations of resize. Those here refuse a valid model, or run a broken one."""

from verif.core.dtypes import DType
from verif.core.fault import Condition, Exemption, Fault
from verif.ops.kit.faults import accepting, refusing
from verif.ops.resize.faults import addressing, coordinates, kernels, values
from verif.ops.resize.faults.kit import ONNX_ONLY, any_axis, both, shrinks, states

_CONSTANT_IN_TOSA = Exemption("TOSA 1.0 needs constant parameters and shapes", formats=["tosa"])


def _refuses(name: str, what: str, applies: Condition, *exemptions: Exemption) -> Fault:
    return Fault(f"{name}_refused", f"{what} is refused", refusing, applies, exemptions)


_VALIDATION = [
    _refuses("downscale", "a downscale", shrinks),
    _refuses(
        "fractional_upscale",
        "an upscale by other than a whole number",
        any_axis(lambda axis: axis.count > axis.length and axis.count % axis.length),
    ),
    _refuses(
        "run_time_size",
        "a size or scale that arrives at run time",
        lambda case: len(case.operands) > 1,
        _CONSTANT_IN_TOSA,
    ),
    _refuses(
        "unknown_length",
        "an input with an unknown length",
        lambda case: case.operands[0].dynamic,
        _CONSTANT_IN_TOSA,
    ),
    # Its rule also forbids giving neither, which is another check.
    Fault(
        "scales_with_sizes_accepted",
        "a model with both scales and sizes runs instead of being refused",
        accepting,
        both(states("scales"), states("sizes")),
        ONNX_ONLY,
        on_refusals=True,
    ),
]
_SHARED = (*coordinates.FAULTS, *kernels.FAULTS, *addressing.FAULTS, *values.FAULTS, *_VALIDATION)
IMAGE_FAULTS = (*_SHARED, *coordinates.IMAGE_FAULTS, *values.IMAGE_FAULTS, *addressing.IMAGE_FAULTS)
VOLUME_FAULTS = (*_SHARED, *addressing.VOLUME_FAULTS)
ONLY_NEAREST = Exemption(
    "TFLite has no f16 bilinear, and its nearest cannot have this fault", [DType.F16], ["tflite"]
).of(
    "antialias_forced both_flags_accepted edge_reads_zero edge_reflected half_pixel_not_taken_back "
    "linear_as_nearest low_edge_wraps negative_coordinate_truncated rounded_between_axes "
    "tiles_of_16_lack_overlap tiles_of_256_lack_overlap weights_cut_to_4_bits "
    "weights_cut_to_8_bits weights_cut_to_11_bits weights_swapped"
)
