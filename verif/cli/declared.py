"""What `check` and `run` are told about a device: its format and its device file."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from verif.check.device_file import DeviceFile
from verif.check.device_toml import Catalogue, read_device_file
from verif.cli.options import Parser
from verif.core.errors import InputError
from verif.suite.read import StoredCase


def add_device_file(parser: Parser) -> None:
    parser.add_argument(
        "--device-file", type=Path, metavar="FILE", help="capabilities and waivers, in TOML"
    )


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
