"""Faults in reading the scales and zero points, in either direction."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Fault, Implementation
from verif.core.tensor import Quantization, Shape
from verif.ops.conversions.linear import stored_spec, with_stored
from verif.ops.kit.arithmetic.fixed_point import wrapped
from verif.ops.kit.arithmetic.rounding import to_top_bits
from verif.ops.kit.elementwise_faults import layout_faults

Misreading = Callable[[Quantization, Shape], Quantization]


def linear_faults(correct: Implementation) -> Iterator[Fault]:
    for name, explanation, misread in _MISREADINGS:
        yield _misreading(correct, name, explanation, misread)
    yield from layout_faults(correct)


def _misreading(correct: Implementation, name: str, explanation: str, misread: Misreading) -> Fault:
    def as_read(case: Case) -> Case:
        spec = stored_spec(case)
        assert spec.quantization
        return with_stored(case, misread(spec.quantization, spec.shape))

    def run(case: Case, operands: Arrays) -> Arrays:
        return correct(as_read(case), operands)

    return Fault(name, explanation, run, lambda case: as_read(case) != case)


def _scales(change: Callable[[Array], Array]) -> Misreading:
    return lambda right, _: replace(right, scale=tuple(change(np.array(right.scale)).tolist()))


def _zero_points(change: Callable[[Array], Array]) -> Misreading:
    return lambda right, _: replace(
        right, zero_point=tuple(change(np.array(right.zero_point)).tolist())
    )


def _along(axis: int) -> Misreading:
    def misread(right: Quantization, shape: Shape) -> Quantization:
        if right.axis is None:
            return right
        scale, zero_point = (np.resize(x, shape[axis]) for x in (right.scale, right.zero_point))
        return Quantization(tuple(scale.tolist()), tuple(zero_point.tolist()), axis % len(shape))

    return misread


def _with_bits(bits: int) -> Misreading:
    return _scales(lambda x: to_top_bits(np.floor, bits, x))


_MISREADINGS: tuple[tuple[str, str, Misreading], ...] = (
    ("zero_point_ignored", "the zero point is left out", _zero_points(np.zeros_like)),
    ("zero_point_negated", "the zero point has the wrong sign", _zero_points(np.negative)),
    (
        "zero_point_of_8_bits",
        "the zero point is kept in a signed byte",
        _zero_points(lambda x: wrapped(x, 8)),
    ),
    (
        "first_zero_point_for_all",
        "only the scale varies along the axis",
        _zero_points(lambda x: np.full_like(x, x[0])),
    ),
    (
        "first_scale_for_all",
        "every index of the axis has the first one's scale",
        _scales(lambda x: np.full_like(x, x[0])),
    ),
    (
        "channel_index_of_8_bits",
        "the index into the scales wraps at 256",
        _scales(lambda x: np.resize(x[: 2**8], len(x))),
    ),
    ("axis_taken_as_first", "the scales always run along the first axis", _along(0)),
    ("axis_taken_as_last", "the scales always run along the last axis", _along(-1)),
    ("scale_inverted", "the scale is taken for its reciprocal", _scales(np.reciprocal)),
    ("scale_of_8_bits", "the scale keeps only 8 bits", _with_bits(8)),
    ("scale_of_16_bits", "the scale keeps only 16 bits", _with_bits(16)),
    (
        "scale_in_fixed_point",
        "the scale is held with 20 bits after the point",
        _scales(lambda x: np.maximum(np.rint(x * 2**20), 1) / 2**20),
    ),
)
