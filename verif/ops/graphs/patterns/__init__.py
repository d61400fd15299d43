"""The patterns that compilers rewrite, and their near misses. Each module here lists `PATTERNS`."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module

from verif.core.call import Call
from verif.ops.graphs.patterns.table import Pattern


def all_patterns() -> list[Pattern]:
    modules = (import_module(each.name) for each in pkgutil.iter_modules(__path__, f"{__name__}."))
    return [pattern for module in modules for pattern in getattr(module, "PATTERNS", ())]


def pattern_calls() -> Iterator[Call]:
    for pattern in all_patterns():
        yield from pattern.calls()
