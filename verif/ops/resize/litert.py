"""LiteRT's fixed-point kernels, which are the only definition that TFLite has for their types."""

import numpy as np

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Arrays, DType
from verif.ops.resize.flags import Method, method_of
from verif.ops.resize.plan import Axis, plan_of
from verif.ops.resize.reference import EXACT, Taps, blend_all, pick_all

_ONE = 1024


def reads_past_input(case: Case) -> bool:
    """The rounded step can carry the last coordinates beyond the input, and nothing clamps them."""
    axes = plan_of(case).axes if _uses_fixed_point(case) else ()
    return any(_taps(case, axis).indices.max() >= axis.length for axis in axes)


def bilinear(case: Case, operands: Arrays) -> list[Expected] | None:
    """The int8 and int16 kernel, whose coordinates have 10 fraction bits."""
    if not _uses_fixed_point(case) or reads_past_input(case):
        return None
    axes = plan_of(case).axes
    total = blend_all(operands[0].astype(np.int64), axes, [_taps(case, axis) for axis in axes])
    rounded = np.sign(total) * ((np.abs(total) + _ONE**2 // 2) // _ONE**2)
    return [Expected(rounded.astype(case.dtype.storage))]


def optimized_nearest(case: Case, operands: Arrays) -> list[Expected] | None:
    """The optimized 8-bit kernel, whose step has 16 fraction bits; None where that is exact."""
    is_plain = method_of(case) == Method("nearest", False, False)
    if case.dtype not in (DType.QI8, DType.QU8) or not is_plain:
        return None
    plan, taps = plan_of(case), []
    for axis in plan.axes:
        step = (axis.length << 16) // axis.count + 1
        indices = np.minimum(step * np.arange(axis.count) >> 16, axis.length - 1)
        taps.append(Taps(indices[:, None], np.ones((axis.count, 1))))
    pairs = zip(taps, EXACT.taps(plan), strict=True)
    if all(np.array_equal(own.indices, exact.indices) for own, exact in pairs):
        return None
    return [Expected(pick_all(operands[0], plan.axes, taps))]


def _uses_fixed_point(case: Case) -> bool:
    if case.dtype not in (DType.QI8, DType.QI16) or case.expects_refusal:
        return False
    return case.attributes.blends and method_of(case) is not None


def _taps(case: Case, axis: Axis) -> Taps:
    step = (2 * _ONE * axis.step + 1) // 2
    method = method_of(case)
    start = step // 2 - _ONE // 2 if method and method.half_pixel else 0
    position = start + step * np.arange(axis.count)
    lower = np.maximum(position // _ONE, 0)
    upper = np.minimum(-(-position // _ONE), axis.length - 1)
    part = position - _ONE * lower
    return Taps(np.stack([lower, upper], axis=1), np.stack([_ONE - part, part], axis=1))
