"""One case at a time, in the caller's process: for test frameworks and debuggers."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from verif.check.examination import Terms, verdict_on
from verif.check.judge import Outcome, Verdict
from verif.check.results import cases_for
from verif.core.errors import Refusal
from verif.run.job import Job, job_for, outputs_of
from verif.suite.read import StoredCase, open_suite


def load_cases(suite: str | os.PathLike[str], format: str | None = None) -> list[StoredCase]:
    """The suite's cases or, with a format, those that have a model in it."""
    return cases_for(open_suite(Path(suite)), format)


def check_case(
    device: Callable[[Job], Any], case: StoredCase, format: str | None = None
) -> Verdict:
    """Run the case and judge it. Any exception but a refusal reaches the caller."""
    outcome: Outcome
    try:
        outcome = outputs_of(device, job_for(case, format))
    except Refusal as refusal:
        outcome = refusal
    return verdict_on(case, outcome, Terms(format))
