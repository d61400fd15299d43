"""Where runtimes depart from the specifications, or from TOSA's accuracy rules, by operator."""

from collections.abc import Callable

from verif.core.case import Case
from verif.core.operator import Defect
from verif.ops.kit.arithmetic.defects import litert_clamps_infinity
from verif.ops.kit.types import F16, F32, QI16

_XNNPACK = "litert-xnnpack"
_VERSIONS = {"tensorflow": "2.20", "onnxruntime": "1.32", "litert": "2.4.1", _XNNPACK: "2.4.1"}
_WIDE = ("exponents", "spots")
_ORDINARY = ("distinct", "infinities", "nan", *_WIDE)


def _defect(name: str, device: str, reason: str, applies: Callable[[Case], bool]) -> Defect:
    return Defect(name, device, _VERSIONS[device], reason, applies)


def _f32(*patterns: str) -> Callable[[Case], bool]:
    return lambda case: case.dtype is F32 and case.data in patterns and not case.expects_refusal


def _is_erf_form(case: Case) -> bool:
    return _f32(*_ORDINARY)(case) and case.attributes.get("approximate") != "tanh"


def _runs_other_scale(device: str) -> Defect:
    reason = "a qi8 output runs with a scale other than the one that TFLite's specification fixes"
    return _defect("fixed_scale_unchecked", device, reason, lambda c: c.id.endswith("_qi8_scale"))


_EIGEN_ERF = _defect(
    "erf_past_5_ulps",
    "tensorflow",
    "an f32 Erf is now and then more than 5 ulps off for sizes from 2.2 to 3.9",
    _is_erf_form,
)
_LARGE_ANGLE = _defect(
    "large_angle_gives_nan",
    _XNNPACK,
    "an f32 sine or cosine of more than about 1.8e15 is NaN",
    _f32("edges", "exponents"),
)

BY_OPERATOR: dict[str, tuple[Defect, ...]] = {
    "negate": (_defect("negated_zero_is_positive", _XNNPACK, "NEG of +0 is +0", _f32("edges")),),
    "rcp": (
        litert_clamps_infinity(_f32("edges")),
        _defect(
            "reciprocal_past_1_ulp",
            "tensorflow",
            "an f32 Reciprocal is more than 1 ulp off for about one input in twelve",
            _f32("edges", *_ORDINARY),
        ),
    ),
    "rsqrt": (
        _defect(
            "rsqrt_fails_at_the_ends",
            _XNNPACK,
            "an f32 RSQRT is NaN at zero, and wrong for subnormals and the largest numbers",
            _f32("edges", "exponents"),
        ),
    ),
    "exp": (
        _defect("exp_of_nan_is_zero", _XNNPACK, "an f32 EXP of NaN is 0", _f32("nan")),
        _defect(
            "exp_overflows_early",
            _XNNPACK,
            "an f32 EXP is infinite from 88.38, though results are finite up to 88.72",
            _f32(*_WIDE),
        ),
    ),
    "log": (
        _defect(
            "log_is_inexact",
            _XNNPACK,
            "an f32 LOG is outside TOSA's bound near 1 and for the largest numbers, "
            "and is finite for infinity and NaN",
            _f32("edges", *_ORDINARY),
        ),
    ),
    "sin": (_LARGE_ANGLE,),
    "cos": (_LARGE_ANGLE,),
    "erf": (_EIGEN_ERF,),
    "sigmoid": (
        _defect(
            "sigmoid_tail_cancels",
            "onnxruntime",
            "Sigmoid has only an absolute error, so results below 0.1 lose their last digits",
            lambda case: case.dtype is QI16 or _f32("edges", *_ORDINARY)(case),
        ),
        _defect(
            "sigmoid_tail_is_exp",
            "litert",
            "below -9 an f32 LOGISTIC returns e^x, which is up to 1.2e-4 of itself too high",
            _f32(*_WIDE),
        ),
        _defect(
            "sigmoid_tail_is_coarse",
            _XNNPACK,
            "an f32 LOGISTIC loses most of its digits from -80 to -87",
            _f32(*_WIDE),
        ),
        _defect(
            "sigmoid_past_2_ulps",
            "tensorflow",
            "an f32 Sigmoid just above one half is, very rarely, more than 2 ulps off",
            _f32(*_ORDINARY),
        ),
        _runs_other_scale(_XNNPACK),
    ),
    "tanh": (_runs_other_scale("litert"), _runs_other_scale(_XNNPACK)),
    "gelu": (
        _EIGEN_ERF,
        _defect(
            "gelu_tail_is_inexact",
            _XNNPACK,
            "an f32 GELU from -5 to -3.5 is, rarely, further off than an erf of 5 ulps allows",
            _is_erf_form,
        ),
        _defect(
            "gelu_keeps_minus_infinity",
            _XNNPACK,
            "the tanh form of an f16 GELU gives minus infinity for minus infinity",
            lambda case: (
                case.dtype is F16
                and case.data in ("every", "infinities")
                and case.attributes.get("approximate") == "tanh"
            ),
        ),
    ),
}
