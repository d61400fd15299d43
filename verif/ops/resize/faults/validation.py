"""Faults that refuse a valid model, or run one that breaks a rule."""

from verif.core.fault import Condition, Exemption, Fault
from verif.ops.kit.faults import accepting, refusing
from verif.ops.resize.faults.kit import ONNX_ONLY, any_axis, both, shrinks, states

_CONSTANT_IN_TOSA = Exemption("TOSA 1.0 needs constant parameters and shapes", formats=["tosa"])


def _refuses(name: str, what: str, applies: Condition, *exemptions: Exemption) -> Fault:
    return Fault(f"{name}_refused", f"{what} is refused", refusing, applies, exemptions)


FAULTS = [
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
