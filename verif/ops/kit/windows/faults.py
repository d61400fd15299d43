"""Faults of placing a window, which any operator that has one can have."""

from collections.abc import Callable

from verif.core.case import Case
from verif.core.fault import Fault, Implementation
from verif.ops.kit.windows.geometry import Axis, Window, window_of, window_over

Placing = Callable[[Case], Window]


def window_faults(
    placed_by: Callable[[Placing], Implementation], *further: tuple[str, str, Placing]
) -> list[Fault]:
    """`placed_by` makes the operator with the window that it is given for each case."""

    def fault(name: str, explanation: str, wrong: Placing) -> Fault:
        return Fault(name, explanation, placed_by(wrong), lambda c: wrong(c) != window_of(c))

    return [fault(*row) for row in (*_FAULTS, *further)]


def each_axis(field: str, value: Callable[[Axis], int]) -> Placing:
    return lambda case: tuple(axis._replace(**{field: value(axis)}) for axis in window_of(case))


def reversing(field: str) -> Placing:
    def wrong(case: Case) -> Window:
        pairs = zip(window_of(case), reversed(window_of(case)), strict=True)
        return tuple(axis._replace(**{field: getattr(other, field)}) for axis, other in pairs)

    return wrong


def _padded_as(misread: Callable[[Case], dict[str, object]]) -> Placing:
    """The padding is worked out from misread attributes; the window itself is right."""

    def wrong(case: Case) -> Window:
        window = window_of(case)
        lengths, places = tuple(a.length for a in window), tuple(a.places for a in window)
        others = window_over(lengths, case.attributes.but(**misread(case)), places)
        return tuple(a._replace(before=b.before) for a, b in zip(window, others, strict=True))

    return wrong


def _renamed(padding: str, other: str) -> Placing:
    return _padded_as(lambda c: {"padding": other} if c.attributes.padding == padding else {})


def _pads_in_onnx_order(case: Case) -> dict[str, object]:
    pads = case.attributes.pads or ()
    half = len(pads) // 2
    return {"pads": tuple(n for pair in zip(pads[:half], pads[half:], strict=True) for n in pair)}


def _with_negative_same_padding(case: Case) -> Window:
    is_same = case.attributes.padding == "same"
    return tuple(
        axis._replace(before=-(-axis.overhang // 2)) if is_same and axis.overhang < 0 else axis
        for axis in window_of(case)
    )


_FAULTS: tuple[tuple[str, str, Placing], ...] = (
    ("strides_reversed", "the strides are read in reverse order", reversing("stride")),
    (
        "one_stride_for_all_axes",
        "every axis has the innermost one's stride",
        lambda case: each_axis("stride", lambda _: case.attributes.strides[-1])(case),
    ),
    (
        "stride_of_2_bits",
        "a stride above 4 wraps",
        each_axis("stride", lambda axis: (axis.stride - 1) % 4 + 1),
    ),
    ("dilation_ignored", "the taps are always adjacent", each_axis("dilation", lambda _: 1)),
    ("dilations_reversed", "the dilations are read in reverse order", reversing("dilation")),
    (
        "dilation_lost_with_stride",
        "dilation is honoured only on an axis whose stride is 1",
        each_axis("dilation", lambda axis: axis.dilation if axis.stride == 1 else 1),
    ),
    (
        "dilation_of_1_bit",
        "a dilation above 2 wraps",
        each_axis("dilation", lambda axis: (axis.dilation - 1) % 2 + 1),
    ),
    (
        "odd_padding_at_start",
        "`same` puts an odd element of padding before the image, not after it",
        _renamed("same", "same_lower"),
    ),
    ("same_lower_run_as_same", "`same_lower` is taken for `same`", _renamed("same_lower", "same")),
    ("explicit_pads_ignored", "explicit padding is not applied", _renamed("explicit", "valid")),
    (
        "same_padding_ignores_stride",
        "`same` padding is worked out as if the stride were 1",
        _padded_as(lambda case: {"strides": (1,) * len(case.attributes.kernel)}),
    ),
    (
        "same_padding_ignores_dilation",
        "`same` padding is worked out from the undilated kernel",
        _padded_as(lambda case: {"dilations": (1,) * len(case.attributes.kernel)}),
    ),
    (
        "same_padding_negative",
        "where the stride exceeds the kernel, `same` padding goes below zero",
        _with_negative_same_padding,
    ),
    (
        "pads_in_other_order",
        "explicit pads are read as all the starts, and then all the ends",
        _padded_as(_pads_in_onnx_order),
    ),
    (
        "padding_of_axes_reversed",
        "the outermost and innermost spatial axes exchange their leading padding",
        reversing("before"),
    ),
    (
        "padding_of_2_bits",
        "leading padding above 3 wraps",
        each_axis("before", lambda axis: axis.before % 4),
    ),
)
