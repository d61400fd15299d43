"""Faults in walking along a line, and in writing the results."""

from collections.abc import Callable, Iterator

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Exemption, Fault, Implementation, only_formats
from verif.ops.kit import faults as common
from verif.ops.kit.arithmetic.faults import SCALED_ONLY
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.elementwise_faults import layout_faults
from verif.ops.kit.rules import accepted
from verif.ops.reductions.cases import SCALE_RULE
from verif.ops.reductions.lines import Fold, along_lines, line_count, line_length
from verif.ops.reductions.row import Kind, Reduction

_LANES = 8
_OF_OUTPUTS = (
    "tail_past_16_dropped first_batch_repeated row_counter_of_8_bits written_column_major "
    "last_vector_stale unknown_length_refused rank_5_refused empty_tensor_refused"
)
EMPTY_LINE_GIVES_ZERO = Fault(
    "empty_line_gives_zero",
    "a reduction over no elements leaves zero bits, not its neutral value",
    common.accepting,
    lambda case: not line_length(case),
    common.not_in_tosa("empty tensors"),
)
QUANTIZATION_UNCHECKED = accepted(
    "quantization_unchecked",
    "an output with another scale than the prescribed one is accepted",
    lambda case: case.rule == SCALE_RULE,
    SCALED_ONLY,
    only_formats(("tflite",), "the rule is TFLite's"),
)
SINGLE_ELEMENT_COPIED = Fault(
    "single_element_copied",
    "a line of one element is copied, without going to the output's scale",
    lambda case, operands: [operands[0].reshape(case.outputs[0].shape)],
    lambda case: case.dtype.is_quantized and line_length(case) == 1,
    (SCALED_ONLY,),
)


def running(fold: Fold) -> Implementation:
    return Arithmetic(along_lines(fold)).run


def wrong_fold(
    name: str,
    explanation: str,
    fold: Fold,
    applies: Callable[[Case], object] = lambda case: True,
    *exemptions: Exemption,
) -> Fault:
    def reaches(case: Case) -> object:
        return case.operands[0].size and applies(case)

    return Fault(name, explanation, running(fold), reaches, exemptions)


def walking_faults(row: Reduction) -> Iterator[Fault]:
    def skipping(name: str, explanation: str, skipped: Callable[[int], slice]) -> Fault:
        def fold(case: Case, lines: Array) -> Array:
            seen = lines.copy()
            seen[:, skipped(lines.shape[1])] = row.neutral(case.dtype)
            return row.fold(case, seen)

        def applies(case: Case) -> bool:
            length = line_length(case)
            return 0 < len(range(length)[skipped(length)]) < length

        return wrong_fold(name, explanation, fold, applies)

    def padding(name: str, explanation: str, pad: Callable[[Array, int], Array]) -> Fault:
        def fold(case: Case, lines: Array) -> Array:
            length = lines.shape[1]
            results = row.fold(case, np.hstack([lines, pad(lines, -length % _LANES)]))
            return results[:, :length] if row.kind is Kind.NORMALIZES else results

        return wrong_fold(name, explanation, fold, lambda case: line_length(case) % _LANES)

    yield skipping("first_skipped", "a line's first element is skipped", lambda n: slice(1))
    yield skipping("last_skipped", "a line's last element is skipped", lambda n: slice(-1, None))
    yield skipping(
        "line_tail_skipped",
        "a line is read in vectors of 16, and a partial last one is skipped",
        lambda n: slice(n // 16 * 16, None),
    )
    yield skipping(
        "lane_not_combined",
        f"the last of {_LANES} lanes is left out when they are combined",
        lambda n: slice(_LANES - 1, None, _LANES),
    )
    for bits in (8, 16):
        yield skipping(
            f"line_counter_of_{bits}_bits",
            f"only the first {2**bits:,} elements of a line are read",
            lambda n, bits=bits: slice(2**bits, None),  # type: ignore[misc]
        )
    yield padding(
        "line_padded_with_zeros",
        f"a line is filled up to a multiple of {_LANES} with zeros, which then count",
        lambda lines, count: np.zeros((len(lines), count), lines.dtype),
    )
    yield padding(
        "line_read_past_its_end",
        f"a line is read up to a multiple of {_LANES}, into the next line",
        lambda lines, count: np.roll(lines, -1, 0)[:, np.arange(count) % lines.shape[1]],
    )


def carried_over(row: Reduction, combine: np.ufunc) -> Fault:
    return wrong_fold(
        "accumulator_not_cleared",
        "each line starts from the result of the one before",
        lambda case, lines: combine.accumulate(row.fold(case, lines)),
        lambda case: line_count(case) > 1,
    )


def first_counted_twice(row: Reduction) -> Fault:
    return wrong_fold(
        "first_counted_twice",
        "the accumulator starts from the first element, and then takes it again",
        lambda case, lines: row.fold(case, np.hstack([lines[:, :1], lines])),
    )


def output_faults(row: Reduction) -> Iterator[Fault]:
    return (f for f in layout_faults(running(row.fold)) if f.name in _OF_OUTPUTS.split())
