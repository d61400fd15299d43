"""`opverif --op ...`"""

import sys
import time
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from verif.cli.budget import affordable
from verif.cli.executor import add_executor, executor_from
from verif.cli.options import (
    Parser,
    add_quiet,
    add_selection,
    integer_from,
    selection_from,
)
from verif.cli.progress import progress
from verif.diagnose.subject import Planned
from verif.generate.formats import usable_formats
from verif.generate.pipeline import generate
from verif.generate.plan import Request, plan


def configure(parser: Parser) -> None:
    add_selection(parser, op_required=True)
    add = parser.add_argument
    add("-o", "--output-dir", type=Path, default=Path("out"), metavar="DIR", help="default: out")
    add("--seed", type=int, default=42, help="seed of all input data (default: 42)")
    add(
        "--random-shapes",
        type=integer_from(0, 10_000),
        default=0,
        metavar="N",
        help="add cases for N seeded shapes per operator",
    )
    add_executor(parser)
    add("--no-witness", action="store_true", help="do not execute the models")
    add("--list", action="store_true", help="print the selected case ids and write nothing")
    add_quiet(parser)


def execute(arguments: Namespace) -> int:
    started = time.monotonic()
    selection = selection_from(arguments)
    formats, note = usable_formats(selection.formats, must_be_installed=not arguments.list)
    request = Request(
        replace(selection, formats=formats),
        arguments.seed,
        arguments.random_shapes,
        witnessed=not arguments.no_witness,
    )
    cases = plan(request)
    if selection.budget:
        subjects = [Planned(case, request.seed, formats) for case in cases]
        kept = affordable(arguments, selection, subjects)
        cases = [case for case in cases if case.id in kept]
    if note and not arguments.quiet:
        print(note, file=sys.stderr)
    if arguments.list:
        print("\n".join(case.id for case in cases))
        return 0
    executor = executor_from(arguments)
    with progress("generating", len(cases), arguments.quiet) as advance:
        summary = generate(request, cases, arguments.output_dir, executor, advance)
    if not arguments.quiet:
        print("\n".join(summary.lines(arguments.output_dir, time.monotonic() - started)))
    return 0
