"""The verdicts on a model's suite, layer by layer in the model's order."""

from collections.abc import Iterable
from dataclasses import dataclass

from verif.check.datasheet import Row, datasheet
from verif.check.examination import Judged
from verif.core.origin import Origin
from verif.suite.source_model import SourceModel

NOT_COVERED = "not_covered"


@dataclass(frozen=True)
class LayerResult:
    origin: Origin
    status: str
    """Its case's, or `NOT_COVERED`."""
    case: str | None = None
    is_wrong: bool = False
    error: Row | None = None
    """If the device gave a result of the right shape and type."""
    message: str | None = None


def layer_results(
    verdicts: Iterable[Judged], source: SourceModel | None, strict: bool
) -> list[LayerResult]:
    """Equal layers share a case, and each gets its verdict."""
    if source is None:
        return []
    results = [LayerResult(at, NOT_COVERED, message=reason) for at, reason in source.left_out]
    for stored, verdict in verdicts:
        error = next(iter(datasheet([(stored, verdict)])), None)
        is_wrong = verdict.ran_and_fails(strict)
        results += (
            LayerResult(origin, verdict.status, stored.id, is_wrong, error, verdict.message)
            for origin in stored.case.origins
            if not origin.is_attached
        )
    return sorted(results, key=lambda result: result.origin)
