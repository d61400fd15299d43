"""What a command is told about a device: its format, its device file, and how strict to be."""

import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from verif.check.device_file import DeviceFile
from verif.check.device_names import Catalogue, Settings
from verif.check.device_toml import read_device_file
from verif.cli.options import Parser
from verif.core.dag import GRAPH
from verif.core.errors import InputError, listing
from verif.suite.read import StoredCase


def add_terms(parser: Parser) -> None:
    add = parser.add_argument
    add("--device-file", type=Path, metavar="FILE", help="capabilities, tolerances and waivers")
    add("--strict", action="store_true", help="count tolerated cases as failures")


def single_format(arguments: Namespace) -> str | None:
    if len(set(arguments.format)) > 1:
        raise InputError("results come from one format's models: give --format one name")
    return next(iter(arguments.format), None)


def open_device_file(
    path: Path | None, cases: Sequence[StoredCase], format_name: str | None = None
) -> DeviceFile:
    if path is None:
        return DeviceFile()
    declared = replace(read_device_file(path, cases, _catalogue), format=format_name)
    if names := declared.unrecorded(cases):
        print(
            f"warning: a suite of format 1 does not record {listing(names)}, "
            f"so {path} leaves out no case on that account; generate the suite again",
            file=sys.stderr,
        )
    has_general_tolerance = any(each.op is None for each in declared.tolerances)
    if has_general_tolerance and any(stored.is_format_1 for stored in cases):
        print(
            "warning: a suite of format 1 does not record which operators are inexact, "
            f"so a tolerance in {path} holds there only if it has an op",
            file=sys.stderr,
        )
    for op, gap in declared.untested_claims(cases).items():
        print(f"warning: {path} claims {op}, but no selected case fits it: {gap}", file=sys.stderr)
    return declared


def given(**options: object) -> list[object]:
    """The words that repeat those options which have a value."""
    pairs = [(f"--{key.replace('_', '-')}", value) for key, value in options.items() if value]
    return [word for pair in pairs for word in pair]


def _catalogue() -> Catalogue:
    from verif.ops import operator_named, operator_names

    def settings(op: str) -> Iterator[Settings]:
        # A graph has no attributes of its own, and listing graphs takes long.
        for case in () if op == GRAPH else operator_named(op).cases():
            yield case.attributes.defaults(case) | case.attributes.stated

    return {name: partial(settings, name) for name in operator_names()}
