"""The `--html` report: the files of `page/` and the report's data, as one page."""

import base64
import hashlib
import html
import json
from importlib.resources import files
from string import Template

from verif.core.dtypes import DType
from verif.report import json_report
from verif.report.model import Report
from verif.report.pictures import can_picture, picture
from verif.report.wording import exact_text, reasons, verdict_line
from verif.suite.report_file import REPORT_MARK
from verif.suite.schema import Document

MOST_PICTURES = 2000


def render(report: Report) -> bytes:
    script = _page_file("pictures.js") + _page_file("report.js")
    style = _page_file("report.css")
    page = Template(_page_file("report.html")).substitute(
        mark=REPORT_MARK,
        verdict=html.escape(verdict_line(report)),
        outcome="pass" if report.passed else "fail",
        policy=f"default-src 'none'; script-src {_source(script)}; style-src {_source(style)}",
        style=style,
        script=script,
        # Without a "<", no text can end the element that holds the data.
        data=json.dumps(_data(report), separators=(",", ":")).replace("<", "\\u003c"),
    )
    return page.encode()


def _data(report: Report) -> Document:
    data = json_report.document(report)
    pictures = _pictures(report)
    for entry, (stored, verdict) in zip(data["cases"], report.verdicts, strict=True):
        # As text, 64-bit integers keep every digit.
        entry.pop("mismatches", None)
        entry.pop("message", None)
        entry["reasons"] = reasons(stored, verdict)
        if verdict.fails(report.terms.strict):
            entry["failed"] = True
        if can_picture(verdict):
            entry["picture"] = pictures.get(stored.id)
    for entry, row in zip(data["accuracy"], report.accuracy, strict=True):
        entry["exact"] = exact_text(row)
    return data | {
        "dtypes": list(DType),
        "diagnosed": [],
        "most_pictures": MOST_PICTURES,
    }


def _pictures(report: Report) -> dict[str, Document | None]:
    failures = [pair for pair in report.verdicts if can_picture(pair[1])]
    failures.sort(key=lambda pair: (not pair[1].is_failure, pair[0].case.elements))
    return {
        stored.id: picture(stored, verdict, report.results)
        for stored, verdict in failures[:MOST_PICTURES]
    }


def _page_file(name: str) -> str:
    return (files("verif.report") / "page" / name).read_text("utf-8")


def _source(content: str) -> str:
    """How a content security policy allows exactly this inline content."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"
