"""Options that several commands share."""

import argparse
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, NoReturn

from verif.core.dtypes import DType
from verif.core.errors import InputError, one_line, require_known
from verif.core.formats import FORMATS
from verif.core.limits import compile_pattern
from verif.core.selection import ARM_PREFIX, Selection


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(allow_abbrev=False, formatter_class=formatter, **settings)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


def add_selection(parser: Parser, *, op_required: bool = False) -> None:
    group = parser.add_argument_group("selection (lists are separated by commas)")
    lists: dict[str, Any] = {"action": "extend", "default": [], "metavar": "LIST"}
    group.add_argument(
        "--op", type=names_of("operator"), required=op_required, help="operators, or all", **lists
    )
    group.add_argument(
        "--format", type=names_of("format", FORMATS), help=f"of {', '.join(FORMATS)}", **lists
    )
    types = [dtype.value for dtype in DType]
    group.add_argument(
        "--dtype", type=names_of("type", types), help=f"of {', '.join(types)}", **lists
    )
    group.add_argument("--tag", type=names_of("tag"), help="cases with any of these tags", **lists)
    group.add_argument(
        "--exclude-tag", type=names_of("tag"), help="but no case with any of these", **lists
    )
    group.add_argument("--filter", type=_regex, metavar="REGEX", help="searched in the case id")
    group.add_argument("--shard", type=_shard, metavar="I/N", help="part I of N, counted from 1")
    group.add_argument(
        "--budget",
        type=integer_from(1, 2**63),
        metavar="ELEMENTS",
        help="the cases that catch most faults within this many input and output elements",
    )


def selection_from(arguments: argparse.Namespace) -> Selection:
    return Selection(
        ops=() if "all" in arguments.op else tuple(dict.fromkeys(arguments.op)),
        formats=tuple(name for name in FORMATS if name in arguments.format),
        dtypes=tuple(sorted(set(arguments.dtype))),
        tags=tuple(sorted(set(arguments.tag))),
        pattern=arguments.filter,
        shard=arguments.shard,
        budget=arguments.budget,
        excluded_tags=tuple(sorted(set(arguments.exclude_tag))),
    )


def add_jobs(parser: Parser) -> None:
    from verif.workers import available_cores

    parser.add_argument(
        "-j",
        "--jobs",
        type=integer_from(1, 1024),
        default=available_cores(),
        metavar="N",
        help="worker processes (default: all cores)",
    )


def add_suite_output(parser: Parser) -> None:
    add = parser.add_argument
    add("-o", "--output-dir", type=Path, default=Path("out"), metavar="DIR", help="default: out")
    add("--replace", action="store_true", help="allow dropping cases of the suite that is there")


def add_quiet(parser: Parser) -> None:
    parser.add_argument("-q", "--quiet", action="store_true", help="print only errors")


def integer_from(lowest: int, highest: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if not lowest <= int(text) <= highest:
            raise argparse.ArgumentTypeError(f"{text} is not between {lowest} and {highest}")
        return int(text)

    return integer


def names_of(kind: str, known: Collection[str] = ()) -> Callable[[str], list[str]]:
    def names(text: str) -> list[str]:
        found = text.lower().replace(",", " ").split()
        if not found:
            raise argparse.ArgumentTypeError(f"no {kind} is named")
        for name in found if known else ():
            require_known(kind, name, known)
        return found

    return names


def _regex(text: str) -> str:
    """Arm's prefix stands for the start of the id, so filters written for its generator work."""
    pattern = text.replace(ARM_PREFIX, "^")
    try:
        compile_pattern(pattern)
    except InputError as error:
        raise argparse.ArgumentTypeError(f"'{one_line(text, 60)}' is {error}") from None
    return pattern


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"{text!r} is not I/N with I from 1 to N")
    return int(match[1]), int(match[2])
