"""`--budget`, which narrows any command's selection."""

import sys
from argparse import Namespace
from collections.abc import Sequence

from verif.core.selection import Selection
from verif.diagnose.cover import within_budget
from verif.diagnose.subject import Subject
from verif.workers import LocalExecutor, available_cores


def affordable(
    arguments: Namespace, selection: Selection, subjects: Sequence[Subject]
) -> frozenset[str]:
    """The ids to keep. What that gives up goes to standard error."""
    assert selection.budget is not None
    executor = LocalExecutor(getattr(arguments, "jobs", None) or available_cores())
    budgeted = within_budget(subjects, selection.views, selection.budget, executor)
    if not getattr(arguments, "quiet", False):
        print("\n".join(budgeted.lines()), file=sys.stderr)
    return budgeted.ids
