"""Faults in reading the axes, in walking along a line, and in writing the results."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Condition, Exemption, Fault, Implementation, only_formats
from verif.ops.kit import faults as common
from verif.ops.kit.arithmetic.faults import QUANTIZED_TYPES
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.calls import rank_of
from verif.ops.kit.elementwise_faults import layout_faults
from verif.ops.reductions import lines as matrix
from verif.ops.reductions.lines import Axes, Fold, Reduce, Reducing, axes_of, line_length

Misreading = Callable[[Axes, int], Iterable[int]]
"""From the stated axes and the rank to the axes taken."""
LANES = 8
EMPTY_LINE_GIVES_ZERO = Fault(
    "empty_line_gives_zero",
    "a reduction over no elements leaves zero bits, not its neutral value",
    common.accepting,
    lambda case: not line_length(case),
    common.not_in_tosa("empty tensors"),
)
FED_AXES_REFUSED = Fault(
    "fed_axes_refused",
    "axes that are not constant are refused",
    common.refusing,
    lambda case: case.attributes.fed,
    common.not_in_tosa("fed axes"),
)
SINGLE_ELEMENT_COPIED = Fault(
    "single_element_copied",
    "a line of one element is copied, without going to the output's scale",
    lambda case, operands: [operands[0].reshape(case.outputs[0].shape)],
    lambda case: line_length(case) == 1,
    (QUANTIZED_TYPES,),
)


def running(fold: Fold) -> Implementation:
    return Arithmetic(matrix.along_lines(fold)).run


def _always(case: Case) -> bool:
    return True


def wrong_fold(name: str, explanation: str, fold: Fold, applies: Condition = _always) -> Fault:
    return Fault(name, explanation, running(fold), lambda c: c.operands[0].size and applies(c))


def misread_axes(
    fold: Fold, name: str, explanation: str, misread: Misreading, applies: Condition = _always
) -> Fault:
    """The results fill the declared output."""

    def taken(case: Case) -> Axes:
        return matrix.ascending(misread(matrix.stated_axes(case), rank_of(case)), rank_of(case))

    def run(case: Case, operands: Arrays) -> Arrays:
        # An `axis` cannot state every set of axes, so the wrong ones are merged into a last one.
        order = matrix.moved_last(taken(case), rank_of(case))
        moved = operands[0].transpose(order)
        lines = moved.reshape(-1, math.prod(operands[0].shape[axis] for axis in taken(case)))
        last = {"axes": (1,)} if isinstance(case.attributes, Reduce) else {"axis": 1}
        merged = case.with_operand(0, shape=lines.shape).with_attributes(**last)
        (values,) = running(fold)(merged, [lines, *operands[1:]])
        if not isinstance(case.attributes, Reducing):
            values = values.reshape(moved.shape).transpose(np.argsort(order))
        return [np.resize(values, case.outputs[0].shape)]

    def reaches(case: Case) -> object:
        return case.operands[0].size and applies(case) and taken(case) != axes_of(case)

    return Fault(name, explanation, run, reaches)


def carried_over(fold: Fold, combine: np.ufunc) -> Fault:
    return wrong_fold(
        "accumulator_not_cleared",
        "each line starts from the result of the one before",
        lambda case, lines: combine.accumulate(fold(case, lines)),
        lambda case: matrix.line_count(case) > 1,
    )


def first_counted_twice(fold: Fold) -> Fault:
    return wrong_fold(
        "first_counted_twice",
        "the accumulator starts from the first element, and then takes it again",
        lambda case, lines: fold(case, np.hstack([lines[:, :1], lines])),
    )


def flattening_faults(fold: Fold, later_types: Exemption) -> Iterator[Fault]:
    """Of an operator whose axis changed its meaning in ONNX's opset 13, which added some types."""
    misread = partial(misread_axes, fold)
    yield misread("axis_ignored", "the last axis is always taken", lambda axes, rank: (-1,))
    yield misread(
        "later_axes_included",
        "all axes from the given one on are normalized together, as before ONNX's opset 13",
        lambda axes, rank: range(axes[0] % rank, rank),
    )
    yield misread(
        "later_axes_left_out",
        "an opset below 13 is given the meaning of 13",
        lambda axes, rank: axes[:1],
    ).within(
        only_formats(["onnx"], "it is a rule of ONNX's older opsets"),
        later_types,
    )
    yield misread(
        "axis_defaults_to_1",
        "ONNX's omitted axis is taken for 1, as before opset 13",
        lambda axes, rank: (1,),
        lambda case: case.attributes.omit_defaults and not case.attributes.opset,
    )


def generic_faults(kind: type, fold: Fold, neutral: Callable[[DType], float]) -> Iterator[Fault]:
    """`kind` is the class of the operator's attributes."""
    right, misread = running(fold), partial(misread_axes, fold)

    def contiguous(case: Case, operands: Arrays) -> Arrays:
        moved = matrix.from_lines(case, operands[0].reshape(matrix.matrix_shape(case)))
        return right(case, [moved, *operands[1:]])

    yield from _walking_faults(fold, neutral)
    yield misread(
        "negative_axis_as_absolute", "an axis loses its sign", lambda axes, _: map(abs, axes)
    )
    yield misread(
        "axes_numbered_from_the_end",
        "axis 0 is taken for the innermost",
        lambda axes, _: (-1 - axis for axis in axes),
    )
    yield Fault(
        "lines_taken_as_contiguous",
        "a line's elements are read side by side, whatever their stride",
        contiguous,
        lambda case: min(axes_of(case), default=rank_of(case)) < rank_of(case) - len(axes_of(case)),
    )
    if issubclass(kind, Reducing):
        yield from _reducing_faults(right)
    if issubclass(kind, Reduce):
        yield from _list_faults(fold)
    left_out = "element_counter_of_16_bits column_counter_of_8_bits scalar_refused"
    yield from common.without(layout_faults(right), left_out)


def _walking_faults(fold: Fold, neutral: Callable[[DType], float]) -> Iterator[Fault]:
    def skipping(name: str, explanation: str, skipped: Callable[[int], slice]) -> Fault:
        def wrong(case: Case, lines: Array) -> Array:
            seen = lines.copy()
            seen[:, skipped(lines.shape[1])] = neutral(case.dtype)
            return fold(case, seen)

        def applies(case: Case) -> bool:
            length = line_length(case)
            return 0 < len(range(length)[skipped(length)]) < length

        return wrong_fold(name, explanation, wrong, applies)

    def narrow_counter(bits: int) -> Fault:
        explanation = f"only the first {2**bits:,} elements of a line are read"
        return skipping(f"line_counter_of_{bits}_bits", explanation, lambda n: slice(2**bits, None))

    def padding(name: str, explanation: str, pad: Callable[[Array, int], Array]) -> Fault:
        def wrong(case: Case, lines: Array) -> Array:
            length = lines.shape[1]
            results = fold(case, np.hstack([lines, pad(lines, -length % LANES)]))
            return results[:, :length] if results.ndim == 2 else results

        return wrong_fold(name, explanation, wrong, lambda case: line_length(case) % LANES)

    yield skipping("first_skipped", "a line's first element is skipped", lambda n: slice(1))
    yield skipping("last_skipped", "a line's last element is skipped", lambda n: slice(-1, None))
    yield skipping(
        "line_tail_skipped",
        "a line is read in vectors of 16, and a partial last one is skipped",
        lambda n: slice(n // 16 * 16, None),
    )
    yield skipping(
        "lane_not_combined",
        f"the last of {LANES} lanes is left out when they are combined",
        lambda n: slice(LANES - 1, None, LANES),
    )
    yield from map(narrow_counter, (8, 16))
    yield padding(
        "line_padded_with_zeros",
        f"a line is filled up to a multiple of {LANES} with zeros, which then count",
        lambda lines, count: np.zeros((len(lines), count), lines.dtype),
    )
    yield padding(
        "line_read_past_its_end",
        f"a line is read up to a multiple of {LANES}, into the next line",
        lambda lines, count: np.roll(lines, -1, 0)[:, np.arange(count) % lines.shape[1]],
    )


def _reducing_faults(right: Implementation) -> Iterator[Fault]:
    yield Fault(
        "keep_dims_ignored",
        "reduced axes are always removed",
        common.misreading(right, keep_dims=False),
        lambda case: case.attributes.keep_dims,
    )
    yield Fault(
        "keep_dims_defaults_to_false",
        "ONNX's omitted `keepdims` is taken for 0",
        common.misreading(right, keep_dims=False),
        lambda case: case.attributes.keep_dims and case.attributes.omit_defaults,
    )
    yield Fault(
        "dims_always_kept",
        "reduced axes are never removed",
        common.misreading(right, keep_dims=True),
        lambda case: not case.attributes.keep_dims,
    )
    yield FED_AXES_REFUSED


def _list_faults(fold: Fold) -> Iterator[Fault]:
    fault = partial(misread_axes, fold, applies=lambda case: case.attributes.axes is not None)
    yield fault("only_first_axis", "only the first axis is reduced", lambda axes, _: axes[:1])
    yield fault("only_two_axes", "at most two axes are reduced", lambda axes, _: axes[:2])
    yield fault(
        "axes_taken_as_adjacent",
        "the axes are merged into one run from the lowest",
        lambda axes, rank: (min(a % rank for a in axes) + i for i in range(len(axes))),
    )
    yield fault(
        "axes_taken_as_sorted",
        "the list is scanned once in order, so an axis below an earlier one is missed",
        lambda axes, rank: (
            axis for i, axis in enumerate(axes) if all(a % rank < axis % rank for a in axes[:i])
        ),
    )
    yield fault(
        "no_axes_taken_for_all",
        "an empty list of axes reduces everything",
        lambda axes, rank: axes or range(rank),
    ).within(*common.not_in_tosa("reduction over no axes"))
    yield fault(
        "omitted_axes_taken_for_none",
        "without a list of axes, ONNX's reduction does nothing",
        lambda axes, rank: (),
        applies=lambda case: case.attributes.axes is None,
    )
