"""From a device's verdicts to the faults that reproduce its failures, and to groups of those."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from verif.check.examination import Judged, OutcomeOf, Terms
from verif.check.gravity import Gravity
from verif.check.judge import Status
from verif.core.dag import GRAPH
from verif.core.dtypes import DType
from verif.core.fault import Fault
from verif.diagnose.alone import Alone
from verif.diagnose.evidence import Evidence
from verif.diagnose.findings import Diagnosis, Finding, Group, Pattern
from verif.diagnose.grouping import (
    WRONG_RESULTS,
    by_message,
    failure_groups,
    gravest_first,
    tolerated_groups,
)
from verif.diagnose.grouping.cluster import smallest_first, split
from verif.diagnose.grouping.graphs import (
    GraphGrouping,
    culprit_of,
    is_about_its_model,
    waived_culprit_groups,
    with_graphs,
)
from verif.diagnose.hypotheses import hypotheses, is_derived
from verif.diagnose.hypotheses.misreading import Hypothesis
from verif.diagnose.race import Claim, explanations
from verif.diagnose.separation import Passes
from verif.diagnose.structure import GraphPasses
from verif.diagnose.symptoms import symptoms_of
from verif.ops import is_known, operator_named
from verif.ops.kit.operator import Operator

Catalogue = Callable[[Operator], Sequence[Fault]]


def diagnose(
    verdicts: Sequence[Judged],
    outcome_of: OutcomeOf,
    terms: Terms,
    catalogue: Catalogue = lambda operator: operator.catalogue,
) -> Diagnosis:
    singles = [pair for pair in verdicts if not pair[0].is_graph]
    diagnosis = _of_operators(singles, outcome_of, terms, catalogue)
    if graphs := smallest_first(pair for pair in verdicts if pair[0].is_graph):
        alone = Alone(singles, terms.strict)
        diagnosis = _with_graphs(diagnosis, graphs, alone, outcome_of, terms, catalogue)
    return Diagnosis(
        tuple(sorted(diagnosis.findings, key=_best_first)),
        tuple(sorted(diagnosis.patterns, key=lambda pattern: pattern.op)),
        gravest_first(diagnosis.groups, verdicts),
        gravest_first(diagnosis.tolerated_groups, verdicts),
    )


def _of_operators(
    verdicts: Sequence[Judged], outcome_of: OutcomeOf, terms: Terms, catalogue: Catalogue
) -> Diagnosis:
    by_operator = split(smallest_first(verdicts), lambda pair: pair[0].op)
    findings = [
        finding
        for op, judged in by_operator.items()
        if is_known(op)
        for finding in _findings(operator_named(op), judged, outcome_of, terms, catalogue)
    ]
    passes = Passes(verdicts, terms.strict)
    of_failures = [finding for finding in findings if not finding.tolerated]
    of_tolerated = [finding for finding in findings if finding.tolerated]
    observe = partial(symptoms_of, outcome_of, terms)
    groups = failure_groups(_failures(verdicts, terms), of_failures, verdicts, observe, passes)
    lesser_groups = tolerated_groups(_tolerated(verdicts, terms), of_tolerated, passes)
    findings = [*_upheld(of_failures, groups), *of_tolerated]
    patterns = (
        p for each in by_operator.values() for p in _patterns(each, findings, passes, terms)
    )
    return Diagnosis(tuple(findings), tuple(patterns), groups, lesser_groups)


def _with_graphs(
    known: Diagnosis,
    graphs: Sequence[Judged],
    alone: Alone,
    outcome_of: OutcomeOf,
    terms: Terms,
    catalogue: Catalogue,
) -> Diagnosis:
    """Faults of rewriting are tried only on the graphs that no single operator explains."""
    failures, passes = _failures(graphs, terms), GraphPasses(graphs, terms.strict)
    of_models = list(filter(is_about_its_model, failures))
    blamed = [(graph, culprit) for graph in of_models if (culprit := culprit_of(graph, alone))]
    explained = {graph[0].id for graph, _ in blamed}
    left = [pair for pair in of_models if pair[0].id not in explained]
    evidence = [*left, *(pair for pair in graphs if pair[1].status is Status.PASS)]
    findings = list(_findings(operator_named(GRAPH), evidence, outcome_of, terms, catalogue))
    grouping = GraphGrouping(alone, passes, partial(symptoms_of, outcome_of, terms))
    groups = (
        *with_graphs(known.groups, blamed),
        *waived_culprit_groups(blamed),
        *grouping.groups(left, findings),
        *by_message([pair for pair in failures if not is_about_its_model(pair)], passes),
    )
    findings = list(_upheld(findings, groups))
    return Diagnosis(
        (*known.findings, *findings),
        (*known.patterns, *_patterns(graphs, findings, passes, terms)),
        groups,
        known.tolerated_groups + tolerated_groups(_tolerated(graphs, terms), (), passes),
    )


def _best_first(finding: Finding) -> tuple[object, ...]:
    return finding.tolerated, finding.tentative, -len(finding.cases), finding.op


def _upheld(findings: Sequence[Finding], groups: Sequence[Group]) -> Iterator[Finding]:
    """Without the tentative ones that their group of wrong results has no use for."""
    group_of = {case_id: group for group in groups for case_id in group.cases}
    for finding in findings:
        homes = (group_of[case_id] for case_id in finding.cases)
        if any(finding.fault in g.faults or g.gravity is Gravity.MISSING_FEATURE for g in homes):
            yield finding


def _failures(verdicts: Sequence[Judged], terms: Terms) -> list[Judged]:
    return [pair for pair in verdicts if pair[1].ran_and_fails(terms.strict)]


def _tolerated(verdicts: Sequence[Judged], terms: Terms) -> list[Judged]:
    return [pair for pair in verdicts if pair[1].status is Status.TOLERATED and not terms.strict]


def _findings(
    operator: Operator,
    judged: Sequence[Judged],
    outcome_of: OutcomeOf,
    terms: Terms,
    catalogue: Catalogue,
) -> Iterator[Finding]:
    failures, tolerated = _failures(judged, terms), _tolerated(judged, terms)
    if not failures and not tolerated:
        return
    # One fault can fail the sharper cases and be tolerated in the rest, so all are evidence.
    evidence = Evidence([*failures, *tolerated], judged, outcome_of, terms)
    wrong = {stored.id for stored, verdict in failures if verdict.cause in WRONG_RESULTS}
    for tie in _ties(operator, catalogue(operator), evidence, wrong):
        for cases, is_tolerated in ((failures, False), (tolerated, True)):
            if (finding := _finding(operator.name, tie, cases, is_tolerated)).cases:
                yield finding


def _ties(
    operator: Operator, known: Sequence[Fault], evidence: Evidence, wrong: set[str]
) -> list[list[Claim]]:
    """Hypotheses are tried only if the catalogue leaves some of the `wrong` results unexplained."""
    ties = list(explanations(evidence, known, evidence.failures))
    # Hypotheses misread one call, and each would carry a graph's bound again.
    if operator.name == GRAPH or not wrong.difference(*(tie[0].explained for tie in ties)):
        return ties
    firm = [tie for tie in ties if not tie[0].is_tentative]
    settled = frozenset[str]().union(*(tie[0].explained for tie in firm))
    left = [stored for stored in evidence.failures if stored.id not in settled]
    derived = hypotheses(operator, [evidence.case(each) for each in left if each.id in wrong])
    thin = [claim.fault for tie in ties if tie[0].is_tentative for claim in tie]
    for tie in explanations(evidence, [*thin, *derived], left):
        # The catalogue says the same in the operator's own words.
        firm.append([claim for claim in tie if not is_derived(claim.fault)] or _unlike(tie))
    return firm


def _unlike(tie: list[Claim]) -> list[Claim]:
    """One for each subject: that a flag is ignored and that it is always false says the same."""
    by_subject: dict[str, Claim] = {}
    for claim in tie:
        assert isinstance(claim.fault, Hypothesis)
        by_subject.setdefault(claim.fault.subject, claim)
    return list(by_subject.values())


def _finding(op: str, tie: list[Claim], cases: list[Judged], tolerated: bool) -> Finding:
    first, *others = tie
    explained = [stored for stored, _ in cases if stored.id in first.explained]
    dtypes = {stored.dtype for stored in explained}
    return Finding(
        op=op,
        fault=first.fault.name,
        explanation=first.fault.explanation,
        report=first.fault.report,
        indistinguishable={claim.fault.name: claim.fault.explanation for claim in others},
        dtypes=tuple(dtype.value for dtype in DType if dtype in dtypes),
        cases=tuple(stored.id for stored in explained),
        failures=len(cases),
        tolerated=tolerated,
        telling=first.telling,
    )


def _patterns(
    judged: Sequence[Judged], findings: Sequence[Finding], passes: Passes, terms: Terms
) -> Iterator[Pattern]:
    op = judged[0][0].op
    explained = {case_id for finding in findings if finding.op == op for case_id in finding.cases}
    # A case without a result says nothing about the device, unless there is nothing else.
    failures = _failures(judged, terms) or [pair for pair in judged if pair[1].is_failure]
    for pairs, is_tolerated in ((failures, False), (_tolerated(judged, terms), True)):
        if cases := [stored for stored, _ in pairs]:
            causes = sorted({verdict.cause for _, verdict in pairs if verdict.cause})
            shared = (f"cause = {' or '.join(causes)}", *passes.separation(cases).terms)
            left = sum(stored.id not in explained for stored in cases)
            yield Pattern(op, len(cases), left, shared, cases[0].id, is_tolerated)
