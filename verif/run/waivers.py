"""Adding waivers for a run's failures to the end of a device file."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable
from decimal import ROUND_CEILING, Context
from pathlib import Path

from verif.check.examination import Judged, Terms
from verif.check.judge import Status, Verdict
from verif.check.waivers import PLACEHOLDER, STALE_WAIVER
from verif.core.errors import one_line
from verif.run.appending import append_tables

_THREE_DIGITS = Context(prec=3, rounding=ROUND_CEILING)


def append_waivers(path: Path, verdicts: Iterable[Judged], terms: Terms) -> int:
    """Returns the number of cases covered. Each waiver names its cases, cause and ceiling."""
    groups: dict[object, dict[str, Verdict]] = defaultdict(dict)
    for stored, verdict in verdicts:
        is_waivable = verdict.status is not Status.MISSING and verdict.cause != STALE_WAIVER
        case, written = stored.case, terms.declared.waivers
        excesses = (each.excess(case, verdict) for each in written if each.reaches(case))
        if verdict.fails(terms.strict) and is_waivable and all(excesses):
            alike = (stored.dtype, _gravity(verdict)) if verdict.mismatches else None
            groups[stored.op, verdict.cause, alike][stored.id] = verdict
    append_tables(path, "".join(map(_waiver, groups.values())), "[[waivers]]")
    return sum(map(len, groups.values()))


def _gravity(verdict: Verdict) -> tuple[float, int]:
    """Cases share a ceiling only within a factor of 4 in error, and of 2 in the wrong share."""
    error = max(mismatch.error for mismatch in verdict.mismatches)
    share = max(mismatch.share for mismatch in verdict.mismatches)
    size = math.ceil(math.log2(max(error, 1)) / 2) if math.isfinite(error) else error
    return size, math.floor(math.log2(share))


def _waiver(failed: dict[str, Verdict]) -> str:
    first = next(iter(failed.values()))
    reason = f"{PLACEHOLDER}. The first case: {one_line(first.message, 200)}"
    lines = [f"reason = {json.dumps(reason, ensure_ascii=False)}", f'cause = "{first.cause}"']
    if mismatches := [each for verdict in failed.values() for each in verdict.mismatches]:
        lines.append(f"max_error = {_rounded_up(max(each.error for each in mismatches))}")
        lines.append(f"max_share = {_rounded_up(max(each.share for each in mismatches))}")
    lines += ["cases = [", *(f'    "{case_id}",' for case_id in failed), "]"]
    return "\n[[waivers]]\n" + "".join(f"{line}\n" for line in lines)


def _rounded_up(number: float) -> str:
    return f"{float(_THREE_DIGITS.create_decimal(repr(number))):g}"
