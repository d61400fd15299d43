"""Wrong implementations of split."""

from collections.abc import Callable, Sequence

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Arrays
from verif.core.fault import Fault, Implementation
from verif.ops.kit.calls import rank_of
from verif.ops.kit.faults import not_in_tosa, refusing
from verif.ops.kit.movement.faults import copying_faults, stride_of_16_bits
from verif.ops.split.reference import (
    INFERRED,
    axis_of,
    is_uneven,
    lengths_by_count,
    lengths_by_indices,
    lengths_of,
    part_lengths,
    part_starts,
    parts,
    take_parts,
)

_FIELD = 2**16


def _with_lengths(lengths: Callable[[Case, int], Sequence[int]]) -> Implementation:
    """`lengths` gets the case and its axis's length."""

    def run(case: Case, operands: Arrays) -> Arrays:
        data, axis = operands[0], axis_of(case)
        wrong = [max(length, 0) for length in lengths(case, data.shape[axis])]
        return take_parts(data, axis, wrong)

    return run


def _with_starts(starts: Callable[[list[int]], Sequence[int]]) -> Implementation:
    """`starts` gets the parts' lengths. A read past the axis's end wraps around."""

    def run(case: Case, operands: Arrays) -> Arrays:
        lengths = lengths_of(case)
        return [
            operands[0].take(start + np.arange(length), axis_of(case), mode="wrap")
            for start, length in zip(starts(lengths), lengths, strict=True)
        ]

    return run


def _along_last_axis(case: Case, operands: Arrays) -> Arrays:
    data = operands[0]
    lengths = [max(length, 0) for length in part_lengths(data.shape[-1], case.attributes)]
    return take_parts(data, data.ndim - 1, lengths)


def _remainder_last(case: Case, length: int) -> list[int]:
    chunk, remainder = divmod(length, len(case.outputs))
    return [chunk] * (len(case.outputs) - 1) + [chunk + remainder]


def _remainder_spread(case: Case, length: int) -> list[int]:
    chunk, remainder = divmod(length, len(case.outputs))
    return [chunk + (part < remainder) for part in range(len(case.outputs))]


def _contiguous(case: Case, operands: Arrays) -> Arrays:
    runs = take_parts(operands[0].ravel(), 0, [spec.size for spec in case.outputs])
    return [run.reshape(spec.shape) for run, spec in zip(runs, case.outputs, strict=True)]


def _narrow_length(case: Case, operands: Arrays) -> Arrays:
    outputs, axis = parts(case, operands), axis_of(case)
    for part in outputs:
        np.moveaxis(part, axis, 0)[part.shape[axis] % _FIELD :] = 0
    return outputs


FAULTS = (
    Fault(
        "remainder_in_last_part",
        "an uneven count rounds the parts down, so 10 into 3 is 3, 3, 4",
        _with_lengths(_remainder_last),
        is_uneven,
        report="https://github.com/microsoft/onnxruntime/pull/19381",
    ),
    Fault(
        "remainder_spread",
        "an uneven count shares out the remainder, so 10 into 3 is 4, 3, 3",
        _with_lengths(_remainder_spread),
        is_uneven,
    ),
    Fault(
        "uneven_count_refused",
        "a count that does not divide the length is refused",
        refusing,
        is_uneven,
        report="https://github.com/apache/tvm/issues/18751",
    ),
    Fault(
        "sizes_ignored",
        "the sizes are ignored, and the parts are equal",
        _with_lengths(lambda case, length: lengths_by_count(length, len(case.outputs))),
        lambda case: not case.attributes.count,
        report="https://github.com/microsoft/onnxruntime/issues/14200",
    ),
    Fault(
        "sizes_read_as_indices",
        "each size is read as the index where a part starts",
        _with_lengths(lambda case, length: lengths_by_indices(length, lengths_of(case)[:-1])),
        lambda case: not case.attributes.count and len(case.outputs) > 2,
        report="https://github.com/apache/tvm/issues/2037",
    ),
    Fault(
        "inferred_size_takes_the_rest",
        "a size of -1 runs to the axis's end, whatever sizes follow it",
        _with_lengths(
            lambda case, length: [length if n == INFERRED else n for n in case.attributes.sizes]
        ),
        lambda case: INFERRED in (case.attributes.sizes or ()),
    ),
    Fault(
        "default_axis_is_last",
        "an omitted axis is taken as the last, not the first",
        _along_last_axis,
        lambda case: "axis" not in case.attributes.stated and rank_of(case) > 1,
    ),
    Fault(
        "negative_axis_is_last",
        "every negative axis is taken as -1",
        _along_last_axis,
        lambda case: case.attributes.axis < -1,
    ),
    Fault(
        "outer_axes_ignored",
        "each part is one contiguous run of the input, whatever the axis",
        _contiguous,
        lambda case: axis_of(case) > 0,
    ),
    Fault(
        "starts_assume_equal_parts",
        "part k starts at k times the first part's length",
        _with_starts(lambda lengths: [k * lengths[0] for k in range(len(lengths))]),
        lambda case: not case.attributes.count and len(case.outputs) > 2,
    ),
    Fault(
        "output_index_of_5_bits",
        "outputs from the 33rd on start where the first ones do",
        _with_starts(lambda lengths: np.resize(part_starts(lengths)[:32], len(lengths)).tolist()),
        lambda case: len(case.outputs) > 32,
    ),
    Fault(
        "start_of_16_bits",
        "a part's start wraps at 65,536",
        _with_starts(lambda lengths: [start % _FIELD for start in part_starts(lengths)]),
        lambda case: case.operands[0].shape[axis_of(case)] > _FIELD,
    ),
    Fault(
        "length_of_16_bits",
        "a part's length wraps at 65,536, and the rest of it is left zero",
        _narrow_length,
        lambda case: case.operands[0].shape[axis_of(case)] >= _FIELD,
    ),
    Fault(
        "unknown_length_refused",
        "an axis of unknown length cannot be split",
        refusing,
        lambda case: axis_of(case) in case.operands[0].dynamic,
        not_in_tosa("unknown lengths"),
    ),
    *copying_faults(parts),
    stride_of_16_bits(parts),
)
