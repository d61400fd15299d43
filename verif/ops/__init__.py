"""The operators. Each package here that has `OPERATORS` is a family, and is found by itself."""

import pkgutil
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any

from verif.core.case import Case
from verif.core.errors import InputError, listing, spelt_as_known
from verif.core.operator import Operator
from verif.core.selection import SMOKE_TAG


def operator_names() -> list[str]:
    return sorted(name for family in _families() for name in _operators(family))


def operator_named(name: str) -> Operator:
    if family := family_of(name):
        return _operators(family)[name]
    return operator_named(spelt_as_known("operator", name, operator_names()))


def family_of(name: str) -> str | None:
    """None for an unknown operator."""
    return next((family for family in _likeliest_first(name) if name in _operators(family)), None)


def defaults_of(case: Case) -> dict[str, Any]:
    """The values of attributes that are left out, from the `DEFAULTS` of the case's family.

    An entry may be a function of the case, which gives None where the attribute does not apply.
    """
    family = family_of(case.op)
    table = getattr(import_module(f"{__name__}.{family}"), "DEFAULTS", {}) if family else {}
    entries = table.get(case.op, {}).items()
    values = {name: entry(case) if callable(entry) else entry for name, entry in entries}
    return {name: value for name, value in values.items() if value is not None}


def smoke_list(family: str, name: str) -> Traversable:
    """The ids of the operator's `smoke` subset, which `make smoke` chooses by set cover."""
    return files(__name__) / family / "smoke" / f"{name}.txt"


@cache
def _families() -> list[str]:
    return [found.name for found in pkgutil.iter_modules(__path__)]


@cache
def _likeliest_first(name: str) -> list[str]:
    """Importing every family would slow each worker's start. A smoke list shows where to look."""
    is_plausible = name.isidentifier() and len(name) < 100
    return sorted(_families(), key=lambda f: not (is_plausible and smoke_list(f, name).is_file()))


@cache
def _operators(family: str) -> dict[str, Operator]:
    defined = getattr(import_module(f"{__name__}.{family}"), "OPERATORS", ())
    return {op.name: replace(op, cases=partial(_tagged, family, op)) for op in defined}


def _tagged(family: str, operator: Operator) -> Iterator[Case]:
    file = smoke_list(family, operator.name)
    chosen = set(file.read_text().split()) if file.is_file() else set()
    cases = list(operator.cases())
    if stale := chosen.difference(case.id for case in cases):
        raise InputError(
            f"the smoke list of {operator.name} has ids of no case ({listing(sorted(stale), 3)}): "
            f"run `make smoke OP={operator.name}`"
        )
    for case in cases:
        yield replace(case, tags=(*case.tags, SMOKE_TAG)) if case.id in chosen else case
