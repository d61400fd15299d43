"""Stating where a runtime departs from the specifications, or from the bounds.

Only TOSA states an accuracy, so another runtime that misses a bound by a few ulps is tolerated.
Each bug marks the elements that it can spoil, and all others must be right.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.dtypes import Array, DType
from verif.ops.kit.types import F32

XNNPACK = "litert-xnnpack"
WIDE = "exponents spots"
ORDINARY = f"distinct infinities nan {WIDE}"
_VERSIONS = {"tensorflow": "2.20", "onnxruntime-unoptimized": "1.32"}


def tolerated(name: str, device: str, reason: str, applies: Callable[[Case], bool]) -> Defect:
    """All but LiteRT's reference kernels are chosen by the processor's vector instructions."""
    version, varies = _VERSIONS.get(device, "2.4.1"), device != "litert"
    return Defect(name, device, version, reason, applies, "tolerated", depends_on_processor=varies)


def bug(name: str, device: str, reason: str, data: str, elements: Callable[..., Array]) -> Defect:
    """Of the f32 cases that have those patterns."""
    return replace(tolerated(name, device, reason, with_data(data)), kind="bug", elements=elements)


def with_data(patterns: str, dtype: DType = F32) -> Callable[[Case], bool]:
    """Spaces separate the patterns. A user's own values may be like any of them."""
    names = patterns.split()
    return lambda c: c.dtype is dtype and not c.rule and (c.data in names or bool(c.values))


HUGE_LOGISTIC_IS_NAN = bug(
    "huge_logistic_is_nan",
    XNNPACK,
    "with AVX-512, an f32 LOGISTIC gives NaN for some inputs past ±1e26",
    data="edges exponents",
    elements=lambda x, got, right: (np.abs(x) > 1e26) & np.isnan(got),
)
