"""A type in which nearly every operator is wrong.

That has one cause, in what the operators share: a wrong QuantizeLinear spoils every quantized ONNX
model. Each operator then resembles some fault of its own, and naming those would mislead.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from verif.check.examination import Judged
from verif.check.proof import has_run
from verif.diagnose.findings import Finding
from verif.diagnose.grouping.cluster import Cluster, operators_of

_LEAST_OPERATORS = 8
_WRONG_SHARE = 0.75
_OPERATORS_FOR_A_SHARED_FAULT = 3


def broken_types(
    wrong: Sequence[Judged], findings: Sequence[Finding], verdicts: Sequence[Judged]
) -> Iterator[tuple[str, Cluster]]:
    """Each such type with its wrong results, but for those of a fault that operators share."""
    shared = Counter(finding.explanation for finding in findings if not finding.tentative)
    explained = {
        case_id
        for finding in findings
        if shared[finding.explanation] >= _OPERATORS_FOR_A_SHARED_FAULT
        for case_id in finding.cases
    }
    ran = Counter((s.op, s.dtype) for s, verdict in verdicts if has_run(s, verdict))
    failed = Counter((s.op, s.dtype) for s, v in verdicts if has_run(s, v) and v.is_failure)
    by_type: dict[str, Cluster] = defaultdict(list)
    for stored, verdict in wrong:
        cell = stored.op, stored.dtype
        if stored.id not in explained and failed[cell] >= _WRONG_SHARE * ran[cell]:
            by_type[stored.dtype].append((stored, verdict))
    for dtype, cases in by_type.items():
        if len(operators_of(cases)) >= _LEAST_OPERATORS:
            yield dtype, cases
