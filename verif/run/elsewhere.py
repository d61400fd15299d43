"""Making certain that another machine runs the device that the results will be ascribed to."""

import os
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

from verif.core.errors import InputError
from verif.run.command import Command
from verif.run.device import Device, PythonFunction


def preparation(device: Device) -> Callable[[], None] | None:
    """What a worker process of a cluster calls before it loads the device."""
    if isinstance(device, Command):
        return partial(_prepare_command, device, device.revision())
    if isinstance(device, PythonFunction):
        # Unpickling the device itself would import it, before its folder is entered.
        return partial(_prepare_function, asdict(device), device.revision())
    return None


def _prepare_command(command: Command, revision: str) -> None:
    try:
        os.chdir(command.folder)
    except OSError as error:
        raise InputError(
            f"cannot enter {command.folder}, where the command runs ({error.strerror}): "
            "start opverif in a folder that the workers have too"
        ) from None
    if command.revision() != revision:
        raise InputError(
            f"the program or script of `{command.name}` is missing or differs from the one here"
        )


def _prepare_function(fields: dict[str, Any], revision: str) -> None:
    function = PythonFunction(**fields)
    if os.path.isdir(function.folder):  # An installed module does without.
        os.chdir(function.folder)
    if revision and function.revision() not in ("", revision):
        raise InputError(f"the module of {function.target} differs from the one here")
