"""Holding a case against one table of a device file's limits."""

import math
from collections.abc import Callable, Iterator

from verif.check.attributes import allows, is_same
from verif.check.features import FEATURES, special_values
from verif.core.case import Case
from verif.core.errors import one_line
from verif.core.tensor import Shape, TensorSpec
from verif.suite.read import StoredCall, StoredCase
from verif.suite.schema import Document

ONLY_THE_DEFAULT = "default"
_TAGGED_FEATURES = ("runtime_parameters", "noncanonical_forms")


def _largest(measure: Callable[[Shape], int]) -> Callable[[Case], int]:
    return lambda case: max(measure(spec.shape) for spec in (*case.operands, *case.outputs))


MEASURES: dict[str, Callable[[Case], int]] = {
    "max_rank": _largest(len),
    "max_operands": lambda case: len(case.operands),
    "max_dimension": _largest(lambda shape: max(shape, default=0)),
    "max_elements": _largest(math.prod),
}
TYPED_TENSORS: dict[str, Callable[[Case], tuple[TensorSpec, ...]]] = {
    "operand_types": lambda case: case.operands,
    "output_types": lambda case: case.outputs,
}


def breach(limits: Document, stored: StoredCall, format_name: str | None) -> str | None:
    """How the case or node lies outside the limits, or None if it fits them."""
    return next(_breaches(limits, stored, format_name), None)


def unrecorded(limits: Document, stored: StoredCase) -> Iterator[str]:
    """The limits that cannot be applied to the case, because it is of format 1."""
    if not stored.is_format_1:
        return
    yield from (key for key in _TAGGED_FEATURES if limits.get(key) is False)
    if "tosa_profiles" in limits and "tosa" in stored.formats:
        yield "tosa_profiles"
    for name, allowed in limits.get("attributes", {}).items():
        if (allowed == ONLY_THE_DEFAULT) == (name in stored.case.attributes.stated):
            yield f"the default of {name}"


def _breaches(limits: Document, stored: StoredCall, format_name: str | None) -> Iterator[str]:
    """Whatever takes reading arrays comes last."""
    case = stored.case
    if "types" in limits and case.dtype not in limits["types"]:
        yield f"type {case.dtype} is not supported"
    for name, allowed in limits.get("attributes", {}).items():
        if not _fits(stored, name, allowed):
            yield f"{name} = {one_line(stored.settings[name])} is not supported"
    for key in filter(limits.__contains__, MEASURES):
        if (size := MEASURES[key](case)) > limits[key]:
            yield f"{size} is past {key} = {limits[key]}"
    if (rank := len(case.operands[0].shape)) < limits.get("min_rank", 0):
        yield f"{rank} is below min_rank = {limits['min_rank']}"
    for key in filter(limits.__contains__, TYPED_TENSORS):
        for spec in TYPED_TENSORS[key](case):
            if spec.dtype not in limits[key]:
                yield f"{spec.dtype} is not among the {key}"
    for key, feature in FEATURES.items():
        if limits.get(key) is False and feature.is_used_by(case):
            yield f"{feature.description} is not supported"
    if "tosa_profiles" in limits and format_name in (None, "tosa"):
        for name in stored.whole.document.get("tosa_profiles", ()):
            if name not in limits["tosa_profiles"]:
                yield f"TOSA's {name} is not supported"
    if (allowed := limits.get("special_values", True)) is not True:
        for name in sorted(special_values(stored.whole).difference(allowed or ())):
            yield f"the special value {name} is not supported"


def _fits(stored: StoredCall, name: str, allowed: Document | list[object] | str) -> bool:
    if name not in stored.settings:
        return True
    if not isinstance(allowed, str):
        return allows(allowed, stored.settings[name], if_empty=True)
    if stored.whole.is_format_1:
        return True
    return name in stored.defaults and is_same(stored.settings[name], stored.defaults[name])
