"""What failing cases have in common, that passing ones lack."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from verif.check.judge import Verdict
from verif.core.case import Case
from verif.core.errors import one_line
from verif.core.tensor import shape_name
from verif.suite.read import StoredCase

_MOST_VALUES = 3


def shared_traits(
    failed: Sequence[tuple[StoredCase, Verdict]], passed: Sequence[Case]
) -> tuple[str, ...]:
    failing = [_traits(stored.case) for stored, _ in failed]
    passing = [_traits(case) for case in passed]
    causes = sorted({verdict.cause for _, verdict in failed if verdict.cause})
    shared = [f"cause = {' or '.join(causes)}"]
    for name in failing[0]:
        values = {traits.get(name) for traits in failing}
        others = {traits.get(name) for traits in passing}
        telling = bool(others - values) if passed else len(values) == 1
        # "false or true" only says that the attribute exists.
        telling = telling and (len(values) == 1 or bool(others - values - {None}))
        if telling and None not in values and len(values) <= _MOST_VALUES:
            shared.append(f"{name} = {' or '.join(sorted(map(_text, values)))}")
    return (*shared, *_long_axes([stored.case for stored, _ in failed], passed))


def _traits(case: Case) -> dict[str, Any]:
    shape = case.operands[0].shape if case.operands else ()
    own = {"type": case.dtype, "input shape": shape_name(shape), "rank": len(shape)}
    return {**own, **case.attributes.stated, "data": case.data}


def _long_axes(failed: Sequence[Case], passed: Sequence[Case]) -> list[str]:
    """Lengths that every failure reaches and few passes do, which points to a narrow field."""
    measures: dict[str, Callable[[Case], int]] = {
        "longest axis": lambda case: max((n for s in _shapes(case) for n in s), default=0),
        "innermost axis": lambda case: max((n for s in _shapes(case) for n in s[-1:]), default=0),
        "outermost axis": lambda case: max((n for s in _shapes(case) for n in s[:1]), default=0),
    }
    found = []
    for name, measure in measures.items():
        least = min(map(measure, failed))
        if len(failed) > 1 and 2 * sum(measure(case) < least for case in passed) > len(passed):
            found.append(f"{name} >= {least}")
    return found


def _shapes(case: Case) -> list[tuple[int, ...]]:
    return [spec.shape for spec in (*case.operands[:1], *case.outputs)]


def _text(value: Any) -> str:
    return one_line(value if isinstance(value, str) else json.dumps(value), 60)
