"""Known wrong implementations, which measure a suite and explain a device's failures."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Arrays, DType
from verif.core.errors import Refusal
from verif.core.formats import FORMATS

Implementation = Callable[[Case, Arrays], Arrays]
"""From a case's operands to its outputs in stored form. It may raise `Refusal`."""
Condition = Callable[[Case], object]


@dataclass(frozen=True)
class Exemption:
    """Why a fault cannot exist, or cannot be wrong, in these types of these formats.

    The fault matrix prints the reason. The fault is still replayed there, to prove it.
    """

    reason: str
    types: Collection[DType] = tuple(DType)
    formats: Collection[str | None] = FORMATS
    """None stands for the primary answers, if they pass what one format's own answer catches."""
    is_unreached: bool = False
    """Whether those types never run the faulty code, so that there is nothing to replay."""
    faults: tuple[str, ...] = ()

    def of(self, names: str) -> "Exemption":
        """For an operator's `exemptions`. Spaces separate the names of the faults."""
        return replace(self, faults=tuple(names.split()))

    def covers(self, dtype: DType, format_name: str | None) -> bool:
        return dtype in self.types and format_name in self.formats


def only_types(types: Iterable[DType], reason: str) -> Exemption:
    return Exemption(reason, frozenset(DType).difference(types))


def only_kernels(types: Iterable[DType], reason: str) -> Exemption:
    """The fault is in the kernels of these types, and no other case reaches it."""
    return replace(only_types(types, reason), is_unreached=True)


def only_formats(formats: Iterable[str], reason: str) -> Exemption:
    return Exemption(reason, formats=frozenset(FORMATS).difference(formats))


@dataclass(frozen=True)
class Fault:
    name: str
    explanation: str
    """One line that completes "the device fails because ..."."""
    run: Implementation
    applies: Condition = lambda case: True
    """A cheap test for whether the faulty code is reached. Elsewhere the device is right."""
    exemptions: tuple[Exemption, ...] = ()
    report: str | None = None
    """The address of a public report of this fault."""
    on_refusals: bool = False
    """Whether the fault is to run models that must be refused, instead of touching valid ones."""

    def within(self, *exemptions: Exemption) -> "Fault":
        return replace(self, exemptions=(*exemptions, *self.exemptions))

    def reaches(self, case: Case) -> bool:
        if case.advisory or case.expects_refusal != self.on_refusals:
            return False
        if any(each.is_unreached and case.dtype in each.types for each in self.exemptions):
            return False
        return bool(self.applies(case))

    def outcome(self, case: Case, operands: Arrays) -> Arrays | Refusal:
        """What a device with this fault does with a case that reaches it."""
        try:
            with np.errstate(all="ignore"):
                return [np.asarray(values) for values in self.run(case, operands)]
        except Refusal as refusal:
            return refusal

    def exemption(self, dtype: DType, format_name: str | None) -> str | None:
        return next((e.reason for e in self.exemptions if e.covers(dtype, format_name)), None)
