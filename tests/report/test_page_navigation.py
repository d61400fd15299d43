"""Moving through the HTML report: its address, the history and the keyboard."""

import pytest

from tests.report.browser import CONTROL, DOWN, ENTER, RIGHT, TAB
from tests.report.page_samples import (
    COMMANDS,
    CRASHING,
    GROUPS,
    IDS,
    OPENED,
    WRONG,
    case_id,
    is_in_view,
)

FIELDS = "[...new FormData(document.forms[0])].filter(([, value]) => value)"


def state(page):
    return {
        "address": page.evaluate("location.hash"),
        "fields": dict(page.evaluate(FIELDS)),
        "range": page.text("#range"),
        "ids": page.texts(IDS),
        "opened": page.texts(OPENED),
    }


def focused(page, name="textContent"):
    return page.evaluate(f"document.activeElement.{name}")


def test_back_forward_and_reload_restore_the_fields_and_the_list(browser, short_page):
    browser.open(short_page)
    steps = [
        lambda: browser.click("[name=dtype] [value=f32]"),
        lambda: browser.type("[name=text]", "_1x1"),
        lambda: browser.click("[name=sort] [value=id]"),
        lambda: browser.click("#next"),
        lambda: browser.click("#cases details:nth-child(3) summary"),
    ]
    states = [state(browser)]
    for step in steps:
        step()
        states.append(state(browser))
        assert states[-1]["address"] != states[-2]["address"]
    last = states[-1]
    assert last["fields"] == {"text": "_1x1", "sort": "id", "dtype": "f32"}
    assert last["address"] == f"#text=_1x1&sort=id&dtype=f32&page=2&case={last['ids'][2]}"
    assert last["range"].startswith("51\N{EN DASH}100 of")
    browser.call("/refresh")
    assert state(browser) == last
    for earlier in reversed(states[:-1]):
        browser.call("/back")
        assert state(browser) == earlier
    for later in states[1:]:
        browser.call("/forward")
        assert state(browser) == later
    browser.call("/url", url="about:blank")
    browser.call("/back")
    assert state(browser) == last


def test_a_clicked_case_lands_in_view_and_back_returns_to_the_link(browser, short_page):
    browser.open(short_page)
    link = "#failures .group:nth-of-type(3) dd a"
    for _ in range(2):  # The second time, the address is already the link's.
        browser.click(link)
        assert browser.texts(OPENED) == [case_id(CRASHING, 0)]
        assert is_in_view(browser, "#cases [open]")
        assert not is_in_view(browser, link)
    browser.call("/back")
    browser.wait_until("document.getElementById('list').getBoundingClientRect().top > innerHeight")
    assert is_in_view(browser, link)
    browser.click("#accuracy tbody tr:last-child a")
    assert is_in_view(browser, "#cases [open]")


def test_a_row_at_the_foot_of_the_window_opens_into_view(browser, short_page):
    browser.open(short_page)
    row = "#cases details:nth-child(30)"
    browser.evaluate("document.querySelector(arguments[0]).scrollIntoView(false)", row)
    browser.click(f"{row} summary")
    assert is_in_view(browser, f"{row} .rerun")
    browser.click(f"{row} summary")
    assert (browser.texts(OPENED), browser.evaluate("location.hash")) == ([], "")


@pytest.mark.parametrize("filters", ["", "&status=fail&page=9"])
def test_a_link_finds_a_case_on_any_page(browser, short_page, filters):
    wanted = case_id("sub", 0, "qi16")
    browser.open(short_page, f"#case={wanted}{filters}")
    assert browser.text(".detail .rerun code") == COMMANDS.rerun(wanted)
    assert browser.texts(".detail .shrink") == []
    assert (browser.texts(OPENED), browser.evaluate(FIELDS)) == ([wanted], [])
    assert is_in_view(browser, "#cases [open]")


def test_a_link_finds_a_group_even_in_an_open_page(browser, short_page):
    browser.open(short_page)
    browser.follow("#group=3")
    assert GROUPS[2].title in browser.text("#chosen-group")
    assert is_in_view(browser, "#chosen-group")
    assert browser.texts(IDS) == list(GROUPS[2].cases)


def test_an_address_for_another_report_is_called_out(browser, short_page):
    browser.open(short_page, "#group=1&op=fft&case=gone&page=7&sort=constructor")
    assert "op = fft, case = gone, sort = constructor," in browser.text("#unknown")
    assert browser.evaluate(FIELDS) == [["group", "1"]]
    assert browser.texts(IDS) == list(GROUPS[0].cases)
    browser.click("#clear")
    assert browser.text("#unknown") == ""


def test_the_keyboard_alone_gets_from_the_top_to_a_copied_command(browser, short_page):
    def press(*keys):
        for key in keys:
            browser.press(key)

    browser.open(short_page)
    press(TAB, TAB, ENTER)
    assert (focused(browser, "tagName"), focused(browser)) == ("H2", "Failures")
    press(TAB, TAB)
    smallest = GROUPS[0].cases[0]
    assert focused(browser) == smallest
    press(ENTER)
    browser.find(".detail")
    press(TAB, TAB, TAB, ENTER)
    assert focused(browser) == "Copied"
    press(TAB, ENTER)
    assert browser.texts(OPENED) == [case_id(WRONG, 0)]
    assert focused(browser, "tagName") == "SUMMARY"
    browser.click("[name=text]")
    browser.press(CONTROL, "v")
    assert focused(browser, "value") == COMMANDS.shrink(smallest)


def test_the_matrix_is_one_stop_with_arrow_keys_inside(browser, short_page):
    browser.open(short_page)
    browser.type("#matrix a", DOWN + RIGHT)
    assert focused(browser, "title") == "tile f32: 4 failed, 16 passed"
    browser.press(TAB)
    assert focused(browser, "closest('section').id") == "accuracy"
    browser.type("#matrix [tabindex='0']", ENTER)
    assert dict(browser.evaluate(FIELDS)) == {"op": "tile", "dtype": "f32"}
    assert is_in_view(browser, "#cases summary")
