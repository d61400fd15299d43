"""Faults in the taps and their weights, inside the image and at its edge."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Condition, Exemption, Fault
from verif.ops.kit.types import BF16, F16, I8, QI8, QU8, U8
from verif.ops.resize.faults.kit import (
    QUANTIZED,
    TOSA_BOUND,
    Planner,
    any_axis,
    blends,
    both,
    changing,
    each_axis,
    fault,
    is_antialiased,
    is_cubic,
    is_linear,
    moves,
    onnx_fault,
    picks,
    positions,
    reading,
    shrinks,
    states,
)
from verif.ops.resize.plan import Axis, Plan, plan_of
from verif.ops.resize.reference import Positions, Taps, handle_edge, locate, weigh

_excludes = both(blends, states("exclude_outside"))
_TAP_LIMIT = 8
_TOSA_16_BIT_BOUND = Exemption("TOSA's bound of 20 ulp accepts it", [F16, BF16], ["tosa"])
_BELOW_HALF_A_STEP = Exemption(
    "it moves an 8-bit blend by less than half a step, and ONNX accepts either integer",
    [I8, U8, QI8, QU8],
    ["onnx"],
)
_BY_FLAGS = "these models are stated by flags, under which nearest has no negative index"


def _narrow_weights(bits: int, *exemptions: Exemption, reached: Condition = is_linear) -> Fault:
    def cut(plan: Plan, axis: Axis, at: Positions) -> Taps:
        return weigh(plan, axis, Positions(at.whole, np.floor(at.part * 2**bits) / 2**bits))

    return fault(
        f"weights_cut_to_{bits}_bits",
        f"the fraction that sets the linear weights keeps {bits} bits",
        both(reached, any_axis(lambda a: 2**bits % a.step.denominator + 2**bits * a.start % 1)),
        *exemptions,
        weigh=cut,
    )


def _shows_fine_weights(case: Case) -> object:
    """A volume has only an ONNX model, which accepts either 8-bit integer."""
    return is_linear(case) and (case.op == "resize" or case.dtype.storage.itemsize > 1)


def _weights_swapped(plan: Plan, axis: Axis, at: Positions) -> Taps:
    taps = weigh(plan, axis, at)
    return Taps(taps.indices, taps.weights[:, ::-1])


def _few_taps(plan: Plan, axis: Axis, at: Positions) -> Taps:
    indices, weights = weigh(plan, axis, at)
    first = max(indices.shape[1] - _TAP_LIMIT, 0) // 2
    kept = slice(first, first + _TAP_LIMIT)
    return Taps(indices[:, kept], weights[:, kept])


def _stretched(choose: Callable[[Axis], Fraction]) -> Planner:
    return each_axis(lambda axis: replace(axis, stretch=choose(axis)))


def _redirected(move: Callable[[Array, int], Array]) -> Callable[[Plan, Axis, Taps], Taps]:
    """An edge rule that first moves the indices, given the axis's length."""
    return lambda plan, axis, taps: handle_edge(
        plan, axis, Taps(move(taps.indices, axis.length), taps.weights)
    )


def _zero_padded(plan: Plan, axis: Axis, taps: Taps) -> Taps:
    return handle_edge(replace(plan, exclude_outside=True), axis, taps)


def _point_clamped(axis: Axis) -> Positions:
    at = locate(axis)
    return positions(np.clip(at.whole + at.part, 0, axis.length - 1))


def _starts_outside(case: Case) -> object:
    return is_cubic(case) or any(axis.start < 0 for axis in plan_of(case).axes)


_low_edge_wraps = _redirected(lambda indices, length: np.where(indices < 0, length - 1, indices))
FAULTS = [
    fault(
        "linear_as_nearest",
        "linear mode takes the nearest element",
        both(is_linear, moves),
        weigh=lambda plan, axis, at: weigh(replace(plan, kernel="nearest"), axis, at),
    ),
    fault(
        "weights_swapped",
        "each tap gets the weight of the one opposite",
        blends,
        weigh=_weights_swapped,
    ),
    _narrow_weights(4),
    _narrow_weights(8, _TOSA_16_BIT_BOUND),
    _narrow_weights(11, TOSA_BOUND, _BELOW_HALF_A_STEP, reached=_shows_fine_weights),
    onnx_fault("cubic_as_linear", "cubic runs as linear", is_cubic, plan=changing(kernel="linear")),
    onnx_fault(
        "cubic_coefficient_ignored",
        "cubic_coeff_a is ignored",
        states("cubic_coeff_a"),
        plan=reading(cubic_coeff_a=None),
    ),
    onnx_fault(
        "cubic_coefficient_ignored_by_antialias",
        "cubic_coeff_a is ignored when antialias is on",
        both(states("cubic_coeff_a"), states("antialias")),
        plan=reading(cubic_coeff_a=None),
        report="microsoft/onnxruntime/issues/25264",
    ),
    onnx_fault(
        "cubic_coefficient_defaults_to_half",
        "an omitted cubic_coeff_a is taken as -0.5",
        lambda case: is_cubic(case) and "cubic_coeff_a" not in case.attributes.stated,
        plan=reading(cubic_coeff_a=-0.5),
    ),
    onnx_fault(
        "antialias_ignored", "antialias is ignored", is_antialiased, plan=reading(antialias=None)
    ),
    fault(
        "antialias_forced",
        "a downscale is antialiased although that is off",
        lambda case: blends(case) and not states("antialias")(case) and shrinks(case),
        plan=_stretched(lambda axis: max(Fraction(axis.length, axis.count), Fraction(1))),
    ),
    onnx_fault(
        "antialias_narrows_upscale",
        "antialias also scales the kernel of an axis that grows",
        both(blends, states("antialias")),
        plan=_stretched(lambda a: Fraction(a.length, a.count) if a.count > a.length else a.stretch),
    ),
    onnx_fault(
        "antialias_taps_limited",
        f"the antialias filter is cut to {_TAP_LIMIT} taps",
        is_antialiased,
        weigh=_few_taps,
    ),
    onnx_fault(
        "exclude_outside_ignored",
        "exclude_outside is ignored",
        _excludes,
        plan=changing(exclude_outside=False),
    ),
    onnx_fault(
        "exclude_outside_ignored_by_antialias",
        "exclude_outside is ignored when antialias is on",
        both(_excludes, states("antialias")),
        plan=changing(exclude_outside=False),
    ),
    onnx_fault(
        "exclude_outside_not_normalized",
        "cubic's exclude_outside drops taps without rescaling the other weights",
        # In linear mode, this is edge_reads_zero.
        lambda case: is_cubic(case) and _excludes(case) and not states("antialias")(case),
        normalize=lambda plan, axis, taps: taps,
    ),
    onnx_fault(
        "cubic_window_shortened",
        "cubic drops the taps past the edge although exclude_outside is off",
        lambda case: is_cubic(case) and not _excludes(case),
        plan=changing(exclude_outside=True),
    ),
    onnx_fault(
        "cubic_point_clamped",
        "cubic clamps the coordinate to the image instead of each tap",
        lambda case: is_cubic(case) and plan_of(case).extrapolation is None,
        locate=_point_clamped,
    ),
    fault("edge_reads_zero", "a tap past the edge reads zero", blends, edge=_zero_padded),
    fault(
        "edge_reflected",
        "a tap before the first element is mirrored instead of clamped",
        both(blends, _starts_outside),
        edge=_redirected(lambda indices, _: np.abs(indices)),
    ),
    fault(
        "low_edge_wraps",
        "an index of -1 is not clamped, and reads the far end",
        _starts_outside,
        edge=_low_edge_wraps,
    ),
    fault(
        "high_edge_wraps",
        "an index past the last element is not clamped, and reads the first",
        moves,
        edge=_redirected(lambda indices, length: np.where(indices < length, indices, 0)),
    ),
    fault(
        "nearest_floor_not_clamped",
        "nearest does not clamp a negative coordinate that it rounds down",
        both(picks, _starts_outside),
        Exemption(_BY_FLAGS, formats=["tf", "tflite"]),
        Exemption(_BY_FLAGS, QUANTIZED),
        Exemption(_BY_FLAGS, [U8], ["tosa"]),
        edge=_low_edge_wraps,
        report="iree-org/iree/issues/24264",
    ),
]
