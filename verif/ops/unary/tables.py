"""Quantized functions as tables: those that LiteRT builds in float32, and TOSA's TABLE."""

from collections.abc import Callable
from functools import partial

import numpy as np

from verif.core.answer import Expected, Interval
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.graph import Value
from verif.ops.kit.answers import FormatAnswer
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.fixed_point import Rounding, factor_of, tosa_answer
from verif.ops.kit.arithmetic.int16_table import SEGMENTS, balanced, look_up
from verif.ops.kit.arithmetic.quantization import centred, saturated, scale_of
from verif.ops.kit.arithmetic.rounding import rounded_away
from verif.ops.kit.arithmetic.steps import load, store
from verif.ops.kit.nodes.requantizing import quantized_tosa, rescale
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import F32, I8, I16, I32, QI16
from verif.ops.unary.row import FixedPoint, Function

Slack = Callable[[Array, Array], Array]
"""From inputs and exact results to how far a C library's float32 results may be from them."""
_BETWEEN_ENTRIES = 2**16 // SEGMENTS


def library_ulps(count: float) -> Slack:
    return lambda x, exact: count * F32.spacing(exact)


LIBRARY_CALL = library_ulps(2)


def tabulated(
    function: Function, slack: Slack = LIBRARY_CALL, at_zero: Callable[[Case], float] | None = None
) -> FixedPoint:
    """`at_zero` is what LiteRT's 16-bit table holds for inputs that are not positive."""

    def litert(case: Case, operands: Arrays) -> list[Expected] | None:
        if not case.dtype.is_quantized:
            return None
        results = partial(_in_float32, function, slack, at_zero, case)
        with np.errstate(all="ignore"):
            tables = _interpolated if case.dtype is QI16 else _direct
            nearest, lower, upper = tables(results, case, operands[0])
        return [
            Expected(nearest, () if np.array_equal(lower, upper) else (Interval(lower, upper),))
        ]

    source = "LiteRT's table, built in float32"
    answers = (
        FormatAnswer("litert", "tflite", source, litert, emulates_witness=True),
        tosa_answer(partial(_tosa_result, function)),
    )
    return FixedPoint(answers, quantized_tosa(partial(_tosa_nodes, function)), is_tabulated=True)


def _in_float32(
    function: Function, slack: Slack, at_zero: Callable[[Case], float] | None, case: Case, x: Array
) -> Array:
    """Stacked: the nearest results, the lowest that a library may give, and the highest."""
    x = x.astype(np.float64)
    exact = function(x, **case.attributes)
    error = slack(x, exact)
    if at_zero:
        exact, error = np.where(x > 0, exact, at_zero(case)), np.where(x > 0, error, 0.0)
    return np.stack([exact, exact - error, exact + error]).astype(np.float32)


def _direct(results: Callable[[Array], Array], case: Case, stored: Array) -> list[Array]:
    (source,), (output,) = case.operands, case.outputs
    inputs = np.arange(source.dtype.lowest, source.dtype.highest + 1)
    x = np.float32(scale_of(source)) * centred(source, inputs).astype(np.float32)
    steps = rounded_away(results(x) * (1 / np.float32(scale_of(output))))
    tables = saturated(output, np.nan_to_num(steps))
    return [np.asarray(table[stored.astype(int) - inputs[0]]) for table in tables]


def _interpolated(results: Callable[[Array], Array], case: Case, stored: Array) -> list[Array]:
    ends = np.array([I16.lowest, I16.highest], np.float32)
    (first, last), (bottom, top) = (
        np.float32(scale_of(spec)) * ends for spec in (*case.operands, *case.outputs)
    )
    width, per_unit = (last - first) / SEGMENTS, 2**16 / (top - bottom)
    tables: list[Array] = []
    # Where a compiler fuses the multiplication and the addition, the product is not rounded.
    for product in (np.float32, np.float64):
        x = (first + np.arange(SEGMENTS + 1, dtype=product) * width).astype(np.float32)
        sampled = results(np.concatenate([x, x[:-1] + width / 2, [last]])) * per_unit
        edges, middles, final = np.split(sampled, [SEGMENTS + 1, -1], axis=1)
        starts = np.concatenate([edges[:, :-1], final], axis=1)
        # An entry rises with its own sample and its middle, and falls with the next sample.
        tables += map(balanced, starts, middles, edges[[0, 2, 1], 1:])
    chosen = tables[0], np.min(tables, axis=0), np.max(tables, axis=0)
    return [look_up(table, stored.astype(np.int64)).astype(stored.dtype) for table in chosen]


def _tosa_table(function: Function, case: Case) -> Array:
    """The exact result, rounded, for each 8-bit input or every 128th of 16 bits."""
    low, high = int(case.dtype.lowest), int(case.dtype.highest)
    inputs = (
        np.arange(low, high + 2, _BETWEEN_ENTRIES) if case.dtype is QI16 else np.r_[low : high + 1]
    )
    with np.errstate(all="ignore"):
        return store(case.outputs[0], function(load(case.operands[0], inputs), **case.attributes))


def _tosa_result(function: Function, case: Case, operands: Arrays, rounding: Rounding) -> Array:
    table, stored = _tosa_table(function, case), operands[0].astype(np.int64)
    if case.dtype is QI16:
        return look_up(table.astype(np.int64), stored).astype(table.dtype)
    return np.asarray(table[stored - int(case.dtype.lowest)])


def _tosa_nodes(function: Function, write: Writer, output: TensorSpec, x: Value) -> Value:
    table = _tosa_table(function, write.case)
    if output.dtype is QI16:
        fine = write(
            "TABLE", x, write.graph.constant(table, I16), result=TensorSpec(I32, x.spec.shape)
        )
        return rescale(write.graph, fine, factor_of(1 / _BETWEEN_ENTRIES), output)
    signed = table.astype(int) + int(DType.I8.lowest - write.case.dtype.lowest)
    return write("TABLE", x, write.graph.constant(signed, I8), result=output)
