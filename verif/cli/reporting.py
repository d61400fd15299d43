"""What `check` and `run` share: the report options, and the end of the command."""

import os
import shlex
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

from verif.check.examination import Terms
from verif.check.judge import Status
from verif.check.results import read_outcome
from verif.cli.options import Parser, add_quiet
from verif.core.errors import InputError
from verif.report.model import Report
from verif.report.terminal import summary_lines
from verif.suite.report_file import require_outside, require_replaceable, write_report

_KINDS = {"json": "JSON", "junit": "JUnit XML", "html": "HTML"}
"""Each has a module `verif.report.<kind>_report` with a function `render`."""


def add_report_options(parser: Parser) -> None:
    parser.add_argument("--answer", metavar="NAME", help="hold cases that have this answer to it")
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


def conclude(arguments: Namespace, report: Report, rerun: Sequence[object]) -> int:
    """Diagnose, report and give the exit status. `rerun` is the command without any selection."""
    if report.failures or report.counts[Status.TOLERATED]:
        from verif.diagnose.explain import diagnose

        command = _rerun_command(rerun, report.terms)
        outcome_of = partial(read_outcome, results=report.results)
        diagnosis = diagnose(report.verdicts, outcome_of, report.terms, command)
        report = replace(report, diagnosis=diagnosis)
    for kind in _KINDS:
        if path := getattr(arguments, kind):
            write_report(path, import_module(f"verif.report.{kind}_report").render(report))
    if not (arguments.quiet and report.passed):
        print("\n".join(summary_lines(report)))
    return 0 if report.passed else 1


def _rerun_command(words: Sequence[object], terms: Terms) -> Callable[[str], str]:
    started_as = sys.argv[0]
    python = Path(sys.executable).name  # Debian has no `python`.
    program = [python, started_as] if started_as.endswith((".py", ".pyz")) else ["opverif"]
    fixed = [*program, *map(str, words), *(["--strict"] if terms.strict else [])]
    fixed += ["--answer", terms.answer] if terms.answer else []
    return lambda case_id: shlex.join([*fixed, "--filter", f"^{case_id.replace('.', '[.]')}$"])
