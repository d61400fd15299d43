"""A refusal shows nothing about a device that would have refused a valid model too."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from verif.check.device_file import DeviceFile
from verif.check.judge import Status, Verdict
from verif.check.statistics import STATISTICS
from verif.suite.read import StoredCase

Kind = tuple[str, str]
"""An operator and a type."""
_PROVERS = 3
"""One alone might happen to need a feature that the device lacks."""


def kind_of(stored: StoredCase) -> Kind:
    return stored.op, stored.dtype


def provers(
    selected: Sequence[StoredCase], others: Iterable[StoredCase], declared: DeviceFile
) -> list[StoredCase]:
    """Plain valid cases among `others`, for the selected refusals that have none beside them."""
    refusals = (s for s in selected if s.case.expects_refusal and not s.case.advisory)
    lacking = set(map(kind_of, refusals))
    lacking -= {kind_of(stored) for stored in selected if not stored.case.expects_refusal}
    candidates: dict[Kind, list[StoredCase]] = defaultdict(list)
    for stored in others:
        is_wanted = kind_of(stored) in lacking and not stored.case.expects_refusal
        if is_wanted and not declared.gap(stored):
            candidates[kind_of(stored)].append(stored)
    return [s for group in candidates.values() for s in sorted(group, key=_oddity)[:_PROVERS]]


def has_run(stored: StoredCase, verdict: Verdict) -> bool:
    """Whether the device gave outputs for a valid model, right or wrong."""
    is_wrong = verdict.cause in ("values", STATISTICS, "shape", "dtype")
    gave_outputs = verdict.status is Status.PASS or is_wrong
    return gave_outputs and not stored.case.expects_refusal


def unproven(stored: StoredCase, verdict: Verdict) -> Verdict:
    message = f"the device ran no valid {stored.dtype} model of {stored.op} ({verdict.message})"
    return replace(verdict, status=Status.UNPROVEN, message=message)


def _oddity(stored: StoredCase) -> tuple[object, ...]:
    case = stored.case
    specs = (*case.operands, *case.outputs)
    return (
        any(spec.dynamic or spec.size < 2 for spec in specs),
        any(witness["status"] != "agrees" for witness in stored.witnesses.values()),
        -len(stored.formats),
        "classic" not in case.tags,
        len(case.inputs),
        len(case.operands[0].shape) != 4,
        case.elements,
        case.id,
    )
