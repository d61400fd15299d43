"""Where runtimes depart from the specifications, or from the bounds, by operator.

Only TOSA states an accuracy, so another runtime that misses a bound by a few places is tolerated.
Each bug marks the elements that it can spoil, and all others must be right.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.defect import Defect
from verif.ops.kit.defects import litert_clamps_infinity
from verif.ops.kit.types import F16, F32, QI8, QI16

Applies = Callable[[Case], bool]
Elements = Callable[[Array, Array, Array], Array]
_XNNPACK = "litert-xnnpack"
_VERSIONS = {
    "tensorflow": "2.20",
    "onnxruntime-unoptimized": "1.32",
    "litert": "2.4.1",
    _XNNPACK: "2.4.1",
}
_WIDE = ("exponents", "spots")
_ORDINARY = ("distinct", "infinities", "nan", *_WIDE)


def _bug(name: str, device: str, reason: str, applies: Applies, elements: Elements) -> Defect:
    return replace(_tolerated(name, device, reason, applies), kind="bug", elements=elements)


def _tolerated(name: str, device: str, reason: str, applies: Applies) -> Defect:
    """All but LiteRT's reference kernels are chosen by the processor's vector instructions."""
    version, varies = _VERSIONS[device], device != "litert"
    return Defect(name, device, version, reason, applies, "tolerated", depends_on_processor=varies)


def _typed(dtype: DType, *patterns: str) -> Applies:
    return lambda case: case.dtype is dtype and case.data in patterns and not case.expects_refusal


def _f32(*patterns: str) -> Applies:
    return _typed(F32, *patterns)


def _is_erf_form(case: Case) -> bool:
    return _f32(*_ORDINARY)(case) and case.attributes.get("approximate") != "tanh"


def _runs_other_scale(device: str) -> Defect:
    return Defect(
        "fixed_scale_unchecked",
        device,
        _VERSIONS[device],
        "a qi8 output runs with a scale other than the one that TFLite's specification fixes",
        lambda case: case.expects_refusal and case.dtype is QI8,
        "tolerated",
    )


_EIGEN_ERF = _tolerated(
    "erf_past_5_ulps",
    "tensorflow",
    "an f32 Erf is now and then more than 5 ulps off for sizes from 2.2 to 3.9",
    _is_erf_form,
)
_LARGE_ANGLE = _bug(
    "large_angle_is_no_sine",
    _XNNPACK,
    "an f32 sine or cosine of more than 2^24 can be far outside [-1, 1], or NaN",
    _f32("edges", "exponents"),
    lambda x, got, right: abs(x) > 2**24,
)

BY_OPERATOR: dict[str, tuple[Defect, ...]] = {
    "negate": (_tolerated("negated_zero_is_positive", _XNNPACK, "NEG of +0 is +0", _f32("edges")),),
    "rcp": (
        litert_clamps_infinity(_f32("edges")),
        _tolerated(
            "reciprocal_past_1_ulp",
            "tensorflow",
            "an f32 Reciprocal is more than 1 ulp off for about one input in twelve",
            _f32("edges", *_ORDINARY),
        ),
        _bug(
            "reciprocal_of_subnormal_fails",
            "tensorflow",
            "an f32 Reciprocal of a subnormal is the infinity of the other sign, or NaN in 2.22",
            _f32("edges"),
            lambda x, got, right: (x != 0) & (abs(x) < F32.smallest_normal) & ~np.isfinite(got),
        ),
    ),
    "rsqrt": (
        _bug(
            "rsqrt_fails_at_the_ends",
            _XNNPACK,
            "an f32 RSQRT is NaN for zero and subnormals, and half too high past 2^126",
            _f32("edges", "exponents"),
            lambda x, got, right: (abs(x) < F32.smallest_normal) | (x > 2.0**126),
        ),
    ),
    "exp": (
        _tolerated("exp_of_nan_is_zero", _XNNPACK, "an f32 EXP of NaN is 0", _f32("nan")),
        _bug(
            "exp_overflows_early",
            _XNNPACK,
            "an f32 EXP is infinite from 88.38, though results are finite up to 88.72",
            _f32(*_WIDE),
            lambda x, got, right: (x > 88.37) & (got == np.inf),
        ),
    ),
    "log": (
        _tolerated("log_of_nan_is_finite", _XNNPACK, "an f32 LOG of NaN is finite", _f32("nan")),
        _tolerated(
            "log_is_inexact",
            _XNNPACK,
            "an f32 LOG near 1 is up to 2.4e-7 off",
            _f32("distinct", "spots"),
        ),
        _bug(
            "log_fails_at_the_top",
            _XNNPACK,
            "an f32 LOG is wrong past 2^127, and finite for infinity",
            _f32("edges", "infinities", "exponents"),
            lambda x, got, right: x > 2.0**127,
        ),
    ),
    "sin": (_LARGE_ANGLE,),
    "cos": (_LARGE_ANGLE,),
    "erf": (_EIGEN_ERF,),
    "sigmoid": (
        _tolerated(
            "sigmoid_tail_cancels",
            "onnxruntime-unoptimized",
            "Sigmoid has only an absolute error, so results below 0.1 lose their last digits",
            lambda case: case.dtype in (F32, QI16) and not case.expects_refusal,
        ),
        _tolerated(
            "sigmoid_tail_is_exp",
            "litert",
            "below -9 an f32 LOGISTIC returns e^x, up to 1.2e-4 of itself too high",
            _f32(*_WIDE),
        ),
        _tolerated(
            "sigmoid_tail_is_coarse",
            _XNNPACK,
            "an f32 LOGISTIC loses most of its digits from -76 to -87",
            _f32(*_WIDE),
        ),
        _tolerated(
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
        _tolerated(
            "gelu_tail_is_inexact",
            _XNNPACK,
            "an f32 GELU from -5 to -3.5 is, rarely, outside an erf's 5 ulps",
            _is_erf_form,
        ),
        _tolerated(
            "gelu_keeps_minus_infinity",
            _XNNPACK,
            "the tanh form of an f16 GELU gives minus infinity for minus infinity",
            lambda case: (
                _typed(F16, "every", "infinities")(case)
                and case.attributes.get("approximate") == "tanh"
            ),
        ),
    ),
}
