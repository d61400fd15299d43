"""The operators that installed packages add (see docs/plug-ins.md)."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import EntryPoint, entry_points
from types import ModuleType

from verif.core.errors import InputError, one_line
from verif.ops.kit.generic_faults import generic_faults
from verif.ops.kit.operator import Operator

GROUP = "opverif.operators"
_NAME = re.compile(r"[a-z][A-Za-z0-9_]{0,59}")


def plugin_operators(built_in_names: Callable[[], Iterable[str]]) -> dict[str, Operator]:
    """Names must differ in more than letter case, which users and some file systems ignore."""
    entries = sorted(entry_points(group=GROUP), key=lambda entry: (entry.name, entry.value))
    owners = dict.fromkeys(map(str.lower, built_in_names() if entries else ()), "opverif itself")
    found = {}
    for entry in entries:
        plugin = f"the plug-in {entry.dist.name if entry.dist else entry.name} ({entry.value})"
        for operator in _loaded(entry, plugin):
            name = operator.name
            if not _NAME.fullmatch(name) or name == "all":
                raise InputError(f"{plugin} has an operator {name!r}: a name is like my_op2")
            if owner := owners.get(name.lower()):
                raise InputError(f"{plugin} has an operator {name}, and so has {owner}")
            owners[name.lower()] = plugin
            with _blaming(plugin):  # This reads its attributes' declarations.
                faults = (*generic_faults(operator), *operator.faults)
            found[name] = replace(operator, faults=faults)
    return found


def operators_in(module: ModuleType) -> Iterator[Operator]:
    """Those that it gives a public name."""
    public = (value for key, value in vars(module).items() if not key.startswith("_"))
    return (value for value in public if isinstance(value, Operator))


@contextmanager
def _blaming(plugin: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Its code can raise anything.
        raise InputError(f"{plugin} cannot be loaded: {one_line(repr(error))}") from error


def _loaded(entry: EntryPoint, plugin: str) -> list[Operator]:
    with _blaming(plugin):
        target = entry.load()
    if isinstance(target, ModuleType):
        target = list(operators_in(target))
    operators = list(target) if isinstance(target, list | tuple) else [target]
    if not operators or not all(isinstance(each, Operator) for each in operators):
        raise InputError(f"{plugin} must name an Operator, a list of them, or a module with some")
    return list(dict.fromkeys(operators))
