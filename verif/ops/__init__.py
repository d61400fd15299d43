"""The operators. Each package here but the kit is a family, whose modules define operators."""

import pkgutil
from collections import defaultdict
from dataclasses import replace
from functools import cache
from importlib import import_module
from importlib.resources import files
from importlib.resources.abc import Traversable

from verif.core.case import Case
from verif.core.errors import InputError, VerifError, listing, require_known, spelt_as_known
from verif.core.selection import SMOKE_TAG
from verif.ops.kit.operator import Operator
from verif.ops.plugins import operators_in, plugin_operators


def operator_names() -> list[str]:
    return sorted((*_built_in_names(), *_plugins()))


def operator_named(name: str) -> Operator:
    """By our name for it, in any letter case."""
    if name in _plugins():
        return _plugins()[name]
    if family := family_of(name):
        return _operators(family)[name]
    return operator_named(spelt_as_known("operator", name, operator_names()))


def is_known(name: str) -> bool:
    return name in _plugins() or family_of(name) is not None


def names_for(word: str) -> list[str]:
    """The operator of that name or else those that a format calls so, in any letter case."""
    if is_known(word):
        return [word]
    require_known("operator", word.lower(), operator_names(), also=aliases())
    return aliases()[word.lower()]


@cache
def aliases() -> dict[str, list[str]]:
    """The operators that each name in lower case stands for. Our own names mean only ours."""
    meanings = defaultdict[str, list[str]](list)
    for name in operator_names():
        for alias in {each.lower() for form in operator_named(name).forms for each in form.names}:
            meanings[alias].append(name)
    return dict(meanings) | {name.lower(): [name] for name in operator_names()}


def built_in(name: str) -> Operator:
    """Loads no plug-in, so a plug-in can call it. Its tables' calls are tagged with `smoke`."""
    name = name if family_of(name) else spelt_as_known("operator", name, _built_in_names())
    operator = _operators(family_of(name) or "")[name]
    return replace(operator, calls=lambda _: _with_smoke(operator))


@cache
def family_of(name: str) -> str | None:
    """None for an operator that is not built in."""
    return next((family for family in _likeliest_first(name) if name in _operators(family)), None)


def typed(case: Case) -> Case:
    """A case that was read from disk, as its operator's code takes it."""
    return operator_named(case.op).typed(case)


def smoke_list(family: str, name: str) -> Traversable:
    """The ids of the operator's `smoke` subset, which `make smoke` chooses by set cover."""
    return files(__name__) / family / "smoke" / f"{name}.txt"


def table_cases(name: str) -> list[Case]:
    """The cases of the operator's tables, with `smoke` on those that its list names."""
    return _with_smoke(operator_named(name))


def _with_smoke(operator: Operator) -> list[Case]:
    file, cases = smoke_list(family_of(operator.name) or "", operator.name), operator.cases()
    chosen = set(file.read_text().split()) if file.is_file() else set()
    if stale := chosen.difference(case.id for case in cases):
        raise InputError(
            f"the smoke list of {operator.name} has ids of no case ({listing(sorted(stale), 3)}): "
            f"run `make smoke OP={operator.name}`"
        )
    return [case.tagged(SMOKE_TAG) if case.id in chosen else case for case in cases]


def _built_in_names() -> list[str]:
    return [name for family in _families() for name in _operators(family)]


@cache
def _plugins() -> dict[str, Operator]:
    return plugin_operators(_built_in_names)


@cache
def _families() -> list[str]:
    found = pkgutil.iter_modules(__path__)
    return [each.name for each in found if each.ispkg and each.name != "kit"]


def _likeliest_first(name: str) -> list[str]:
    """Importing every family would slow each worker's start. A smoke list shows where to look."""
    return sorted(_families(), key=lambda family: f"{name}.txt" not in _smoke_files(family))


@cache
def _smoke_files(family: str) -> set[str]:
    """Listed once, since in `check.pyz` each look reads the whole archive's index."""
    folder = files(__name__) / family / "smoke"
    return {each.name for each in folder.iterdir()} if folder.is_dir() else set()


@cache
def _operators(family: str) -> dict[str, Operator]:
    """Every `Operator` that the package, or a module in it, gives a public name."""
    package = import_module(f"{__name__}.{family}")
    inner = pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    modules = (package, *(import_module(each.name) for each in inner))
    found: dict[str, Operator] = {}
    for operator in (each for module in modules for each in operators_in(module)):
        if found.setdefault(operator.name, operator) is not operator:
            raise VerifError(f"the family {family} has two operators named {operator.name}")
    return found
