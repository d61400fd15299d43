"""Stating where a runtime departs from the specifications, or from the bounds.

Only TOSA states an accuracy, so another runtime that misses a bound by a few ulps is tolerated.
Each bug marks the elements that it can spoil, and all others must be right.
"""

from collections.abc import Callable
from dataclasses import replace

from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.dtypes import Array, DType

Applies = Callable[[Case], bool]
XNNPACK = "litert-xnnpack"
WIDE = "exponents spots"
ORDINARY = f"distinct infinities nan {WIDE}"
_VERSIONS = {
    "tensorflow": "2.20",
    "onnxruntime-unoptimized": "1.32",
    "litert": "2.4.1",
    XNNPACK: "2.4.1",
}


def tolerated(name: str, device: str, reason: str, applies: Applies) -> Defect:
    """All but LiteRT's reference kernels are chosen by the processor's vector instructions."""
    version, varies = _VERSIONS[device], device != "litert"
    return Defect(name, device, version, reason, applies, "tolerated", depends_on_processor=varies)


def bug(
    name: str, device: str, reason: str, applies: Applies, elements: Callable[..., Array]
) -> Defect:
    return replace(tolerated(name, device, reason, applies), kind="bug", elements=elements)


def with_data(patterns: str, dtype: DType = DType.F32) -> Applies:
    """Spaces separate the patterns. A user's own values may be like any of them."""
    return lambda case: (
        case.dtype is dtype
        and not case.rule
        and (case.data in patterns.split() or bool(case.values))
    )
