import pytest

from tests.report.browser import chromium
from tests.report.page_samples import FEW_OPERATORS, made_up, write_without_pictures
from tests.report.samples import checked
from tests.support import write_ideal_results
from verif.report import html_report


@pytest.fixture(scope="module")
def started_browser():
    with chromium() as started:
        yield started


@pytest.fixture
def browser(started_browser):
    """The test fails on any script error, and on anything that the page's policy blocks."""
    started_browser.resize(1100, 700)
    yield started_browser
    assert started_browser.log() == []


@pytest.fixture
def show(browser, tmp_path):
    def open_report(report, address=""):
        (tmp_path / "report.html").write_bytes(html_report.render(report))
        browser.open(tmp_path / "report.html", address)
        return browser

    return open_report


@pytest.fixture(scope="session")
def full_report(small_suite, tmp_path_factory):
    results = write_ideal_results(small_suite, tmp_path_factory.mktemp("full") / "results")
    return made_up(checked(small_suite, results))


@pytest.fixture(scope="session")
def full_page(full_report):
    path = full_report.results.with_name("report.html")
    return write_without_pictures(full_report, path)


@pytest.fixture(scope="session")
def short_page(full_report):
    """It has the full page's troubles, and is quicker to load."""
    report = made_up(full_report, operators=FEW_OPERATORS)
    return write_without_pictures(report, report.results.with_name("short.html"))
