"""The devices that `--device` names: a built-in runtime, or a user's Python function."""

import hashlib
import os
import pkgutil
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module, metadata
from importlib.machinery import PathFinder
from importlib.util import find_spec
from typing import Any, Protocol

from verif import devices
from verif.core.errors import InputError, one_line, require_known
from verif.devices import RUNTIMES, Runtime
from verif.run.job import Files, Job, files_from

ENTRY_POINTS = "opverif.devices"


class Device(Protocol):
    """Picklable, since it is called in workers."""

    @property
    def name(self) -> str: ...

    @property
    def format(self) -> str | None: ...

    def revision(self) -> str:
        """Changes when the device does, as far as that can be seen."""
        ...

    def version(self) -> str | None:
        """For a report's reader: a runtime's release, or the hash of the user's program."""
        ...

    def __call__(self, job: Job) -> Files: ...


class _Imported:
    """A device that loads as it is unpickled, so that a slow import is no case's time-out."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        with suppress(InputError):  # The first job reports it.
            self._function()

    def __call__(self, job: Job) -> Files:
        return files_from(self._function(), job)

    def _function(self) -> Callable[[Job], Any]:
        try:
            return self._load()
        except (Exception, SystemExit) as error:
            reason = f"{type(error).__name__}: {one_line(error)}"
            raise InputError(f"cannot load the device: {reason}") from None

    def _load(self) -> Callable[[Job], Any]:
        raise NotImplementedError


@dataclass(frozen=True)
class BuiltIn(_Imported):
    runtime: Runtime

    @property
    def name(self) -> str:
        return self.runtime.name

    @property
    def format(self) -> str:
        return self.runtime.format

    def revision(self) -> str:
        # Installing another release writes the package's files again.
        specs = filter(None, map(find_spec, self.runtime.packages))
        times = (str(os.stat(spec.origin).st_mtime_ns) for spec in specs if spec.origin)
        return " ".join([self.runtime.function, *times])

    def version(self) -> str | None:
        return self.runtime.version()

    def _load(self) -> Callable[[Job], Any]:
        import_module(f"{devices.__name__}.{self.runtime.function.partition(':')[0]}")
        return lambda job: self.runtime.run(job.model, job.case, job.inputs)


@dataclass(frozen=True)
class PythonFunction(_Imported):
    name: str
    format: str | None
    target: str
    """`module:name`"""
    folder: str
    """Searched for the module first."""

    def revision(self) -> str:
        # Finds the module's file without running any of the user's code in this process.
        origin, search = None, [self.folder, *sys.path]
        for part in self.target.partition(":")[0].split("."):
            if spec := PathFinder.find_spec(part, search):
                origin = spec.origin
                # A namespace package's own list of folders would look for its parent module.
                search = [os.path.join(folder, part) for folder in search]
        return file_digest(origin) if origin else ""

    def version(self) -> str | None:
        return f"sha256 {digest}" if (digest := self.revision()) else None

    def _load(self) -> Callable[[Job], Any]:
        if self.folder not in sys.path:
            sys.path.insert(0, self.folder)
        function: Callable[[Job], Any] = pkgutil.resolve_name(self.target)
        if not callable(function):
            raise TypeError(f"{self.target} is not callable")
        return function


def device_named(name: str, format_name: str | None) -> Device:
    if ":" in name:
        module, _, function = name.partition(":")
        parts = f"{module}.{function}".split(".")
        if module.endswith(".py") or not all(map(str.isidentifier, parts)):
            raise InputError(f"{name!r} is not MODULE:NAME, such as my_npu:run for my_npu.py")
        return PythonFunction(name, format_name, name, os.getcwd())
    if runtime := RUNTIMES.get(name.lower()):
        if format_name not in (None, runtime.format):
            raise InputError(f"{runtime.name} runs {runtime.format} models, not {format_name}")
        if package := runtime.missing_package():
            raise InputError(f"{runtime.name} needs the Python package {package}: install it")
        return BuiltIn(runtime)
    installed = metadata.entry_points(group=ENTRY_POINTS)
    require_known("device", name, [*RUNTIMES, *installed.names])
    entry = installed[name]
    return PythonFunction(name, format_name, f"{entry.module}:{entry.attr}", os.getcwd())


def file_digest(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
