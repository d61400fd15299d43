"""What `check` and `run` share: the report options, and the end of the command."""

import os
import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

from verif.check.examination import Terms
from verif.check.judge import Status
from verif.check.results import read_outcome
from verif.cli.options import Parser, add_quiet
from verif.core.errors import InputError
from verif.report.commands import Commands
from verif.report.model import Report
from verif.report.terminal import summary_lines
from verif.suite.report_file import require_outside, require_replaceable, write_report

_KINDS = {"json": "JSON", "junit": "JUnit XML", "html": "HTML"}
"""Each has a module `verif.report.<kind>_report` with a function `render`."""


def add_report_options(parser: Parser) -> None:
    parser.add_argument("--answer", metavar="NAME", help="hold cases that have this answer to it")
    parser.add_argument("--device-name", metavar="TEXT", help="what was tested, for the record")
    for kind, name in _KINDS.items():
        parser.add_argument(f"--{kind}", type=Path, metavar="FILE", help=f"write the {name} report")
    add_quiet(parser)


def require_report_paths(arguments: Namespace) -> None:
    """Fail before the work is done."""
    kinds: dict[str, str] = {}
    for kind in _KINDS:
        if path := getattr(arguments, kind):
            require_outside(path, arguments.suite)
            require_replaceable(path)
            if (other := kinds.setdefault(os.path.realpath(path), kind)) != kind:
                raise InputError(f"--{other} and --{kind} both name {path}: give each its own file")


def conclude(
    arguments: Namespace,
    report: Report,
    judging: Sequence[object],
    shrinking: Sequence[object] = (),
) -> int:
    """Diagnose, report and give the exit status. `Commands` says what the two lists hold."""
    report = replace(report, commands=_commands(judging, shrinking, report.terms))
    if report.failures or report.counts[Status.TOLERATED]:
        from verif.diagnose.explain import diagnose

        outcome_of = partial(read_outcome, results=report.results)
        diagnosis = diagnose(report.verdicts, outcome_of, report.terms)
        report = replace(report, diagnosis=diagnosis)
    for kind in _KINDS:
        if path := getattr(arguments, kind):
            write_report(path, import_module(f"verif.report.{kind}_report").render(report))
    if not (arguments.quiet and report.passed):
        print("\n".join(summary_lines(report)))
    return 0 if report.passed else 1


def _commands(judging: Sequence[object], shrinking: Sequence[object], terms: Terms) -> Commands:
    started_as = sys.argv[0]
    python = Path(sys.executable).name  # Debian has no `python`.
    program = (python, started_as) if started_as.endswith((".py", ".pyz")) else ("opverif",)
    held_to = ["--strict"] * terms.strict + (["--answer", terms.answer] if terms.answer else [])
    # Shrinking builds models, which check.pyz cannot.
    can_shrink = shrinking and not started_as.endswith(".pyz")
    return Commands(
        program,
        judging=(*map(str, judging), *held_to),
        shrinking=(*map(str, shrinking), *held_to) if can_shrink else (),
    )
