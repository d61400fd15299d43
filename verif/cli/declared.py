"""What a command is told about a device: its format, its device file, and how strict to be."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from verif.check.device_file import DeviceFile
from verif.check.device_toml import Catalogue, read_device_file
from verif.cli.options import Parser
from verif.core.errors import InputError
from verif.suite.read import StoredCase


def add_terms(parser: Parser) -> None:
    add = parser.add_argument
    add("--device-file", type=Path, metavar="FILE", help="capabilities, tolerances and waivers")
    add("--strict", action="store_true", help="count tolerated cases as failures")


def single_format(arguments: Namespace) -> str | None:
    if len(set(arguments.format)) > 1:
        raise InputError("results come from one format's models: give --format one name")
    return next(iter(arguments.format), None)


def open_device_file(path: Path | None, cases: Sequence[StoredCase]) -> DeviceFile:
    if path is None:
        return DeviceFile()
    selected = [stored.case for stored in cases]
    declared = read_device_file(path, selected, _catalogue)
    for op, gap in declared.untested_claims(selected).items():
        print(f"warning: {path} claims {op}, but no selected case fits it: {gap}", file=sys.stderr)
    return declared


def given(**options: object) -> list[object]:
    """The words that repeat those options which have a value."""
    pairs = [(f"--{key.replace('_', '-')}", value) for key, value in options.items() if value]
    return [word for pair in pairs for word in pair]


def _catalogue() -> Catalogue:
    from verif.ops import operator_named, operator_names

    return {name: operator_named(name).cases for name in operator_names()}
