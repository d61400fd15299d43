"""Faults that refuse a valid model, or run one that breaks a rule."""

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.fault import Exemption, Fault, only_formats, only_types
from verif.ops.kit.faults import refusing
from verif.core.fault import Condition
from verif.ops.kit.rules import accepted
from verif.ops.resize.conventions import convention
from verif.ops.resize.faults.kit import ONNX_ONLY, TOSA_ONLY, any_axis, shrinks

_CONSTANT_IN_TOSA = Exemption(
    "TOSA 1.0 needs constant parameters and shapes", lambda _, format_name: format_name == "tosa"
)
_TOSA_TYPES = only_types(
    [DType.I8, DType.I16, DType.F16, DType.BF16, DType.F32],
    "RESIZE has no such type: those models run it on i8 or i16",
)


def _refuses(name: str, what: str, applies: Condition, *exemptions: Exemption) -> Fault:
    return Fault(f"{name}_refused", f"{what} is refused", refusing, applies, exemptions)


def _accepts(name: str, what: str, applies: Condition, *exemptions: Exemption) -> Fault:
    explanation = f"a model with {what} runs instead of being refused"
    return accepted(f"{name}_accepted", explanation, applies, *exemptions)


def _is_sixteenth(case: Case) -> bool:
    if convention(case.attributes) != "tosa":
        return False
    scale = case.attributes["scale"]
    return any(d == 16 * n for n, d in zip(scale[::2], scale[1::2], strict=True))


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
    _accepts(
        "scales_with_sizes",
        "both scales and sizes",
        lambda case: {"scales", "sizes"} <= case.attributes.keys(),
        *ONNX_ONLY,
    ),
    _accepts(
        "non_positive_scale",
        "a scale of zero or less",
        lambda case: min(case.attributes.get("scales", (1,))) <= 0,
        *ONNX_ONLY,
    ),
]
IMAGE_FAULTS = [
    _accepts(
        "both_flags",
        "both align_corners and half_pixel",
        lambda case: case.attributes.get("align_corners") and case.attributes["half_pixel"],
        only_formats(["tf", "tflite"], "only TensorFlow and TFLite have the flags"),
    ),
    _accepts("sixteenth", "a downscale of exactly 1/16", _is_sixteenth, TOSA_ONLY, _TOSA_TYPES),
]
