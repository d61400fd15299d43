"""Faults in laying the grid, and in rounding to it."""

from collections.abc import Callable, Iterator

import numpy as np

from verif.core.case import Case
from verif.core.fault import Exemption, Fault
from verif.ops.conversions.fakequant.reference import Grid, Snapping, grid_of
from verif.ops.kit.arithmetic.rounding import ROUNDINGS
from verif.ops.kit.elementwise_faults import layout_faults
from verif.ops.kit.faults import before

_RUN = Snapping().run
EXEMPTIONS = (
    Exemption("it is ONNX's rule", formats=["onnx"]).of("ties_to_even"),
    Exemption("LiteRT has no kernel for such a case", formats=["tflite"]).of(
        "narrow_range_ignored narrow_range_at_the_top first_range_for_all range_stretched_to_zero"
    ),
)


def all_faults() -> Iterator[Fault]:
    for name, explanation, grid in _GRIDS:
        yield _on_grid(name, explanation, grid)
    for name, explanation, rounding in (
        ("ties_to_even", "a tie goes to the even step", np.rint),
        ("ties_away", "a tie goes away from zero", ROUNDINGS["away"]),
        ("result_floored", "a value is rounded down", np.floor),
        ("result_truncated", "a value is rounded toward zero", np.trunc),
        ("only_clamped", "a value is clamped but not rounded", np.asarray),
    ):
        yield Fault(name, explanation, Snapping(rounding=rounding).run)
    yield Fault(
        "f32_read_as_f16",
        "f32 inputs are narrowed to f16",
        before(_RUN, lambda dtype, x: dtype.from_real(x.astype(np.float16))),
    )
    yield from layout_faults(_RUN)


def _on_grid(name: str, explanation: str, wrong: Callable[[Case], Grid]) -> Fault:
    def applies(case: Case) -> bool:
        return any(np.any(a != b) for a, b in zip(wrong(case), grid_of(case), strict=True))

    return Fault(name, explanation, Snapping(wrong).run, applies)


def _reading(case: Case, **attributes: object) -> Grid:
    return grid_of(case.with_attributes(**attributes))


def _unnudged(case: Case) -> Grid:
    scale = grid_of(case).scale
    return Grid(scale, case.attributes.min / scale, case.attributes.max / scale)


def _stretched(case: Case) -> Grid:
    low, high = np.minimum(case.attributes.min, 0), np.maximum(case.attributes.max, 0)
    return _reading(case, min=low, max=high)


def _short_at_the_top(case: Case) -> Grid:
    if not case.attributes.narrow_range:
        return grid_of(case)
    scale, first, last = grid_of(case)
    return Grid(scale, first - 1, last - 1)


def _one_step_more(case: Case) -> Grid:
    scale, first, last = grid_of(case)
    return Grid(scale * (last - first) / (last - first + 1), first, last)


_GRIDS: tuple[tuple[str, str, Callable[[Case], Grid]], ...] = (
    ("num_bits_ignored", "the grid always has 8 bits", lambda c: _reading(c, num_bits=8)),
    (
        "num_bits_in_whole_bytes",
        "`num_bits` is rounded up to 8 or 16",
        lambda case: _reading(case, num_bits=-(-case.attributes.num_bits // 8) * 8),
    ),
    (
        "narrow_range_ignored",
        "`narrow_range` is ignored",
        lambda c: _reading(c, narrow_range=False),
    ),
    (
        "narrow_range_always",
        "the lowest step is never used",
        lambda c: _reading(c, narrow_range=True),
    ),
    ("narrow_range_at_the_top", "`narrow_range` removes the highest step", _short_at_the_top),
    ("range_not_nudged", "the grid starts at `min`, so zero is not on it", _unnudged),
    ("range_stretched_to_zero", "a range without zero is widened instead of moved", _stretched),
    ("scale_over_level_count", "the range is divided by the levels, not the steps", _one_step_more),
    ("zero_point_truncated", "the zero point is rounded down", lambda c: grid_of(c, np.floor)),
    ("zero_point_tie_to_even", "a zero point's tie goes to even", lambda c: grid_of(c, np.rint)),
    (
        "first_range_for_all",
        "every channel has the first one's range",
        lambda case: Grid(*(np.ravel(part)[0] for part in grid_of(case))),
    ),
    (
        "top_not_clamped",
        "values above the range are only rounded",
        lambda case: grid_of(case)._replace(last=np.asarray(2.0**24)),
    ),
)
