"""The pictures of the HTML report, in a real browser."""

import numpy as np
import pytest

from tests.report.browser import DOWN, RIGHT
from tests.report.page_samples import is_in_view
from tests.report.samples import WORST, checked, spoil
from tests.support import CASE, INTEGER_CASE
from verif.check.gravity import Gravity
from verif.core.answer import Expected
from verif.core.dtypes import DType
from verif.diagnose.findings import Diagnosis, Group
from verif.report import page_data
from verif.report.pictures import compared

INF, NAN = np.inf, np.nan
BELOW = "\N{MINUS SIGN}infinity"


@pytest.fixture
def show_case(show, small_suite, results):
    def open_case(case_id=CASE):
        page = show(checked(small_suite, results), f"#case={case_id}")
        page.find(".panels")
        return page

    return open_case


def pixel(page, panel, x, y):
    canvas = f"document.querySelectorAll('canvas.plane')[{panel}]"
    return page.evaluate(f"[...{canvas}.getContext('2d').getImageData({x}, {y}, 1, 1).data]")[:3]


def legends(page):
    return [page.texts(f"figure:nth-child({number}) .label") for number in (1, 2, 3)]


def cursors(page):
    """The left, top, width and height of those that are drawn."""
    drawn = "node.checkVisibility() && getComputedStyle(node).boxShadow != 'none'"
    box = "[node.offsetLeft, node.offsetTop, node.offsetWidth, node.offsetHeight]"
    nodes = "[...document.querySelectorAll('.cursor')]"
    return page.evaluate(f"{nodes}.filter(node => {drawn}).map(node => {box})")


def test_wrong_values_are_drawn_with_a_ring_and_a_cursor(show_case, results):
    spoil(results)
    page = show_case()
    assert is_in_view(page, ".readout")
    assert page.text(".readout").startswith(f"{list(WORST)} expected ")
    assert page.text(".readout").endswith("actual 4096: the worst element")
    assert page.texts("figcaption") == ["Expected", "Actual", "Error"]
    # The plane is 8x8, in cells of 36 pixels; the worst is in row 5 and column 2.
    assert pixel(page, 2, 2 * 36 + 18, 5 * 36 + 18) == [90, 24, 0]
    assert max(pixel(page, 0, 2 * 36 + 3, 5 * 36 + 18)) < 30, "the ring"
    assert pixel(page, 2, 18, 18) == [255, 255, 255]
    assert pixel(page, 0, 18, 18) == pixel(page, 1, 18, 18) != pixel(page, 0, 270, 270)
    assert cursors(page) == [[2 * 36, 5 * 36, 36, 36]] * 3
    page.type(".panels", RIGHT + DOWN)
    assert cursors(page) == [[3 * 36, 6 * 36, 36, 36]] * 3
    assert page.text(".readout").startswith("[0, 6, 3, 1]")
    assert page.text(".readout").endswith("accepted")
    page.click(".plane")
    # The middle of the picture is where four cells meet.
    assert {place // 36 for cursor in cursors(page) for place in cursor[:2]} <= {3, 4}


def test_a_tolerated_case_has_its_reason_and_picture(show, small_suite, results):
    spoil(results, lambda values: values + np.float32(8e-6))
    page = show(checked(small_suite, results))
    assert page.texts("#matrix .tally") == ["≈1 ✓3", "✓4"]
    page.click("#accuracy a")
    page.find(".readout")
    assert "tolerated: within what Android's NNAPI tests allow" in page.text(".detail")


@pytest.mark.parametrize(
    ("expected", "actual", "labels"),
    [
        ([1, 2], [NAN, NAN], [["1", "2"], ["NaN"], ["one side is NaN"]]),
        ([INF, INF], [-INF, -INF], [["+infinity"], [BELOW], ["infinite"]]),
        ([NAN, NAN], [3, 5], [["NaN"], ["3", "5"], ["one side is NaN"]]),
        ([NAN, INF], [NAN, 7], [["+infinity", "NaN"], ["7", "NaN"], ["exact", "infinite"]]),
        ([1, 2], [9, INF], [["1", "2"], ["1", "≥ 2", "+infinity"], ["0", "8", "infinite"]]),
        ([0, 0], [-0.0, 0], [["0"], ["0"], ["exact", "zero of the wrong sign"]]),
    ],
)
def test_a_legend_names_what_its_picture_has(
    show_case, results, monkeypatch, expected, actual, labels
):
    drawn = compared(np.float32(actual), Expected(np.float32(expected)), DType.F32, (0,))
    monkeypatch.setattr(page_data, "picture", lambda *_: {"output": 0, "float": True, **drawn})
    spoil(results)
    assert legends(show_case()) == labels


def test_a_special_value_has_the_colour_of_its_key(show_case, results):
    spoil(results, lambda values: np.resize(np.float32([NAN] * 4 + [-INF] * 4), values.shape))
    page = show_case()
    assert "actual NaN" in page.text(".readout")
    page.type(".panels", RIGHT)
    assert "actual -Infinity: out of bounds" in page.text(".readout")
    assert legends(page)[1] == [BELOW, "NaN"]
    swatches = "[...document.querySelectorAll('figure:nth-child(2) .swatch')]"
    assert page.evaluate(f"{swatches}.map(node => node.style.backgroundColor)") == [
        f"rgb{tuple(pixel(page, 1, column * 36 + 1, 7 * 36 + 1))}" for column in (7, 6)
    ]


def test_unknown_bits_are_named(show_case, results):
    path = results / INTEGER_CASE / "output_0.npy"
    (path.with_suffix(".hex")).write_text("xx " + np.load(path).tobytes()[1:].hex(" "))
    path.unlink()
    page = show_case(INTEGER_CASE)
    assert page.text(".readout").endswith("actual x or z: the worst element")
    assert legends(page)[2] == ["exact", "x or z bits"]
    assert pixel(page, 1, 1, 1) == pixel(page, 2, 1, 1) != pixel(page, 0, 1, 1)
    page.type(".panels", RIGHT)
    assert page.text(".readout").endswith("accepted")


def test_an_empty_output_is_shown_beside_the_expected_one(show_case, results):
    spoil(results, lambda values: values[:, :0])
    page = show_case()
    assert page.text("figure:last-child") == "Actual 1x0x8x4No elements"
    assert len(page.texts("canvas.plane")) == 1


@pytest.mark.parametrize("example", [CASE, INTEGER_CASE])
def test_a_groups_example_is_the_first_to_get_a_picture(small_suite, results, monkeypatch, example):
    monkeypatch.setattr(page_data, "MOST_PICTURES", 1)
    for case_id in (CASE, INTEGER_CASE):
        path = results / case_id / "output_0.npy"
        np.save(path, np.zeros_like(np.load(path)))
    group = Group(Gravity.GARBAGE, "zeros", ("resize",), (example,))
    report = checked(small_suite, results, diagnosis=Diagnosis(groups=(group,)))
    assert list(page_data.page_data(report)["pictures"]) == [example]
