"""The HTML report, in a real browser."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from tests.report.browser import ENTER, RIGHT, TAB, chromium
from tests.report.samples import FINDING, MARKUP, PATTERN, WORST, checked, hostile, spoil
from tests.support import CASE, INTEGER_CASE
from verif.check.judge import Status, Verdict
from verif.diagnose.findings import Diagnosis
from verif.report import html_report

IDS = "#cases summary code"


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def show(browser, tmp_path):
    def open_report(report):
        (tmp_path / "report.html").write_bytes(html_report.render(report))
        browser.open(tmp_path / "report.html")
        return browser

    yield open_report
    assert browser.log() == []


@pytest.fixture
def report(small_suite, results):
    spoil(results)
    (results / INTEGER_CASE / "output_0.npy").unlink()
    return checked(small_suite, results, diagnosis=Diagnosis((FINDING,), (PATTERN,)))


def pixel(page, panel, x, y):
    canvas = f"document.querySelectorAll('canvas.plane')[{panel}]"
    return page.evaluate(f"[...{canvas}.getContext('2d').getImageData({x}, {y}, 1, 1).data]")[:3]


def test_a_passing_page(show, small_suite, results):
    report = checked(small_suite, results)
    page = show(report)
    assert page.text("h1") == "PASS: 8 cases: 8 pass (partial, not the release's own suite)"
    assert "partial: the suite was generated with" in page.text("#caveats")
    assert page.texts("#accuracy tbody tr:first-child td") == [
        "f32",
        "3",
        "0",
        "0",
        "ulps",
        "100%",
        "0",
    ]
    assert page.texts("#hashes dd") == [report.digests["resize"]]
    assert page.texts("#matrix button") == ["✓4", "✓4"]
    assert len(page.texts(IDS)) == 8
    assert page.evaluate("document.getElementById('diagnosis').hidden")


def test_a_tolerated_case_has_its_reason_and_picture(show, small_suite, results):
    spoil(results, lambda values: values + np.float32(8e-6))
    page = show(checked(small_suite, results))
    assert page.texts("#matrix button") == ["≈1 ✓3", "✓4"]
    page.click("#accuracy button")
    page.click("#cases summary")
    page.find(".readout")
    assert "tolerated: within what Android's NNAPI tests allow" in page.text(".detail")


def test_a_failing_page(show, report):
    page = show(report)
    assert page.texts("#matrix button") == ["✕1 ✓3", "✕1 ✓3"]
    diagnosis = page.text("#diagnosis")
    for part in (str(FINDING), "shifted", FINDING.report, PATTERN.rerun, "no known fault"):
        assert part in diagnosis
    assert page.text(".readout").startswith(f"{list(WORST)} expected ")
    assert page.text(".readout").endswith("actual 4096: the worst element")
    assert page.texts("figcaption") == ["Expected", "Actual", "Error"]
    # The plane is 8x8, in cells of 36 pixels; the worst is in row 5 and column 2.
    assert pixel(page, 2, 2 * 36 + 18, 5 * 36 + 18) == [90, 24, 0]
    assert max(pixel(page, 0, 2 * 36 + 3, 5 * 36 + 18)) < 30, "the ring"
    assert pixel(page, 2, 18, 18) == [255, 255, 255]
    assert pixel(page, 0, 18, 18) == pixel(page, 1, 18, 18) != pixel(page, 0, 270, 270)
    page.type(".panels", RIGHT)
    assert page.text(".readout").startswith("[0, 5, 3, 1]")
    assert page.text(".readout").endswith("accepted")
    assert page.evaluate("performance.getEntriesByType('resource')") == []


def test_filters_work_from_the_keyboard(show, report):
    page = show(report)
    assert page.texts(IDS) == [CASE, INTEGER_CASE]
    page.type("[name=fault]", "unexplained")
    assert page.texts(IDS) == [INTEGER_CASE]
    page.type(".finding button", ENTER)
    assert page.texts(IDS) == [CASE]
    page.type("#matrix td:nth-of-type(2) button", ENTER)
    assert page.texts(IDS) == [INTEGER_CASE]
    page.type("#clear", ENTER)
    assert len(page.texts(IDS)) == 8
    page.type("[name=cause]", "values")
    assert page.texts(IDS) == [CASE]
    page.type("[name=text]", "IS 4096" + TAB)
    assert page.texts(IDS) == [CASE]
    page.type("[name=text]", ".*")
    assert page.text("#range") == "No case matches"


def test_special_values_are_named(show, small_suite, results):
    spoil(results, lambda values: np.resize(np.float32([np.nan] * 4 + [-np.inf] * 4), values.shape))
    page = show(checked(small_suite, results))
    assert "actual NaN" in page.text(".readout")
    page.type(".panels", RIGHT)
    assert "actual -Infinity: out of bounds" in page.text(".readout")
    assert pixel(page, 1, 7 * 36 + 1, 7 * 36 + 1) == [0xF3, 0xB6, 0xE0]


def test_unknown_bits_are_named(show, small_suite, results):
    path = results / INTEGER_CASE / "output_0.npy"
    (path.with_suffix(".hex")).write_text("xx " + np.load(path).tobytes()[1:].hex(" "))
    path.unlink()
    page = show(checked(small_suite, results))
    assert page.text(".readout").endswith("actual x or z: the worst element")
    assert pixel(page, 1, 1, 1) == pixel(page, 2, 1, 1) == [0xF3, 0xB6, 0xE0]
    page.type(".panels", RIGHT)
    assert page.text(".readout").endswith("accepted")


def test_an_empty_output_is_shown_beside_the_expected_one(show, small_suite, results):
    spoil(results, lambda values: values[:, :0])
    page = show(checked(small_suite, results))
    assert page.text("figure:last-child") == "Actual 1x0x8x4No elements"
    assert len(page.texts("canvas.plane")) == 1


def test_text_stays_text(show, report):
    page = show(hostile(report))
    for place in (".reasons", "#facts", ".finding strong", "#diagnosis dd > code"):
        assert MARKUP in page.text(place)
    assert page.evaluate("[window.ran, document.images.length, document.links.length]") == [
        None,
        0,
        0,
    ]


def test_ten_thousand_cases_are_paged_and_drawn_on_demand(show, report, monkeypatch):
    stored, failed = report.failures[0]
    drawn = html_report.picture(stored, failed, report.results)
    monkeypatch.setattr(html_report, "picture", lambda *_: drawn)
    monkeypatch.setattr(html_report, "MOST_PICTURES", 950)
    verdicts = [
        (
            SimpleNamespace(
                id=f"case_{n}", op=f"op{n // 500}", dtype="f32", case=stored.case, dispute=None
            ),
            Verdict(Status.PASS, "exact") if n % 10 else failed,
        )
        for n in range(10_000)
    ]
    digests = {f"op{n}": "0" * 64 for n in range(20)}
    page = show(replace(report, verdicts=verdicts, digests=digests, diagnosis=Diagnosis()))
    assert page.text("#range") == "1\N{EN DASH}50 of 1000"
    page.click("#next")
    page.find(".readout")
    assert page.texts(IDS)[0] == "case_500"
    assert len(page.texts("canvas.plane")) == 3
    assert page.evaluate("document.querySelectorAll('*').length") < 1000
    page.type("[name=op]", "op19")
    assert page.texts(IDS)[-1] == "case_9990"
    assert "No picture" in page.text(".detail")
    page.click("#clear")
    assert page.text("#range").endswith("of 10000")
