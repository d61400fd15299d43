"""Faults of comparing."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Fault
from verif.core.formats import OUTSIDE_TOSA
from verif.ops.kit.arithmetic.comparing import MISRANKINGS, NO_NAN_RULE, nan_mode_faults
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES, limited
from verif.ops.kit.arithmetic.steps import store
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.types import QU8, U8
from verif.ops.pooling.faults import padded_with, reads_padding
from verif.ops.pooling.reference import MAXIMUM, TAPS

HARMLESS = (
    Harmless("starts_from_zero padding_is_zero", "zero is the type's minimum", (U8,)),
    Harmless("padding_is_stored_zero", "a stored 0 is the type's minimum", (QU8,)),
    Harmless("nan_read_as_zero", NO_NAN_RULE, formats=OUTSIDE_TOSA),
)


def _folding(name: str, explanation: str, fold: Callable[[Case, Array], Array]) -> Fault:
    return Fault(name, explanation, replace(MAXIMUM, fold=fold).run)


def _ranking(name: str, explanation: str, key: Callable[[Array], Array]) -> Fault:
    """`key` takes stored values."""

    def fold(case: Case, taps: Array) -> Array:
        keys = key(store(case.operands[0], taps)).astype(np.float64)
        winners = np.where(taps == -np.inf, -np.inf, keys).argmax(TAPS, keepdims=True)
        return np.take_along_axis(taps, winners, TAPS).squeeze(TAPS)

    return _folding(name, explanation, fold)


def maximum_faults() -> Iterator[Fault]:
    yield _ranking("comparison_reversed", "the smallest is chosen", lambda x: -1.0 * x)
    for name, explanation, scope, key in MISRANKINGS:
        yield limited(_ranking(name, explanation, key), scope)
    yield _ranking(
        "lowest_bit_not_compared",
        "values that differ only in their last bit count as equal, and the first wins",
        lambda x: (x.view(f"u{x.itemsize}") >> 1 << 1).view(x.dtype),
    )
    yield _folding(
        "starts_from_zero",
        "the largest value so far starts at zero",
        lambda case, taps: np.maximum(MAXIMUM.fold(case, taps), 0),
    )
    yield limited(
        _folding(
            "starts_from_lowest_finite",
            "the largest value so far starts at the lowest finite value, not at -inf",
            lambda case, taps: np.maximum(MAXIMUM.fold(case, taps), case.dtype.lowest),
        ),
        FLOAT_TYPES,
    )
    yield Fault(
        "padding_is_zero",
        "padding holds zeros, which beat negative values",
        padded_with(MAXIMUM, lambda case: 0.0),
        reads_padding,
    )
    yield from nan_mode_faults(MAXIMUM.run, ["tosa"])
