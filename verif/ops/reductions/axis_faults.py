"""Faults in reading the axes and the attributes that go with them."""

from collections.abc import Callable, Iterator

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Arrays
from verif.core.fault import Exemption, Fault
from verif.ops.kit import faults as common
from verif.ops.kit.calls import rank_of
from verif.ops.kit.rules import accepted
from verif.ops.reductions.faults import running
from verif.ops.reductions.lines import (
    axes_of,
    from_lines,
    line_count,
    line_length,
    reduced_axes,
    stated_axes,
)
from verif.ops.reductions.row import Kind, Reduction

Axes = tuple[int, ...]


def misread_axes(
    row: Reduction,
    name: str,
    explanation: str,
    misread: Callable[[Axes, int], Axes],
    applies: Callable[[Case], object] = lambda case: True,
    *exemptions: Exemption,
) -> Fault:
    """`misread` takes the stated axes and the rank. The results fill the declared output."""

    def wrong(case: Case) -> Axes:
        rank = rank_of(case)
        return reduced_axes({"axes": misread(stated_axes(case.attributes, rank), rank)}, rank)

    def run(case: Case, operands: Arrays) -> Arrays:
        (values,) = common.misreading(running(row.fold), axes=wrong(case))(case, operands)
        return [np.resize(values, case.outputs[0].shape)]

    def reaches(case: Case) -> object:
        return case.operands[0].size and applies(case) and wrong(case) != axes_of(case)

    return Fault(name, explanation, run, reaches, exemptions)


def axis_faults(row: Reduction) -> Iterator[Fault]:
    right = running(row.fold)
    yield misread_axes(
        row,
        "negative_axis_as_absolute",
        "an axis loses its sign",
        lambda axes, rank: tuple(map(abs, axes)),
    )
    yield misread_axes(
        row,
        "axes_numbered_from_the_end",
        "axis 0 is taken for the innermost",
        lambda axes, rank: tuple(-1 - axis for axis in axes),
    )
    yield Fault(
        "lines_taken_as_contiguous",
        "a line's elements are read side by side, whatever their stride",
        _contiguous(row),
        lambda case: min(axes_of(case), default=rank_of(case)) < rank_of(case) - len(axes_of(case)),
    )
    yield accepted(
        "axis_unchecked",
        "an axis out of range is accepted",
        _has_bad_axis,
    )
    if row.kind is Kind.NORMALIZES:
        return
    yield Fault(
        "keep_dims_ignored",
        "reduced axes are always removed",
        common.misreading(right, keep_dims=False),
        lambda case: case.attributes["keep_dims"],
    )
    yield Fault(
        "keep_dims_defaults_to_false",
        "ONNX's omitted `keepdims` is taken for 0",
        common.misreading(right, keep_dims=False),
        lambda case: case.attributes["keep_dims"] and case.attributes.get("omit_defaults"),
    )
    yield Fault(
        "dims_always_kept",
        "reduced axes are never removed",
        common.misreading(right, keep_dims=True),
        lambda case: not case.attributes["keep_dims"],
    )
    yield Fault(
        "fed_axes_refused",
        "axes that are not constant are refused",
        common.refusing,
        lambda case: case.attributes.get("fed"),
        common.not_in_tosa("fed axes"),
    )
    if row.kind is Kind.REDUCES:
        yield from _list_faults(row)


def _list_faults(row: Reduction) -> Iterator[Fault]:
    def fault(name: str, explanation: str, misread: Callable[[Axes, int], Axes]) -> Fault:
        return misread_axes(row, name, explanation, misread, lambda case: "axes" in case.attributes)

    yield fault("only_first_axis", "only the first axis is reduced", lambda axes, _: axes[:1])
    yield fault("only_two_axes", "at most two axes are reduced", lambda axes, _: axes[:2])
    yield fault(
        "axes_taken_as_adjacent",
        "the axes are merged into one run from the lowest",
        lambda axes, rank: tuple(min(a % rank for a in axes) + i for i in range(len(axes))),
    )
    yield fault(
        "axes_taken_as_sorted",
        "the list is scanned once in order, so an axis below an earlier one is missed",
        lambda axes, rank: tuple(
            axis for i, axis in enumerate(axes) if all(a % rank < axis % rank for a in axes[:i])
        ),
    )
    yield misread_axes(
        row,
        "no_axes_taken_for_all",
        "an empty list of axes reduces everything",
        lambda axes, rank: axes or tuple(range(rank)),
        lambda case: "axes" in case.attributes,
        *common.not_in_tosa("reduction over no axes"),
    )
    yield misread_axes(
        row,
        "omitted_axes_taken_for_none",
        "without a list of axes, ONNX's reduction does nothing",
        lambda axes, rank: (),
        lambda case: "axes" not in case.attributes,
    )


def _contiguous(row: Reduction) -> Callable[[Case, Arrays], Arrays]:
    def run(case: Case, operands: Arrays) -> Arrays:
        moved = from_lines(case, operands[0].reshape(line_count(case), line_length(case)))
        return running(row.fold)(case, [moved, *operands[1:]])

    return run


def _has_bad_axis(case: Case) -> bool:
    rank = rank_of(case)
    return any(not -rank <= axis < rank for axis in stated_axes(case.attributes, rank))
