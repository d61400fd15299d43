"""The `--html` report: the files of `page/` and the report's data, as one page."""

import base64
import hashlib
import html
import json
from importlib.resources import files
from string import Template

from verif.report.model import Report
from verif.report.page_data import page_data
from verif.report.wording import verdict_line
from verif.suite.report_file import REPORT_MARK

_SCRIPTS = (
    "elements",
    "data",
    "address",
    "commands",
    "scales",
    "pictures",
    "record",
    "groups",
    "tables",
    "layers",
    "filters",
    "cases",
    "report",
)
"""They are joined into one module, and each uses only those before it."""


def render(report: Report) -> bytes:
    script = "\n".join(_page_file(f"{name}.js") for name in _SCRIPTS)
    style = _page_file("report.css") + _page_file("print.css")
    page = Template(_page_file("report.html")).substitute(
        mark=REPORT_MARK,
        verdict=html.escape(verdict_line(report)),
        outcome="pass" if report.passed else "fail",
        policy=f"default-src 'none'; script-src {_source(script)}; style-src {_source(style)}",
        style=style,
        script=script,
        # Without a "<", no text can end the element that holds the data.
        data=json.dumps(page_data(report), separators=(",", ":")).replace("<", "\\u003c"),
    )
    return page.encode()


def _page_file(name: str) -> str:
    return (files("verif.report") / "page" / name).read_text("utf-8")


def _source(content: str) -> str:
    """How a content security policy allows exactly this inline content."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"
