"""What the wrong values are: constant, copied, special, scaled, clamped or rounded."""

from collections.abc import Iterator

import numpy as np

from verif.check.tolerance import is_copy
from verif.core.dtypes import Array, DType
from verif.diagnose.symptoms.miss import LEAST_ELEMENTS, Miss, Symptom, number

_NARROWER = {
    DType.F32: (DType.BF16, DType.F16),
    DType.I32: (DType.F32,),
    DType.I48: (DType.F32,),
    DType.I64: (DType.F32,),
}
_NARROW_ULPS = 64
"""How far a result may be off, in the narrower type, if all its steps were made in that."""
_LEANING = 0.9


def whole_output(miss: Miss) -> Iterator[Symptom]:
    got = miss.got
    if not got.any():
        yield Symptom("the output is all zeros")
    if got.size >= LEAST_ELEMENTS and _is_uniform(got) and not _is_uniform(miss.right):
        yield from _being("the output is constant", "every output element is", got.flat[0], miss)
    for index, operand in enumerate(miss.operands):
        if not _is_uniform(got) and is_copy(miss.actual, [operand]):
            which = "the input" if len(miss.operands) == 1 else f"input {index}"
            yield Symptom("the output is a copy of an input", f"the output is a copy of {which}")


def special_values(miss: Miss) -> Iterator[Symptom]:
    got, right, dtype = miss.got, miss.right, miss.dtype
    if not dtype.is_float:
        return
    is_tiny = np.abs(right) < dtype.smallest_normal
    marks = {
        "the largest finite value stands in for an infinity": np.isinf(right)
        & (got == np.copysign(dtype.highest, right)),
        "an infinity stands in for a finite result": np.isinf(got) & np.isfinite(right),
        "a NaN stands in for a number": np.isnan(got),
        "a number stands in for a NaN": np.isnan(right),
        "a zero has the wrong sign": (got == 0) & (right == 0),
        "subnormal results are flushed to zero": (got == 0) & is_tiny,
    }
    yield from (Symptom(text) for text, marked in marks.items() if miss.only_where(marked))


def mapped_values(miss: Miss) -> Iterator[Symptom]:
    """Each value is a simple function of the right one."""
    if miss.dtype is DType.BOOL:
        if miss.wrong.all() and miss.wrong.size >= LEAST_ELEMENTS:
            yield Symptom("every value is inverted")
        return
    yield from _narrowed(miss)
    yield from _clamped(miss)
    yield from _rounded(miss)
    yield from _scaled(miss)


def single_value(miss: Miss) -> Iterator[Symptom]:
    got = miss.got[miss.wrong]
    if got.size < LEAST_ELEMENTS or miss.dtype is DType.BOOL:
        return
    if _is_uniform(got):
        general = "the wrong elements all have one value"
        yield from _being(general, "the wrong elements are all", got[0], miss)
    if np.isin(got, (miss.dtype.lowest, miss.dtype.highest)).mean() > 0.5:
        yield Symptom("most of the wrong elements are stuck at an end of the type's range")


def _being(general: str, subject: str, value: float, miss: Miss) -> Iterator[Symptom]:
    """By number, and then by what cases in several types could share."""
    yield Symptom(general, f"{subject} {number(value)}")
    roles = {
        "the type's highest value": miss.dtype.highest,
        "the type's lowest value": miss.dtype.lowest,
        "the zero point": miss.spec.stored_zero,
    }
    yield from (Symptom(general, f"{subject} {role}") for role, n in roles.items() if n == value)


def _narrowed(miss: Miss) -> Iterator[Symptom]:
    got, right = miss.got[miss.wrong], miss.right[miss.wrong]
    for narrow in _NARROWER.get(miss.dtype, ()):
        rounded = narrow.to_real(narrow.from_real(right))
        fits = np.array_equal(narrow.to_real(narrow.from_real(got)), got)
        typical = np.maximum(np.abs(right), np.median(np.abs(right)))
        is_close = (np.abs(got - right) <= _NARROW_ULPS * narrow.spacing(typical)).all()
        # Any small integer is a float32, so the right values must be ones that the type lacks.
        is_telling = np.mean(rounded != right) > 0.5 and got.size >= LEAST_ELEMENTS
        if (np.array_equal(got, rounded) and got.any()) or (fits and is_close and is_telling):
            yield Symptom(f"the result has only the precision of {narrow}")
            return


def _clamped(miss: Miss) -> Iterator[Symptom]:
    got, right = miss.got, miss.right
    low, high = np.nanmin(got), np.nanmax(got)
    if low < high and miss.are_alike(got[miss.wrong], np.clip(right, low, high)[miss.wrong]):
        beyond = right[miss.wrong]
        for side, end, is_past in (("below", low, beyond < low), ("above", high, beyond > high)):
            if np.unique(beyond[is_past]).size > 1 or (is_past.all() and beyond.size > 1):
                general = f"results are clamped from {side}"
                yield Symptom(general, f"results {side} {number(end)} are clamped to that")
    is_at_limit = np.isin(right, (miss.dtype.lowest, miss.dtype.highest))
    is_far = np.abs(got - right) > miss.dtype.highest / 4
    if not miss.dtype.is_float and miss.only_where(is_at_limit) and is_far[miss.wrong].any():
        general = "results at an end of the type's range come out far from it"
        if miss.only_where(got + right == miss.dtype.lowest + miss.dtype.highest):
            yield Symptom(general, "results at one end of the type's range come out at the other")
        yield Symptom(general)
    low, high = np.nanmin(right), np.nanmax(right)
    overshoots = ((right == low) & (got < low)) | ((right == high) & (got > high))
    if (
        low < high
        and miss.only_where(overshoots)
        and np.unique(got[miss.wrong]).size >= LEAST_ELEMENTS
    ):
        yield Symptom("results are not clamped where they should be")


def _rounded(miss: Miss) -> Iterator[Symptom]:
    got, right = miss.got[miss.wrong], miss.right[miss.wrong]
    errors, unit = (got - right) / miss.dtype.spacing(right), "step"
    if miss.dtype.is_float:
        unit = "ulp"
    if miss.got.size < LEAST_ELEMENTS or not (np.abs(errors) <= 1).all():
        return
    outward = errors * np.sign(right - miss.spec.stored_zero)
    leanings = {
        "too low": errors < 0,
        "too high": errors > 0,
        "too near zero": outward < 0,
        "too far from zero": outward > 0,
    }
    for side, marks in leanings.items():
        if marks.mean() >= _LEANING and marks.size >= LEAST_ELEMENTS:
            yield Symptom(f"the wrong results are one {unit} {side}")
    yield Symptom(f"the wrong results are off by one {unit}")


def _scaled(miss: Miss) -> Iterator[Symptom]:
    """A straight line through the elements that neither side has clamped."""
    got, right = miss.got - miss.spec.stored_zero, miss.right - miss.spec.stored_zero
    free = np.isfinite(got) & np.isfinite(right) & _is_unclamped(got) & _is_unclamped(right)
    got, right = got[free], right[free]
    if np.unique(right).size < LEAST_ELEMENTS or _is_uniform(got) or miss.wrong[free].mean() < 0.5:
        return
    # A power of two keeps the squares finite and changes no ratio.
    shrunk = 2.0 ** -np.frexp(np.abs(right).max())[1]
    factor = float((got * shrunk) @ (right * shrunk) / ((right * shrunk) @ (right * shrunk)))
    slope, intercept = np.polyfit(right * shrunk, got * shrunk, 1)
    offset = float(np.mean(got - right))
    lines = (
        (-1, 0, Symptom("the result is negated")),
        (1, offset, Symptom("the result is offset", f"the result is offset by {offset:.3g}")),
        (factor, 0, Symptom("the result is scaled", f"the result is scaled by {_factor(factor)}")),
        (slope, intercept / shrunk, Symptom("the result is scaled and offset")),
    )
    error = np.abs(got - right).max()
    for scale, shift, symptom in lines:
        noise = (1 + abs(scale)) * (miss.slack + miss.dtype.spacing(np.abs(got).max()) / 2)
        residual = np.abs(got - (scale * right + shift)).max()
        if residual <= noise and 3 * residual < error and 4 * noise < np.ptp(got):
            yield symptom
            return


def _factor(factor: float) -> str:
    return f"{factor:.3g}" if abs(factor - 1) > 0.01 else f"1{factor - 1:+.1e}"


def _is_unclamped(values: Array) -> Array:
    """An extreme that several elements share is taken for a clamp."""
    marks = np.ones(values.shape, bool)
    for extreme in (np.nanmin(values), np.nanmax(values)):
        if np.count_nonzero(values == extreme) > 1 or values.size > 8 * LEAST_ELEMENTS:
            marks &= values != extreme
    return marks


def _is_uniform(values: Array) -> bool:
    return bool((values == values.flat[0]).all() or np.isnan(values).all())
