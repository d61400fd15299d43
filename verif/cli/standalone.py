"""The command line of `check.pyz`: every command that works on a suite, but no generation."""

import sys
from functools import partial

from verif.cli import COMMANDS, command_listing, dispatch, guarded
from verif.core.errors import InputError


def main() -> int:
    return guarded(partial(_dispatch, sys.argv[1:]))


def _dispatch(words: list[str]) -> int:
    program = f"python3 {sys.argv[0]}"
    if words in ([], ["-h"], ["--help"]):
        print(f"usage: {program} COMMAND ...\n")
        names = (name for name in COMMANDS if name != "shrink")
        print(f"commands, each with its own --help:{command_listing(names)}")
        return 0 if words else InputError.exit_status
    if words[0].startswith("-") and words != ["--version"]:
        raise InputError(
            "check.pyz cannot generate cases, which takes the full package: "
            "start with a command, such as verify or check"
        )
    if words[0] == "shrink":
        raise InputError("check.pyz cannot shrink: building models takes the full package")
    return dispatch(words, program)
