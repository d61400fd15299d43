"""Faults in reading segment ids, and in starting and finishing a segment."""

from collections.abc import Callable, Iterator

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Exemption, Fault
from verif.ops.kit import faults as common
from verif.ops.kit.arithmetic.faults import loading_faults
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.elementwise_faults import layout_faults
from verif.ops.reductions.segments import Combination, combined, counted


def wrong_segments(
    name: str, explanation: str, wrong: Callable[[Case, Array, Array], Array]
) -> Fault:
    """`wrong` gets the data's real values and the ids."""
    run = Arithmetic(lambda case, data, ids, *count: wrong(case, data, ids)).run
    return Fault(name, explanation, run, lambda case: case.tensors[0].size and case.outputs[0].size)


def _only_last_slices(ids: Array, count: int) -> Array:
    is_last = np.zeros(ids.size, bool)
    is_last[ids.size - 1 - np.unique(ids[::-1], return_index=True)[1]] = True
    return np.where(is_last, ids, -1)


def _only_last_runs(ids: Array, count: int) -> Array:
    runs = np.cumsum(np.diff(ids, prepend=ids[0]) != 0)
    return np.where(np.isin(runs, runs[_only_last_slices(ids, count) >= 0]), ids, -1)


def segment_faults(how: Combination, takes_any_order: bool) -> Iterator[Fault]:
    def misreading(name: str, explanation: str, misread: Callable[[Array, int], Array]) -> Fault:
        def wrong(case: Case, data: Array, ids: Array) -> Array:
            return how(case, data, misread(ids.ravel(), case.attributes.num_segments))

        return wrong_segments(name, explanation, wrong)

    right = Arithmetic(how)
    yield from common.without(layout_faults(right.run), "element_counter_of_16_bits scalar_refused")
    yield from loading_faults(right)
    yield misreading("last_slice_wins", "a slice overwrites its segment", _only_last_slices)
    yield misreading(
        "id_of_8_bits", "an id wraps at 256", lambda ids, _: np.where(ids < 0, ids, ids % 2**8)
    )
    yield misreading(
        "last_segment_unfinished",
        "the segment of the last id is never written",
        lambda ids, _: np.where(ids == ids[-1], -1, ids),
    )
    if how.combine is not np.add:
        yield wrong_segments(
            "starts_from_zero",
            "the output is cleared to zero before slices are combined into it",
            lambda case, data, ids: combined(how.combine, 0, case, data, ids),
        )
        yield wrong_segments(
            "empty_segment_gives_zero",
            "a segment that no id names is left as zero bits",
            lambda case, data, ids: np.where(
                counted(case, np.ones(data.shape), ids), how(case, data, ids), 0
            ),
        )
    if not takes_any_order:
        yield misreading(
            "gaps_closed",
            "each new id starts the next segment, even if it skips some",
            lambda ids, _: np.unique(ids, return_inverse=True)[1],
        ).within(Exemption("TFLite's sorted ids skip no segment", formats=["tflite"]))
        return
    yield misreading(
        "ids_taken_as_sorted", "a segment starts again whenever its id returns", _only_last_runs
    )
    yield misreading(
        "negative_id_counts_from_end",
        "a negative id counts from the end, and its slice is not dropped",
        lambda ids, count: np.where(ids < 0, ids + count, ids),
    )
    yield misreading(
        "negative_id_clamped", "a negative id is taken for 0", lambda ids, _: ids.clip(min=0)
    )
    yield Fault(
        "fed_count_refused",
        "a num_segments that is not constant is refused",
        common.refusing,
        lambda case: case.attributes.fed,
    )
