"""The HTML report on A4 paper."""

import re
import subprocess

from tests.report import page_samples as full
from tests.support import system_tool
from verif.core.dtypes import DType

UNFOLDED = "document.querySelectorAll('details[open]').length"


def test_paper_loses_nothing_that_a_signer_needs(browser, full_page, full_report):
    browser.open(full_page, "#dtype=f32")
    unfolded = browser.evaluate(UNFOLDED)
    command = [system_tool("pdftotext"), "-raw", "-", "-"]
    printed = subprocess.run(command, input=browser.pdf(), capture_output=True, check=True).stdout
    text = " ".join(printed.decode().split())
    assert browser.evaluate(UNFOLDED) == unfolded

    def between(start, end):
        return text.partition(start)[2].partition(end)[0]

    record = between("Record", "Failures")
    for fact in ("NPU rev B", "4.1.7", "--tag smoke", full_report.record.suite_digest, "Signature"):
        assert fact in record
    for exception in (*full.DEVICE_FILE.waivers, *full.DEVICE_FILE.tolerances):
        assert exception.reason in record
    assert "max_share = 0 16 " in record

    for group in (*full.GROUPS, full.TOLERATED_GROUP):
        assert f"smallest {group.cases[0]}" in between(group.title, "rerun")

    # Text beyond the paper's edge is not in the PDF, so every count shows that its column fits.
    matrix = between("passed. operator", "Accuracy")
    assert set(full.OPERATORS) <= set(matrix.split())
    assert matrix.count("✓") == len(full.OPERATORS) * len(DType)
    assert matrix.count("✓20") == len(full.OPERATORS) - 6
    assert "?16" in matrix

    accuracy = between("Accuracy", "Cases").replace(" ", "")
    for op in full.OPERATORS:
        assert f"{op}f3211.23e+30-1.23e-23ulps99.9%0" in accuracy

    total = len(full_report.verdicts)
    assert "with dtype = f32" in text
    assert f"leaves out the other {total - 50} of the report's {total} cases" in text
    assert re.findall(r"# line (\d+)", text) == [str(n) for n in range(90)]
    assert all(f"{digest} {op}" in text for op, digest in full_report.digests.items())
    assert "Copy" not in text
