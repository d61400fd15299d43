"""Faults in ranking a line's elements, and in writing the best of them."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Condition, Exemption, Fault, Implementation, only_formats, only_kernels
from verif.ops.kit import faults as common
from verif.ops.kit.arithmetic.comparing import MISRANKINGS
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.arithmetic.steps import store
from verif.ops.kit.calls import rank_of
from verif.ops.kit.types import F32, I32, U8
from verif.ops.reductions.faults import LANES
from verif.ops.reductions.lines import Fold, axes_of, matrix_shape, real_lines
from verif.ops.reductions.ordering import with_ordered_zeros
from verif.ops.reductions.top_k_reference import as_output, picked, ranking

_ONNX_ONLY = only_formats(["onnx"], "the attribute is ONNX's")
EXEMPTIONS = [Exemption("zero is the type's minimum", [U8]).of("starts_from_zero")]


def _ranked_by(rank: Fold) -> Implementation:
    def run(case: Case, operands: Arrays) -> Arrays:
        lines = real_lines(case, operands[0])
        indices = picked(case, rank(case, lines))
        results = np.take_along_axis(lines, indices, 1), indices
        pairs = zip(case.outputs, results, strict=True)
        return [store(spec, as_output(case, each)) for spec, each in pairs]

    return run


_RIGHT = _ranked_by(ranking)


def _fault(
    name: str, explanation: str, run: Implementation, applies: Condition = lambda case: True
) -> Fault:
    return Fault(name, explanation, run, lambda case: case.outputs[0].size and applies(case))


def _comparing(name: str, explanation: str, key: Fold) -> Fault:
    return _fault(name, explanation, _ranked_by(lambda case, x: ranking(case, key(case, x))))


def _skipping(name: str, explanation: str, skipped: Callable[[int], slice]) -> Fault:
    def key(case: Case, lines: Array) -> Array:
        keys = lines.astype(np.float64)
        keys[:, skipped(lines.shape[1])] = -np.inf if case.attributes.largest else np.inf
        return keys

    return _comparing(name, explanation, key)


def _with_indices(name: str, explanation: str, change: Callable[[Array], Array]) -> Fault:
    def run(case: Case, operands: Arrays) -> Arrays:
        values, indices = _RIGHT(case, operands)
        return [values, change(indices.astype(np.int64)).astype(indices.dtype)]

    return _fault(name, explanation, run)


def _seen(key: Callable[[DType, Array], Array], case: Case, lines: Array) -> Array:
    return key(case.dtype, store(case.operands[0], lines)).astype(np.float64)


def _last_tie_first(case: Case, lines: Array) -> Array:
    return np.asarray(lines.shape[1] - 1 - ranking(case, lines[:, ::-1]))


def _lowest_lane_first(case: Case, lines: Array) -> Array:
    order = np.argsort(np.arange(lines.shape[1]) % LANES, kind="stable")
    return np.asarray(order[ranking(case, lines[:, order])])


def _duplicates_last(case: Case, lines: Array) -> Array:
    ranked = ranking(case, lines)
    values = np.take_along_axis(lines, ranked, 1)
    is_repeat = np.pad(values[:, 1:] == values[:, :-1], ((0, 0), (1, 0)))
    return np.take_along_axis(ranked, np.argsort(is_repeat, axis=1, kind="stable"), 1)


def _contiguous(case: Case, operands: Arrays) -> Arrays:
    flat = case.with_operand(0, shape=matrix_shape(case)).with_attributes(axis=1)
    rows = (matrix_shape(case)[0], case.attributes.k)
    flat = flat.but(outputs=tuple(spec.reshaped(rows) for spec in case.outputs))
    results = _RIGHT(flat, [operands[0].reshape(matrix_shape(case))])
    return [each.reshape(case.outputs[0].shape) for each in results]


def top_k_faults() -> Iterator[Fault]:
    for name, explanation, scope, key in MISRANKINGS:
        yield _comparing(name, explanation, partial(_seen, key)).within(scope)
    yield _comparing("comparison_reversed", "the wrong end is chosen", lambda _, lines: -lines)
    yield _comparing(
        "starts_from_zero",
        "the best values so far start at zero",
        lambda case, lines: lines.clip(min=0) if case.attributes.largest else lines,
    )
    yield _comparing(
        "zeros_ordered", "+0 is taken for larger than -0", lambda _, x: with_ordered_zeros(x)
    ).within(FLOAT_TYPES)
    yield _comparing(
        "compared_in_f32", "i32 goes through a float32 path", lambda _, x: x.astype(np.float32)
    ).within(only_kernels([I32], "it is a fault of i32"))
    yield _comparing(
        "compared_in_f16", "f32 inputs are narrowed to f16", lambda _, x: x.astype(np.float16)
    ).within(only_kernels([F32], "it is a fault of f32"))
    yield _skipping("first_skipped", "a line's first element is skipped", lambda n: slice(1))
    yield _skipping(
        "line_tail_skipped",
        "a line is read in vectors of 16, and a partial last one is skipped",
        lambda n: slice(n // 16 * 16 or n, None),
    )
    yield _fault(
        "last_tie_wins", "of equal elements the last comes first", _ranked_by(_last_tie_first)
    )
    yield _fault(
        "lowest_lane_wins_ties",
        f"a tie goes to the lowest of {LANES} lanes, not to the lowest index",
        _ranked_by(_lowest_lane_first),
    )
    yield _fault(
        "duplicates_dropped",
        "once a value is picked, all elements equal to it are masked",
        _ranked_by(_duplicates_last),
    )
    yield _fault(
        "left_unsorted",
        "the right elements come in the order of their indices",
        _ranked_by(lambda case, x: np.sort(ranking(case, x)[:, : case.attributes.k], axis=1)),
    )
    yield _fault(
        "largest_ignored",
        "the largest elements are always picked",
        common.misreading(_RIGHT, largest=None),
        lambda case: not case.attributes.largest,
    ).within(_ONNX_ONLY)
    yield _fault(
        "lines_taken_as_contiguous",
        "a line's elements are read side by side, whatever their stride",
        _contiguous,
        lambda case: axes_of(case) != (rank_of(case) - 1,),
    ).within(_ONNX_ONLY)
    yield _with_indices("index_of_8_bits", "the index wraps at 8 bits", lambda x: x % 2**8)
    yield _with_indices("index_of_16_bits", "the index wraps at 16 bits", lambda x: x % 2**16)
    yield _with_indices("index_from_one", "indices count from 1", lambda x: x + 1)
    yield Fault(
        "fed_k_refused",
        "a k that is not constant is refused",
        common.refusing,
        lambda case: case.attributes.fed,
    )
    yield Fault(
        "unsorted_refused",
        "a call that leaves the order open is refused",
        common.refusing,
        lambda case: not case.attributes.sorted,
        (Exemption("TFLite always sorts", formats=["tflite"]),),
    )
    yield common.tail_dropped(_RIGHT, 16)
    yield common.first_batch_repeated(_RIGHT)
    yield common.row_counter_of_8_bits(_RIGHT)
    yield from (common.RANK_5_REFUSED, common.UNKNOWN_LENGTH_REFUSED, common.EMPTY_TENSOR_REFUSED)
