"""What a resize means by an attribute that it leaves out. Each convention has its own."""

from collections.abc import Callable

from verif.core.case import Case
from verif.ops.resize.conventions import convention


def _in_onnx(value: object, in_opset_10: object = None) -> Callable[[Case], object]:
    def default(case: Case) -> object:
        if convention(case.attributes) != "onnx":
            return None
        return in_opset_10 if in_opset_10 and case.attributes["opset"] == 10 else value

    return default


def _flag(case: Case) -> bool | None:
    return False if convention(case.attributes) == "flags" else None


OF_ONNX = {
    "mode": _in_onnx("nearest"),
    "coordinate_transformation_mode": _in_onnx("half_pixel", "asymmetric"),
    "nearest_mode": _in_onnx("round_prefer_floor", "floor"),
    "cubic_coeff_a": _in_onnx(-0.75),
    "exclude_outside": _in_onnx(0),
    "antialias": _in_onnx(0),
    "extrapolation_value": _in_onnx(0.0),
    "keep_aspect_ratio_policy": _in_onnx("stretch"),
}
OF_IMAGES = OF_ONNX | {"align_corners": _flag, "half_pixel": _flag}
