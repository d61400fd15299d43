"""The operators. Each package here but the kit is a family, whose modules define operators."""

import pkgutil
from functools import cache
from importlib import import_module
from importlib.resources import files
from importlib.resources.abc import Traversable

from verif.core.case import Case
from verif.core.errors import InputError, listing, spelt_as_known
from verif.core.selection import SMOKE_TAG
from verif.ops.kit.operator import Operator


def operator_names() -> list[str]:
    return sorted(name for family in _families() for name in _operators(family))


def operator_named(name: str) -> Operator:
    if family := family_of(name):
        return _operators(family)[name]
    return operator_named(spelt_as_known("operator", name, operator_names()))


def family_of(name: str) -> str | None:
    """None for an unknown operator."""
    return next((family for family in _likeliest_first(name) if name in _operators(family)), None)


def typed(case: Case) -> Case:
    """A case that was read from disk, as its operator's code takes it."""
    return operator_named(case.op).typed(case)


def smoke_list(family: str, name: str) -> Traversable:
    """The ids of the operator's `smoke` subset, which `make smoke` chooses by set cover."""
    return files(__name__) / family / "smoke" / f"{name}.txt"


def table_cases(name: str) -> list[Case]:
    """The cases of the operator's tables, with `smoke` on those that its list names."""
    operator = operator_named(name)
    file, cases = smoke_list(family_of(operator.name) or "", operator.name), operator.cases()
    chosen = set(file.read_text().split()) if file.is_file() else set()
    if stale := chosen.difference(case.id for case in cases):
        raise InputError(
            f"the smoke list of {operator.name} has ids of no case ({listing(sorted(stale), 3)}): "
            f"run `make smoke OP={operator.name}`"
        )
    return [case.tagged(SMOKE_TAG) if case.id in chosen else case for case in cases]


@cache
def _families() -> list[str]:
    found = pkgutil.iter_modules(__path__)
    return [each.name for each in found if each.ispkg and each.name != "kit"]


@cache
def _likeliest_first(name: str) -> list[str]:
    """Importing every family would slow each worker's start. A smoke list shows where to look."""
    is_plausible = name.isidentifier() and len(name) < 100
    return sorted(_families(), key=lambda f: not (is_plausible and smoke_list(f, name).is_file()))


@cache
def _operators(family: str) -> dict[str, Operator]:
    """Every `Operator` that the package, or a module in it, gives a public name."""
    package = import_module(f"{__name__}.{family}")
    inner = pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    return {
        value.name: value
        for module in (package, *(import_module(each.name) for each in inner))
        for key, value in vars(module).items()
        if isinstance(value, Operator) and not key.startswith("_")
    }
