"""Wrong ways to group, order and report."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Condition, Exemption, Fault, only_formats, only_types
from verif.ops.filtering.unique.reference import (
    Groups,
    Unique,
    grouped,
    groups_of,
    keys_of,
    outputs_of,
    rows_of,
)
from verif.ops.kit import faults as common
from verif.ops.kit.calls import input_shape
from verif.ops.kit.types import BOOL, I32, I64, QU8, U8


def _fault(
    name: str,
    text: str,
    groups: Callable[[Case, Array], Groups],
    applies: Condition = lambda case: True,
    *exemptions: Exemption,
) -> Fault:
    def run(case: Case, operands: Arrays) -> Arrays:
        return outputs_of(case, operands[0], groups(case, operands[0]))

    return Fault(name, text, run, lambda c: c.operands[0].size and applies(c), exemptions)


def _comparing(keys: Callable[[Case, Array], Array]) -> Callable[[Case, Array], Groups]:
    return lambda case, data: grouped(keys(case, data), case.attributes.sorted)


def _left_sorted(field: str) -> Callable[[Case, Array], Groups]:
    def groups(case: Case, data: Array) -> Groups:
        wrong = getattr(grouped(keys_of(case, data), True), field)
        return groups_of(case, data)._replace(**{field: wrong})

    return groups


def _last_occurrences(case: Case, data: Array) -> Groups:
    groups = groups_of(case, data)
    last = np.zeros_like(groups.first)
    np.maximum.at(last, groups.inverse, np.arange(len(groups.inverse)))
    return groups._replace(first=last)


def _runs(case: Case, data: Array) -> Array:
    keys = keys_of(case, data)
    return np.asarray(np.cumsum([False, *(keys[1:] != keys[:-1]).any(1)])).reshape(-1, 1)


def _bits(case: Case, data: Array) -> Array:
    return rows_of(case, data.view(f"u{data.itemsize}"))


def _is_unsorted(case: Case[Unique]) -> bool:
    return not case.attributes.sorted


_SORTING = only_formats(["onnx"], "only ONNX sorts, and gives the first indices")
_NOT_IN_TFLITE = Exemption("TFLite has neither an axis nor counts", formats=["tflite"])
_ALWAYS_SORTED = _fault(
    "always_sorted",
    "the results ascend, though they should be in the order of their first occurrence",
    lambda case, data: grouped(keys_of(case, data), True),
    _is_unsorted,
)
FAULTS = [
    replace(_ALWAYS_SORTED, report="https://github.com/openvinotoolkit/openvino/issues/31004"),
    _fault(
        "never_sorted",
        "the results are always in the order of their first occurrence",
        lambda case, data: grouped(keys_of(case, data), False),
        lambda case: case.attributes.sorted,
        _SORTING,
    ),
    _fault(
        "inverse_left_sorted",
        "the inverse indices point into the sorted results",
        _left_sorted("inverse"),
        _is_unsorted,
    ),
    _fault(
        "counts_left_sorted",
        "the counts are in the order of the sorted results",
        _left_sorted("counts"),
        _is_unsorted,
        _NOT_IN_TFLITE,
    ),
    _fault(
        "last_occurrence_reported",
        "the indices are those of each result's last occurrence",
        _last_occurrences,
        lambda case: case.attributes.outputs == "all",
        _SORTING,
    ),
    _fault("only_neighbours_merged", "only adjacent repeats are removed", _comparing(_runs)),
    _fault(
        "slices_compared_by_first_element",
        "two slices count as equal if their first elements are",
        _comparing(lambda case, data: keys_of(case, data)[:, :1]),
        lambda case: case.attributes.axis is not None and len(input_shape(case)) > 1,
        _NOT_IN_TFLITE,
    ),
    _fault(
        "compared_as_bits",
        "values are compared as unsigned bits, so negative ones come last and the zeros differ",
        _comparing(_bits),
        lambda case: case.dtype.lowest < 0,
        Exemption("the type has no sign", [U8, QU8, BOOL]),
        _SORTING,
    ),
    _fault(
        "compared_as_f32",
        "integers are compared in float32, which merges neighbours past 2^24",
        _comparing(lambda case, data: rows_of(case, data.astype(np.float32))),
        lambda case: case.dtype in (I32, I64),
        only_types((I32, I64), "float32 holds every value of the type"),
    ),
    common.EMPTY_TENSOR_REFUSED,
]
