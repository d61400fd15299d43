"""`opverif --op ...`"""

import sys
import time
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from verif.cli.budget import affordable
from verif.cli.executor import add_executor, executor_from
from verif.cli.from_model import (
    add_model_options,
    closing_lines,
    read_model,
    require_fitting_options,
    require_no_other_suite,
)
from verif.cli.options import (
    Parser,
    add_quiet,
    add_selection,
    add_suite_output,
    integer_from,
    selection_from,
)
from verif.cli.progress import progress, tell
from verif.core.case import Case
from verif.core.errors import InputError
from verif.core.selection import Selection
from verif.diagnose.subject import Planned
from verif.generate.formats import usable_formats
from verif.generate.pipeline import Summary, generate
from verif.generate.plan import Request, plan, selected
from verif.ops import names_for, operator_named, operator_names
from verif.suite.manifest import DEFAULT_SEED
from verif.suite.objections import objection_lines
from verif.workers import Executor, LocalExecutor, available_cores


def configure(parser: Parser) -> None:
    add_selection(parser)
    add_suite_output(parser)
    add = parser.add_argument
    add("--cases", type=Path, metavar="FILE", help="your own cases, in place of the tables'")
    add_model_options(parser)
    add(
        "--seed",
        type=int,
        default=DEFAULT_SEED,
        help="seed of all input data (default: %(default)s)",
    )
    add(
        "--random-shapes",
        type=integer_from(0, 10_000),
        default=0,
        metavar="N",
        help="add cases for N seeded shapes per operator",
    )
    add(
        "--random-graphs",
        type=integer_from(0, 10_000),
        default=0,
        metavar="N",
        help="add N seeded graphs of 2 to 8 operators, each with one that --op names",
    )
    add_executor(parser)
    add("--no-witness", action="store_true", help="do not execute the models")
    add("--list", action="store_true", help="print the selected case ids and write nothing")
    add("--describe", action="store_true", help="print how to state a call of the operator")
    add_quiet(parser)


def execute(arguments: Namespace) -> int:
    require_fitting_options(arguments)
    if arguments.describe and (arguments.cases or not arguments.op):
        raise InputError("--describe goes with --op, and not with --cases")
    if not (arguments.op or arguments.cases or arguments.from_model):
        raise InputError("--op, --cases or --from-model is required (see `opverif --help`)")
    if arguments.cases and (arguments.random_shapes or arguments.random_graphs):
        option = "--random-shapes" if arguments.random_shapes else "--random-graphs"
        raise InputError(f"{option} adds to the tables, and cannot go with --cases")
    if arguments.describe:
        from verif.generate.custom.describe import description  # jsonschema loads slowly.

        names = _selection(arguments).ops or operator_names()
        print("\n".join(description(operator_named(name)) for name in names), end="")
        return 0
    if arguments.list:
        _, cases, note = _planned(arguments, LocalExecutor(arguments.jobs or available_cores()))
        tell(arguments, note)
        print("\n".join(case.id for case in cases))
        return 0
    started = time.monotonic()
    summary = write_suite(arguments)
    if arguments.quiet:
        warn_of_objections(summary)
    else:
        print("\n".join(summary.lines(arguments.output_dir, time.monotonic() - started)))
    if summary.model:  # What the suite lacks and holds is no chatter, so --quiet prints it too.
        print("\n".join(closing_lines(arguments, summary.model, summary.cases)))
    return 0


def write_suite(arguments: Namespace) -> Summary:
    out, executor = arguments.output_dir, executor_from(arguments)
    request, cases, note = _planned(arguments, executor)
    if request.model:
        require_no_other_suite(out, {case.op for case in cases})
    with progress("generating", len(cases), arguments.quiet) as advance:
        summary = generate(request, cases, out, executor, advance, may_drop=arguments.replace)
    tell(arguments, note)
    return summary


def warn_of_objections(summary: Summary) -> None:
    for line in objection_lines(summary.objections):
        print(line, file=sys.stderr)


def _planned(arguments: Namespace, executor: Executor) -> tuple[Request, list[Case], str | None]:
    """Also gives the note on a format that was left out."""
    selection = _selection(arguments)
    formats, note = usable_formats(selection.formats, must_be_installed=not arguments.list)
    request = Request(
        replace(selection, formats=formats),
        arguments.seed,
        arguments.random_shapes,
        witnessed=not arguments.no_witness,
        cases_file=arguments.cases,
        graph_count=arguments.random_graphs,
    )
    layers, source = read_model(arguments) if arguments.from_model else ([], None)
    cases = selected(request, layers) if source else plan(request, executor)
    if selection.budget:
        subjects = [Planned(case, request.seed, formats) for case in cases]
        kept = affordable(arguments, selection, subjects)
        cases = [case for case in cases if case.id in kept]
    if source:
        before, after = ([at for case in each for at in case.origins] for each in (layers, cases))
        request = replace(request, model=source.narrowed(before, after))
    return request, cases, note


def _selection(arguments: Namespace) -> Selection:
    """With our names for the operators that were named as a format does."""
    selection = selection_from(arguments)
    names = (name for word in selection.ops for name in names_for(word))
    return replace(selection, ops=tuple(dict.fromkeys(names)))
