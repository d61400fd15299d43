"""Quantized functions as tables: those that LiteRT builds in float32, and TOSA's TABLE."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from verif.core.answer import Expected, Interval, within
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.kit.arithmetic.fixed_point import Rounding, factor_of, tosa_answer
from verif.ops.kit.arithmetic.int16_table import SEGMENTS, balanced, look_up
from verif.ops.kit.arithmetic.quantization import centred, saturated, scale_of
from verif.ops.kit.arithmetic.rounding import rounded_away
from verif.ops.kit.arithmetic.steps import Arithmetic, load, store
from verif.ops.kit.nodes.requantizing import quantized_tosa, rescale
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.palettes import every_value
from verif.ops.kit.types import F32, I8, I16, I32, QI16
from verif.ops.unary.function import Function, Kernels, applied

Compute = Callable[[Case, Arrays], Sequence[Expected] | None]
_BETWEEN_ENTRIES = 2**16 // SEGMENTS


def tabulated(
    function: Function,
    library_error: Callable[[Array, Array], Array] = lambda x, exact: 2 * F32.spacing(exact),
    *,
    at_zero: float | None = None,
    fixed_point: Compute | None = None,
    further: Sequence[FormatAnswer] = (),
) -> Kernels:
    """library_error: from inputs and exact results to how far off C's float32 function may be.

    at_zero: in output steps, what LiteRT's 16-bit table holds for inputs that are not positive.
    fixed_point: LiteRT's results in those types for which it builds no table.
    further: more answers for TFLite.
    """

    def in_float32(case: Case, x: Array) -> Array:
        """Stacked: the nearest results, the lowest that a library may give, and the highest."""
        x = x.astype(np.float64)
        exact = applied(function)(case, x)
        error = library_error(x, exact)
        if at_zero:
            exact = np.where(x > 0, exact, at_zero * scale_of(case.outputs[0]))
            error = np.where(x > 0, error, 0.0)
        return np.stack([exact, exact - error, exact + error]).astype(np.float32)

    def in_litert(case: Case, operands: Arrays) -> Sequence[Expected] | None:
        if not case.dtype.is_quantized:
            return None
        if fixed_point and (own := fixed_point(case, operands)):
            return own
        tables = _interpolated if case.dtype is QI16 else _direct
        with np.errstate(all="ignore"):
            nearest, lower, upper = tables(partial(in_float32, case), case, operands[0])
        intervals = () if np.array_equal(lower, upper) else (Interval(lower, upper),)
        return [Expected(nearest, intervals)]

    how = "or its fixed point with double rounding" if fixed_point else "built in float32"
    source = f"LiteRT's table, {how}"
    litert = FormatAnswer("litert", "tflite", source, in_litert, emulates_witness=True)
    answers = (litert, *further, tosa_answer(partial(_tosa_result, function)))
    return Kernels(answers, quantized_tosa(partial(_tosa_nodes, function)), table=litert)


def table_error(table: FormatAnswer, right: Arithmetic) -> ToleratedAnswer:
    """A table is far off where the function bends, and a device must not fail for being nearer."""

    @cache
    def worst_errors(case: Case) -> Array:
        operands = [every_value(QI16)]
        with np.errstate(all="ignore"):
            (exact,), tabled = right.run(case, operands), table.compute(case, operands)
        assert tabled
        errors = np.abs(tabled[0].values.astype(np.int32) - exact)
        return np.asarray(errors.reshape(SEGMENTS, -1).max(axis=1))

    def compute(case: Case, operands: Arrays) -> Sequence[Expected] | None:
        if case.dtype is not QI16:
            return None
        source, output = (
            TensorSpec(QI16, (2**16,), spec.quantization)
            for spec in (*case.operands, *case.outputs)
        )
        whole = Case(QI16, (source,), case.attributes, (output,), id="", op=case.op)
        errors = worst_errors(whole)[(operands[0].astype(np.int32) + 2**15) // _BETWEEN_ENTRIES]
        # One step is left to the general tolerance, which fails errors that lean one way.
        is_coarse = np.asarray(errors > 1)
        if not is_coarse.any():
            return None
        (expected,) = right.reference(case, operands)
        (loose,) = within(expected.values.astype(np.float64), errors, QI16).accepted
        return [expected.also(is_coarse, *loose)]

    reason = "no further from the exact result than LiteRT's own table is between the same entries"
    return ToleratedAnswer("table_error", ("tflite",), reason, compute)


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
        return store(case.outputs[0], applied(function)(case, load(case.operands[0], inputs)))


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
    signed = table.astype(int) + int(I8.lowest - write.case.dtype.lowest)
    return write("TABLE", x, write.graph.constant(signed, I8), result=output)
