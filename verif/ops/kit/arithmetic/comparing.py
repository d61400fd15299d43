"""What operators that pick the largest or smallest element share: `nan_mode`, and faults."""

from collections.abc import Callable, Collection
from typing import Literal

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.fault import Exemption, Fault, Implementation, only_formats, only_kernels
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.faults import FLOATS_ONLY, misreading

NO_NAN_RULE = "the format has no such rule for NaN"
NanMode = Literal["propagate", "ignore"]
"""The type of the attribute `nan_mode`."""
_WITH_SIGN = only_kernels(
    [t for t in DType if t.lowest < 0 or t is DType.BOOL], "the type has no sign"
)

MISRANKINGS: tuple[tuple[str, str, Exemption, Callable[[DType, Array], Array]], ...] = (
    (
        "magnitudes_compared",
        "signs are left out of the comparison",
        _WITH_SIGN,
        lambda dtype, x: np.abs(dtype.to_real(x)),
    ),
    (
        "compared_as_unsigned",
        "the stored bits are compared as unsigned integers",
        _WITH_SIGN,
        lambda _, x: x.view(f"u{x.itemsize}"),
    ),
    (
        "floats_compared_as_integers",
        "the bits are compared as signed integers, which reverses negative floats",
        FLOAT_TYPES,
        lambda _, x: x.view(f"i{x.itemsize}"),
    ),
)
"""Each fault's name, explanation and scope, and what its comparator sees of stored values."""


def ignores_nan(case: Call) -> bool:
    return bool(case.attributes.nan_mode == "ignore")


def tosa_nan_mode(case: Case) -> str:
    return "IGNORE" if ignores_nan(case) else "PROPAGATE"


def nan_mode_faults(correct: Implementation, propagating: Collection[str]) -> list[Fault]:
    """`propagating` are the formats in which a NaN must win. Only TOSA can ask to ignore it."""

    def fault(name: str, explanation: str, mode: str, formats: Collection[str]) -> Fault:
        return Fault(
            name,
            explanation,
            misreading(correct, nan_mode=mode),
            lambda case: case.attributes.stated.get("nan_mode", mode) != mode,
            (FLOATS_ONLY, only_formats(formats, NO_NAN_RULE)),
        )

    return [
        fault("nan_ignored", "a NaN loses every comparison", "ignore", propagating),
        fault(
            "nan_always_propagated", "a NaN wins though it is to be ignored", "propagate", ["tosa"]
        ),
    ]
