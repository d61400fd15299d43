"""Fitting generic faults to an operator whose result some of them cannot change."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from verif.core.dtypes import DType
from verif.core.fault import Exemption, Fault
from verif.core.formats import FORMATS

WIDER_THAN_A_STEP = "the bound is wider than the last bit"


@dataclass(frozen=True)
class Harmless:
    """Why the faults cannot be wrong in these types and formats. The fault matrix prints it."""

    names: str
    """Separated by spaces."""
    reason: str
    types: Collection[DType] = tuple(DType)
    formats: Collection[str] = FORMATS

    def covers(self, dtype: DType, format_name: str) -> bool:
        return dtype in self.types and format_name in self.formats


def fitted(
    faults: Iterable[Fault],
    types: Collection[DType],
    harmless: Sequence[Harmless] = (),
    formats: Collection[str] = FORMATS,
) -> list[Fault]:
    """The faults that these types and formats can have. Harmless ones stay, to be replayed."""
    by_name = {fault.name: fault for fault in faults}
    possible = [
        name
        for name, fault in by_name.items()
        if any(fault.exemption(dtype, each) is None for dtype in types for each in formats)
    ]
    for each in harmless:
        for name in each.names.split():
            exemptions = (*by_name[name].exemptions, Exemption(each.reason, each.covers))
            by_name[name] = replace(by_name[name], exemptions=exemptions)
    return [by_name[name] for name in possible]
