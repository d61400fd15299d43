"""Known wrong implementations, which measure a suite and explain a device's failures."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Arrays, DType
from verif.core.errors import Refusal

Implementation = Callable[[Case, Arrays], Arrays]
"""From a case's operands to its outputs in stored form. It may raise `Refusal`."""


@dataclass(frozen=True)
class Exemption:
    """Why a fault cannot exist, or cannot be wrong, for some types or formats."""

    reason: str
    covers: Callable[[DType, str], bool]


def only_types(types: Iterable[DType], reason: str) -> Exemption:
    kept = frozenset(types)
    return Exemption(reason, lambda dtype, _: dtype not in kept)


def only_formats(formats: Iterable[str], reason: str) -> Exemption:
    kept = frozenset(formats)
    return Exemption(reason, lambda _, format_name: format_name not in kept)


FLOATS_ONLY = only_types((t for t in DType if t.is_float), "only floats have such values")
INTEGERS_ONLY = only_types(
    (t for t in DType if not t.is_float and t is not DType.BOOL), "it is a fault of integers"
)


@dataclass(frozen=True)
class Fault:
    name: str
    explanation: str
    """One line that completes "the device fails because ..."."""
    run: Implementation
    applies: Callable[[Case], object] = lambda case: True
    """A cheap test for whether the faulty code is reached. Elsewhere the device is right."""
    exemptions: tuple[Exemption, ...] = ()
    report: str | None = None
    """The address of a public report of this fault."""
    on_refusals: bool = False
    """Whether the fault is to run models that must be refused, instead of touching valid ones."""

    def reaches(self, case: Case) -> bool:
        if case.advisory or case.expects_refusal != self.on_refusals:
            return False
        return bool(self.applies(case))

    def outcome(self, case: Case, operands: Arrays) -> Arrays | Refusal:
        """What a device with this fault does with a case that reaches it."""
        try:
            with np.errstate(all="ignore"):
                return [np.asarray(values) for values in self.run(case, operands)]
        except Refusal as refusal:
            return refusal

    def exemption(self, dtype: DType, format_name: str) -> str | None:
        return next((e.reason for e in self.exemptions if e.covers(dtype, format_name)), None)
