"""The sign-off record of the HTML report, in words."""

import hashlib
import json
from collections.abc import Iterator

from verif import __version__
from verif.check.tolerance import AMOUNTS, OwnTolerance
from verif.check.waivers import Waiver
from verif.core.errors import listing
from verif.report.model import Report
from verif.report.wording import waived_counts
from verif.suite.schema import Document

_NAMED_CASES = 5


def record_data(report: Report) -> Document:
    declared = report.terms.declared
    source = declared.source
    return {
        "facts": list(_facts(report)),
        "selection": report.record.selection,
        "digest": report.record.suite_digest,
        "operator_digests": dict(report.digests),
        "device_file": source
        and {
            "name": source.name,
            "sha256": hashlib.sha256(source.content).hexdigest(),
            "text": source.content.decode("utf-8-sig"),
        },
        "waivers": list(map(_waiver, declared.waivers, waived_counts(report))),
        "tolerances": list(map(_tolerance, declared.tolerances)),
    }


def _facts(report: Report) -> Iterator[tuple[str, str]]:
    record, terms = report.record, report.terms
    yield "Device", report.device or "not named (--device-name)"
    if record.tested.name and record.tested.runner:
        yield "Run with", record.tested.runner
    yield "Device version", record.tested.version or "not reported"
    yield "Date", record.date.replace("T", " ").replace("Z", " UTC")
    yield "Format", terms.format or "none, so the primary answers"
    if terms.answer:
        yield "Held to answer", terms.answer
    yield "Judged by", f"opverif {__version__}" + (" with --strict" if terms.strict else "")
    yield "Suite release", ", ".join(record.suite_releases)
    yield "Seed", ", ".join(map(str, record.seeds))


def _waiver(waiver: Waiver, waived: int) -> Document:
    scope = {
        "op": waiver.op,
        "types": ", ".join(waiver.types),
        "cases": listing(waiver.cases, _NAMED_CASES),
        "filter": waiver.filter,
        "attributes": waiver.attributes and json.dumps(waiver.attributes, ensure_ascii=False),
    }
    limits = {"cause": waiver.cause, "max_error": waiver.max_error, "max_share": waiver.max_share}
    return {
        "reason": waiver.reason,
        "scope": [f"{key} = {value}" for key, value in scope.items() if value],
        "limits": [f"{key} = {value}" for key, value in limits.items() if value is not None],
        "waived": waived,
    }


def _tolerance(tolerance: OwnTolerance) -> Document:
    amounts = {key: getattr(tolerance, key) for key in AMOUNTS}
    return {
        "reason": tolerance.reason,
        "op": tolerance.op or "inexact operators",
        "types": ", ".join(tolerance.types) or "any type",
        "amounts": [f"{key} = {amount}" for key, amount in amounts.items() if amount] or ["none"],
    }
