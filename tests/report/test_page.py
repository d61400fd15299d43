"""What the HTML report says, in a real browser."""

from dataclasses import replace

import pytest

from tests.report import page_samples as full
from tests.report.page_samples import COMMANDS, GROUPS, IDS, OPERATORS, case_id, labelled, rows
from tests.report.samples import HOSTILE, MARKUP, checked, spoil, with_verdicts
from tests.support import write_outcome
from verif import __version__
from verif.check.device_file import DeviceFile, Source
from verif.check.examination import Terms
from verif.check.gravity import Gravity
from verif.check.judge import Status, Verdict, failure
from verif.check.tolerance import OwnTolerance
from verif.check.waivers import Waiver
from verif.core.errors import Refusal
from verif.diagnose.findings import Diagnosis, Group
from verif.report import record
from verif.report.commands import Commands
from verif.report.wording import group_facts, verdict_line


@pytest.fixture
def page(browser, short_page):
    browser.open(short_page)
    return browser


def test_a_passing_page(show, small_suite, results):
    report = checked(small_suite, results)
    page = show(report)
    assert page.text("h1") == verdict_line(report)
    assert "partial: the suite was generated with" in page.text("#caveats")
    assert page.texts("#contents button") == ["Record", "Operators", "Accuracy", "Cases"]
    facts = labelled(page, "#record")
    assert facts["Device file"] == facts["Waivers"] == facts["Own tolerances"] == "none"
    assert rows(page, "#matrix tbody tr") == [["resize", "✓4", "✓4"]]
    accuracy = rows(page, "#accuracy tbody tr")[0]
    assert accuracy == ["resize", "f32", "3", "0", "0", "ulps", "100%", "0"]
    assert page.text("#digests pre") == f"{report.digests['resize']}  resize"
    assert len(page.texts(IDS)) == 8
    assert page.evaluate("performance.getEntriesByType('resource')") == []


def test_the_page_and_the_terminal_give_the_same_commands(cli, browser, small_suite, results):
    spoil(results)
    printed = cli("check", small_suite, results, "--html", results / "report.html").out
    browser.open(results / "report.html")
    assert f"rerun: {browser.text('.group .rerun code')}\n" in printed
    assert browser.text(".group .title").partition(": ")[0] == "resize"
    browser.click(".group dd a")
    assert browser.text(".readout").endswith("actual 4096: the worst element")


def test_the_record_says_what_was_tested(page, full_report):
    facts, source = labelled(page, "#record"), full.DEVICE_FILE.source
    assert facts.pop("Date").startswith(full_report.record.date[:10])
    assert facts == {
        "Device": "NPU rev B",
        "Run with": "sim",
        "Device version": "4.1.7",
        "Format": "onnx",
        "Judged by": f"opverif {__version__}",
        "Suite release": __version__,
        "Seed": "77",
        "Selection": "--tag smoke",
        "Suite digest": full_report.record.suite_digest,
        "Device file": f"npu.toml, SHA-256 {source.sha256}",
    }
    assert page.text("#device-file pre") == source.text
    assert rows(page, "#tolerances tbody tr") == [
        ["1", "a table of 256 entries", "tanh", "qi8", "steps = 3"]
    ]
    assert page.texts("#waivers tbody tr:first-child code") == [
        *("op = abs", "types = f32"),
        *("cause = values", "max_error = 16", "max_share = 0"),
    ]
    assert page.texts("#waivers td:last-child") == ["16"] + ["0"] * 7
    page.click("#waivers summary")
    page.click("#waivers a")
    assert page.texts(IDS) == [case_id("abs", n) for n in range(16)]


def test_each_group_has_its_own_facts_case_and_commands(page, full_report):
    assert page.text("#failures > p") == "16 failures in 4 groups, gravest first."
    gravities = ["wrong values", "wrong values", "crash", "near miss"]
    assert page.texts("#failures .status") == gravities
    for number, group in enumerate(GROUPS, 1):
        node, smallest = f"#failures .group:nth-of-type({number})", group.cases[0]
        assert group.title in page.text(f"{node} summary")
        assert labelled(page, node).items() >= dict(group_facts(group, full_report)).items()
        assert page.texts(f"{node} dd code") == [
            smallest,
            COMMANDS.rerun(smallest),
            COMMANDS.shrink(smallest),
        ]
    assert page.texts("#failures pre") == ["at line 0"]
    assert full.TOLERATED_GROUP.title in page.text("#tolerated")


def test_all_operators_are_there_and_the_worst_come_first(browser, full_page):
    browser.open(full_page)
    listed = browser.texts("#matrix tbody th")
    assert sorted(listed) == OPERATORS
    assert listed[:6] == [full.WRONG, full.CRASHING, full.NEAR, full.ABSENT, full.LOOSE, "abs"]
    assert browser.texts("#accuracy tbody th") == listed


def test_missing_results_are_not_failures(page):
    in_f32 = page.texts("#matrix td:nth-of-type(1)")[:6]
    assert in_f32 == ["✕3 ✓17", "✕4 ✓16", "✕9 ✓11", "?16 ✓4", "≈1 ✓19", "w16 ✓4"]
    assert {"fail (16)", "missing (16)"} <= set(page.texts("[name=status] option"))
    page.type("[name=fault]", "unexplained")
    assert len(page.texts(IDS)) == 14
    page.click("#missing a")
    assert page.texts("#cases .status") == ["missing"] * 16


def test_strict_counts_tolerated_cases_as_failed(show, small_suite, results):
    report = checked(small_suite, results, terms=Terms(strict=True))
    page = show(with_verdicts(report, Verdict(Status.TOLERATED, cause="not_refused")))
    assert page.texts("#matrix .tally") == ["✕1"]
    assert labelled(page, "#record")["Judged by"].endswith("--strict")


def test_rows_give_and_sort_by_the_size_and_share_of_the_error(page):
    def errors():
        return [row[-3:] for row in rows(page, "#cases summary")]

    infinite, most = ["not finite", "not finite", "<1%"], ["3", "7", "99%"]
    large, tiny = ["16888", "0.5", "1%"], ["1e-7", "2e-7", "100%"]
    assert errors()[:4] == [most, large, infinite, ["", "", ""]]
    page.click("[name=sort] [value=error]")
    assert errors()[:4] == [infinite, most, large, tiny]
    page.click("[name=sort] [value=share]")
    assert errors()[8:13] == [tiny, most, ["1e-8", "1e-8", "50%"], large, infinite]


def test_search_finds_passing_ids_faults_and_groups(page):
    found = {
        case_id("cos", 0, "qi8").upper(): [case_id("cos", 0, "qi8")],
        "backwards": GROUPS[0].cases,
        "mirrored": GROUPS[0].cases,
        "is unwritten": GROUPS[1].cases,
        "at line 3": [case_id(full.CRASHING, 3)],
        ".*": [],
    }
    for text, ids in found.items():
        page.follow(f"#text={text}")
        assert page.texts(IDS) == list(ids)
    assert page.text("#range") == "No case matches"


def test_a_search_says_what_the_filters_hide(browser, short_page):
    browser.open(short_page, f"#status=fail&text={case_id('cos', 7)}")
    assert browser.text("#range") == "No case matches; 1 without the filters"
    browser.click("#range a")
    assert browser.texts(IDS) == [case_id("cos", 7)]


def test_a_case_gives_its_fault_and_what_was_printed(browser, short_page):
    browser.open(short_page, f"#case={case_id(full.WRONG, 0)}")
    assert "No picture" in browser.text(".detail")
    fault = labelled(browser, ".detail")["fault"]
    assert fault.startswith("backwards: consistent with: the last piece comes first")
    assert fault.endswith("mirrored: the axis is mirrored")
    browser.follow(f"#case={case_id(full.CRASHING, 2)}")
    assert browser.text("#cases [open] pre") == "at line 2"


def test_a_full_report_stays_small(browser, full_report, tmp_path):
    report = full.made_up(full_report, per_type=20)
    path = full.write_without_pictures(report, tmp_path / "report.html")
    assert len(report.verdicts) > 23_000
    assert path.stat().st_size < 60 * len(report.verdicts)
    browser.open(path)
    assert browser.text("#range") == f"1\N{EN DASH}50 of {len(report.verdicts)}"
    assert len(browser.texts(IDS)) == 50
    assert browser.texts(".detail") == []


def test_a_narrow_window_needs_no_sideways_scrolling(browser, short_page):
    browser.resize(360, 700)
    browser.open(short_page, f"#group=1&case={case_id(full.WRONG, 0)}")
    browser.find(".detail")
    assert browser.evaluate("document.documentElement.scrollWidth") <= 360


def test_text_stays_text(show, small_suite, results):
    crash = replace(failure("crash", HOSTILE), printed=(HOSTILE,))
    report = with_verdicts(checked(small_suite, results), crash)
    first, texts = report.verdicts[0][0].id, (HOSTILE,)
    links = ("javascript:window.ran=1", "https://example.org/1")
    group = Group(
        Gravity.CRASH, HOSTILE, ("resize",), (first,), HOSTILE, texts, texts, texts, links
    )
    finding = replace(
        full.FINDING, explanation=HOSTILE, indistinguishable={HOSTILE: HOSTILE}, cases=(first,)
    )
    declared = DeviceFile(
        waivers=[Waiver(HOSTILE, filter=HOSTILE)],
        tolerances=[OwnTolerance(HOSTILE)],
        source=Source(HOSTILE, "5e" * 32, MARKUP),
    )
    hostile = replace(
        report,
        terms=Terms(declared=declared),
        record=replace(report.record, device=record.DeviceIdentity(HOSTILE), selection=HOSTILE),
        commands=Commands(program=("opverif", HOSTILE.replace("'", ""))),
        diagnosis=Diagnosis((finding,), groups=(group,)),
    )
    page = show(hostile, f"#case={first}&op=<img src=x>")
    places = (
        "#facts",
        "#waivers",
        "#tolerances",
        "#device-file pre",
        ".group .title",
        ".group pre",
    )
    for place in (*places, ".detail .reasons", ".detail pre"):
        assert MARKUP in page.text(place)
    assert MARKUP.replace("'", "") in page.text(".detail .rerun")
    assert "<img src=x>" in page.text("#unknown")
    assert page.evaluate("[window.ran, document.images.length]") == [None, 0]
    assert page.texts("a:not([href^='#'])") == ["https://example.org/1"]


def test_a_failing_graph_shows_its_nodes(cli, browser, graph_samples, tmp_path):
    stored = graph_samples["abs_relu5"]
    write_outcome(tmp_path / stored.id, Refusal("no"))
    cli("check", stored.root, tmp_path, "--filter", stored.id, "--html", tmp_path / "report.html")
    browser.open(tmp_path / "report.html", f"#case={stored.id}")
    for place in (".group", ".detail"):
        assert "node 1: output_0 = relu(value_0) -> f32 2x5" in browser.text(place)
