"""Failures that a vendor knows of and accepts."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from verif.check.attributes import allows
from verif.check.judge import Status, Verdict
from verif.core.case import Case
from verif.core.dag import GRAPH
from verif.core.errors import one_line
from verif.suite.schema import Document

STALE_WAIVER = "stale_waiver"
PLACEHOLDER = "Not reviewed yet"
"""Begins the reason of a written waiver."""


@dataclass(frozen=True)
class Waiver:
    reason: str
    cases: Sequence[str] = ()
    filter: str | None = None
    op: str | None = None
    types: Sequence[str] = ()
    attributes: Document = field(default_factory=dict)
    cause: str | None = None
    max_error: float | None = None
    max_share: float | None = None

    @property
    def is_reviewed(self) -> bool:
        return not self.reason.strip().casefold().startswith(PLACEHOLDER.casefold())

    def covers(self, case: Case) -> bool:
        stated = case.attributes.stated
        return (
            (not self.cases or case.id in self._ids)
            and self.op in (None, case.op)
            and (not self.types or case.dtype in self.types)
            and (self.filter is None or re.search(self.filter, case.id) is not None)
            and all(
                name in stated and allows(allowed, stated[name], if_empty=False)
                for name, allowed in self.attributes.items()
            )
        )

    def reaches(self, case: Case) -> bool:
        """Whether it covers the case, or a node of it."""
        return self.covers(case) or bool(self._covered_nodes(case))

    def expects_failure(self, case: Case) -> bool:
        """A node's bug need not show in a graph, so only a waiver written for graphs expects it."""
        is_for_graphs = self.op == GRAPH or self.cases or GRAPH in (self.filter or "")
        return self.covers(case) and bool(is_for_graphs or not case.dag)

    def excess(self, case: Case, verdict: Verdict) -> str | None:
        """How a failure of a case that it reaches is worse than the waiver accepts."""
        if case.dag and not self.covers(case):
            if self.cause is None and verdict.cause != "values":
                return f"a node's waiver must state the cause {verdict.cause} to hold for a graph"
            spoilt = case.dag.outputs_after(self._covered_nodes(case))
            for each in verdict.mismatches:
                if each.output % len(case.dag.outputs) not in spoilt:
                    return f"output {each.output} does not depend on the node that has a waiver"
        if self.cause not in (None, verdict.cause):
            return f"its waiver is for the cause {self.cause}"
        has_ceiling = self.max_error is not None or self.max_share is not None
        if has_ceiling and verdict.excesses:
            return "its waiver's ceiling is for single elements"
        if has_ceiling and not verdict.mismatches:
            return "its waiver is for wrong values"
        for mismatch in verdict.mismatches:
            error, share = mismatch.error, mismatch.share
            if self.max_error is not None and error > self.max_error:
                return f"the error of {error:.4g} is past its waiver's max_error"
            if self.max_share is not None and share > self.max_share:
                return f"the wrong share of {share:.3g} is past its waiver's max_share"
            if mismatch.garbage and not has_ceiling:
                return "to waive a result that is no better than zeros, state a max_error"
        return None

    def _covered_nodes(self, case: Case) -> list[int]:
        nodes = case.dag.nodes if case.dag else ()
        return [place for place, node in enumerate(nodes) if self.covers(node.case)]

    @cached_property
    def _ids(self) -> frozenset[str]:
        return frozenset(self.cases)


def waive(waivers: Iterable[Waiver], case: Case, verdict: Verdict, strict: bool) -> Verdict:
    """A missing result is never waived: it does not show that the case still fails."""
    remark = None
    for index, waiver in enumerate(waivers):
        if not waiver.reaches(case):
            continue
        reason = one_line(waiver.reason)
        if verdict.status is Status.PASS and waiver.is_reviewed and waiver.expects_failure(case):
            message = f"passes, so narrow its waiver to the failing cases or remove it: {reason}"
            return replace(verdict, status=Status.FAIL, cause=STALE_WAIVER, message=message)
        if verdict.status is Status.MISSING or not verdict.fails(strict):
            continue
        remark = waiver.excess(case, verdict)
        if remark is None and not waiver.is_reviewed:
            remark = "its waiver's reason is still the placeholder"
        if remark is None:
            message = f"waived: {reason} ({verdict.message})"
            return replace(
                verdict, status=Status.WAIVED, message=message, remark=None, waiver=index
            )
    return replace(verdict, remark=f"not waived: {remark}") if remark else verdict
