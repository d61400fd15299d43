"""Where runtimes depart from the specifications, or from the bounds, by operator.

Only TOSA states an accuracy, so another runtime that misses a bound by a few places breaks no rule
of its format. Each defect marks the elements that it can spoil, and all others must be right.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.operator import Defect
from verif.ops.kit.arithmetic.bounds import ulp
from verif.ops.kit.defects import litert_clamps_infinity
from verif.ops.kit.types import F16, F32, QI16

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
_TOSAS = "the bound is TOSA's, as the format states none"


def _defect(
    name: str, device: str, reason: str, applies: Callable[[Case], bool], elements: Elements | None
) -> Defect:
    return Defect(name, device, _VERSIONS[device], reason, applies, elements=elements)


def _typed(dtype: DType, *patterns: str) -> Callable[[Case], bool]:
    return lambda case: case.dtype is dtype and case.data in patterns and not case.expects_refusal


def _f32(*patterns: str) -> Callable[[Case], bool]:
    return _typed(F32, *patterns)


def _is_erf_form(case: Case) -> bool:
    return _f32(*_ORDINARY)(case) and case.attributes.get("approximate") != "tanh"


def _near(low: float, high: float, ulps: float = 0, plus: float = 0) -> Elements:
    """Inputs from `low` to `high`, whose results are at most so far off."""
    return lambda x, got, right: (
        (low <= x) & (x <= high) & (abs(got - right) <= ulps * ulp(right, F32) + plus)
    )


def _runs_other_scale(device: str) -> Defect:
    reason = "a qi8 output runs with a scale other than the one that TFLite's specification fixes"
    return _defect(
        "fixed_scale_unchecked", device, reason, lambda c: c.id.endswith("_qi8_scale"), None
    )


_EIGEN_ERF = _defect(
    "erf_past_5_ulps",
    "tensorflow",
    f"an f32 Erf is now and then more than 5 ulps off for sizes from 2.2 to 3.9; {_TOSAS}",
    _is_erf_form,
    lambda x, got, right: _near(2.2, 3.9, ulps=8)(abs(x), got, right),
)
_LARGE_ANGLE = _defect(
    "large_angle_is_no_sine",
    _XNNPACK,
    "an f32 sine or cosine of more than 2^24 can be far outside [-1, 1], or NaN",
    _f32("edges", "exponents"),
    lambda x, got, right: abs(x) > 2**24,
)
_SIGMOID_TAIL = _defect(
    "sigmoid_tail_cancels",
    "onnxruntime-unoptimized",
    f"Sigmoid has only an absolute error, so results below 0.1 lose their last digits; {_TOSAS}",
    _f32("edges", *_ORDINARY),
    _near(-88, -2, plus=2**-22),
)

BY_OPERATOR: dict[str, tuple[Defect, ...]] = {
    "negate": (
        _defect(
            "negated_zero_is_positive",
            _XNNPACK,
            "NEG of +0 is +0",
            _f32("edges"),
            _near(0, 0),
        ),
    ),
    "rcp": (
        litert_clamps_infinity(_f32("edges")),
        _defect(
            "reciprocal_past_1_ulp",
            "tensorflow",
            f"an f32 Reciprocal is more than 1 ulp off for about one input in twelve; {_TOSAS}",
            _f32("edges", *_ORDINARY),
            _near(-np.inf, np.inf, ulps=4),
        ),
        _defect(
            "reciprocal_of_subnormal_fails",
            "tensorflow",
            "an f32 Reciprocal of a subnormal is the infinity of the other sign, or NaN in 2.22",
            _f32("edges"),
            lambda x, got, right: (x != 0) & (abs(x) < F32.smallest_normal) & ~np.isfinite(got),
        ),
    ),
    "rsqrt": (
        _defect(
            "rsqrt_fails_at_the_ends",
            _XNNPACK,
            "an f32 RSQRT is NaN for zero and subnormals, and half too high past 2^126",
            _f32("edges", "exponents"),
            lambda x, got, right: (abs(x) < F32.smallest_normal) | (x > 2.0**126),
        ),
    ),
    "exp": (
        _defect(
            "exp_of_nan_is_zero",
            _XNNPACK,
            "an f32 EXP of NaN is 0",
            _f32("nan"),
            lambda x, got, right: np.isnan(x),
        ),
        _defect(
            "exp_overflows_early",
            _XNNPACK,
            "an f32 EXP is infinite from 88.38, though results are finite up to 88.72",
            _f32(*_WIDE),
            lambda x, got, right: (x > 88.37) & (got == np.inf),
        ),
    ),
    "log": (
        _defect(
            "log_is_inexact",
            _XNNPACK,
            f"an f32 LOG near 1 is up to 2.4e-7 off; {_TOSAS}",
            _f32("edges", *_ORDINARY),
            _near(0.75, 1.25, plus=2**-22),
        ),
        _defect(
            "log_fails_at_the_top",
            _XNNPACK,
            "an f32 LOG is wrong past 2^127, and finite for infinity and NaN",
            _f32("edges", "infinities", "nan", "exponents"),
            lambda x, got, right: ~(abs(x) <= 2.0**127),
        ),
    ),
    "sin": (_LARGE_ANGLE,),
    "cos": (_LARGE_ANGLE,),
    "erf": (_EIGEN_ERF,),
    "sigmoid": (
        _SIGMOID_TAIL,
        replace(
            _SIGMOID_TAIL,
            applies=_typed(QI16, "distinct", "sweep", "every"),
            elements=_near(QI16.lowest, 0, plus=1),
        ),
        _defect(
            "sigmoid_tail_is_exp",
            "litert",
            f"below -9 an f32 LOGISTIC returns e^x, up to 1.2e-4 of itself too high; {_TOSAS}",
            _f32(*_WIDE),
            _near(-14, -9, ulps=2**11),
        ),
        _defect(
            "sigmoid_tail_is_coarse",
            _XNNPACK,
            "an f32 LOGISTIC loses most of its digits from -76 to -87",
            _f32(*_WIDE),
            _near(-88, -76, plus=F32.smallest_normal),
        ),
        _defect(
            "sigmoid_past_2_ulps",
            "tensorflow",
            f"an f32 Sigmoid just above one half is, very rarely, more than 2 ulps off; {_TOSAS}",
            _f32(*_ORDINARY),
            _near(0, 0.5, ulps=3),
        ),
        _runs_other_scale(_XNNPACK),
    ),
    "tanh": (_runs_other_scale("litert"), _runs_other_scale(_XNNPACK)),
    "gelu": (
        replace(_EIGEN_ERF, elements=_near(-5.6, -3.1, plus=2**-19)),
        _defect(
            "gelu_tail_is_inexact",
            _XNNPACK,
            f"an f32 GELU from -5 to -3.5 is, rarely, outside an erf's 5 ulps; {_TOSAS}",
            _is_erf_form,
            _near(-5, -3.5, plus=2**-19),
        ),
        _defect(
            "gelu_keeps_minus_infinity",
            _XNNPACK,
            "the tanh form of an f16 GELU gives minus infinity for minus infinity",
            lambda case: (
                _typed(F16, "every", "infinities")(case)
                and case.attributes.get("approximate") == "tanh"
            ),
            lambda x, got, right: x == -np.inf,
        ),
    ),
}
