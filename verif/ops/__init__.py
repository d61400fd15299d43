"""The operators. Each module or package here that has `OPERATORS` is found by itself."""

import pkgutil
from dataclasses import replace
from functools import cache, partial
from importlib import import_module

from verif.core.errors import spelt_as_known
from verif.core.operator import Operator
from verif.ops.smoke import tagged


def operator_names() -> list[str]:
    return sorted(_registry())


def operator_named(name: str) -> Operator:
    if name not in _registry():
        name = spelt_as_known("operator", name, _registry())
    return _registry()[name]


@cache
def _registry() -> dict[str, Operator]:
    modules = [
        import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)
    ]
    return {
        op.name: replace(op, cases=partial(tagged, op.name, op.cases))
        for module in modules
        for op in getattr(module, "OPERATORS", ())
    }
