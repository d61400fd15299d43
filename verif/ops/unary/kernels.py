"""The integer kernels that stand in for a function in quantized types: tables, or slopes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from types import MappingProxyType

import numpy as np

from verif.core.answer import Expected, Interval, within
from verif.core.call import Call
from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays, DType
from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.kit.arithmetic.fixed_point import (
    Rounding,
    factor_of,
    litert_answers,
    require_factors,
    tosa_answer,
)
from verif.ops.kit.arithmetic.int16_table import SEGMENTS, balanced, look_up
from verif.ops.kit.arithmetic.quantization import centred, saturated, scale_of
from verif.ops.kit.arithmetic.rounding import rounded_away
from verif.ops.kit.arithmetic.steps import Arithmetic, load, store
from verif.ops.kit.defects import in_both_literts
from verif.ops.kit.nodes.forms import Form, Recipe
from verif.ops.kit.nodes.requantizing import quantized_tosa, rescale
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.palettes import every_value
from verif.ops.kit.types import F32, I8, I16, I32, QI8, QI16
from verif.ops.unary.accuracy import Function, applied

TABLE_VERSIONS = {F32: 1, QI8: 2, QI16: 2}
"""Of TFLite's EXP and LOG."""


Compute = Callable[[Case, Arrays], Sequence[Expected] | None]
Times = Callable[[Array, float], Array]
"""From the input's steps and a slope's size to the output's steps."""
Lines = Callable[[Case, Array, Times], Array]
"""From the input's steps to the stored output."""
_BETWEEN_ENTRIES = 2**16 // SEGMENTS
_FAR = 2.0**126
"""In steps. Sums of two such are still finite in float32."""
_ENTRY_OVERFLOWS = "a result past 2^31 steps in 8 bits, or past float32 in qi16, is not saturated"
_SLOPE_WRAPS = "between qi16 table entries that are 2^15 or more apart, the line's slope wraps"
_HUGE_EXP = (
    'op = "exp", dtype = "qi16", inputs = [{ values = [20000], quantization = { scale = 0.01 } }], '
    "outputs = [{ quantization = { scale = 1.0 } }]"
)
_STEEP_LOG = (
    'op = "log", dtype = "qi16", inputs = [{ values = [64], quantization = { scale = 1.0 } }], '
    "outputs = [{ quantization = { scale = 0.0001 } }]"
)


@dataclass(frozen=True)
class Kernels:
    answers: Sequence[FormatAnswer]
    tosa: Form
    output: Callable[[TensorSpec, TensorSpec], TensorSpec] = lambda source, calibrated: calibrated
    """The output's quantization, given the input's and what calibration would choose."""
    require_scales: Callable[[Call], None] = lambda call: None
    """Rejects those for which the kernels are not defined."""
    table: FormatAnswer | None = None
    """That one of the answers, if any, which interpolates in a table for qi16."""
    defects: Sequence[Defect] = ()


def tabulated(
    function: Function,
    library_error: Callable[[Array, Array], Array] = lambda x, exact: 2 * F32.spacing(exact),
    *,
    at_zero: float | None = None,
    fixed_point: Mapping[DType, Compute] = MappingProxyType({}),
    further: Sequence[FormatAnswer] = (),
) -> Kernels:
    """For a function that LiteRT and TOSA look up.

    library_error: from inputs and exact results to how far off C's float32 function may be.
    at_zero: in output steps, what LiteRT's table holds for inputs that are not positive.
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

    def litert_tables(case: Case) -> Array:
        build = _tables_of_16_bits if case.dtype is QI16 else _tables_of_8_bits
        with np.errstate(all="ignore"):
            return build(partial(in_float32, case), case)

    def in_litert(case: Case, operands: Arrays) -> Sequence[Expected] | None:
        if not case.dtype.is_quantized:
            return None
        if case.dtype in fixed_point:
            return fixed_point[case.dtype](case, operands)
        nearest, lower, upper = (_looked_up(table, *operands) for table in litert_tables(case))
        intervals = () if np.array_equal(lower, upper) else (Interval(lower, upper),)
        return [Expected(nearest, intervals)]

    def overflows(case: Case) -> bool:
        if case.rule or not case.dtype.is_quantized or case.dtype in fixed_point:
            return False
        with np.errstate(all="ignore"):
            results = in_float32(case, load(case.operands[0], _tabled_inputs(case.dtype)))
        limit = _FAR if case.dtype is QI16 else 2**31 - 2**10
        return bool((np.abs(results) >= limit * scale_of(case.outputs[0])).any())

    def has_steep_table(case: Case) -> bool:
        return case.dtype is QI16 and not case.rule and _is_steep(litert_tables(case))

    how = "or its fixed point with double rounding" if fixed_point else "built in float32"
    source = f"LiteRT's table, {how}"
    litert = FormatAnswer("litert", "tflite", source, in_litert, emulates_witness=True)
    casts = in_both_literts("table_entry_overflows", _ENTRY_OVERFLOWS, overflows, example=_HUGE_EXP)
    bugs = (
        *(replace(bug, depends_on_processor=True) for bug in casts),  # Some saturate a cast.
        *in_both_literts("table_slope_wraps", _SLOPE_WRAPS, has_steep_table, example=_STEEP_LOG),
    )
    # Either moves a result by the range of 8 bits, or by a 256th of that of 16.
    defects = [replace(bug, elements=lambda x, got, right: abs(got - right) > 250) for bug in bugs]
    return replace(tabulated_in_tosa(function, litert, *further), table=litert, defects=defects)


def tabulated_in_tosa(function: Function, *in_tflite: FormatAnswer) -> Kernels:
    """For a function that TOSA looks up, whatever TFLite's kernels do."""

    def result(case: Case, operands: Arrays, rounding: Rounding) -> Array:
        return _looked_up(_tosa_table(function, case), *operands)

    def obstacle(case: Case) -> str | None:
        is_steep = case.dtype is QI16 and _is_steep(_tosa_table(function, case))
        return "neighbours in TOSA's TABLE must differ by less than 2^15" if is_steep else None

    form = quantized_tosa(partial(_tosa_nodes, function)).unless(obstacle)
    return Kernels((*in_tflite, tosa_answer(result)), form)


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


def _tables_of_8_bits(results: Callable[[Array], Array], case: Case) -> Array:
    (source,), (output,) = case.operands, case.outputs
    x = np.float32(scale_of(source)) * centred(source, every_value(case.dtype)).astype(np.float32)
    steps = rounded_away(results(x) * (1 / np.float32(scale_of(output))))
    return saturated(output, np.nan_to_num(steps))


def _tables_of_16_bits(results: Callable[[Array], Array], case: Case) -> Array:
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
        edges, middles, final = np.split(sampled.clip(-_FAR, _FAR), [SEGMENTS + 1, -1], axis=1)
        starts = np.concatenate([edges[:, :-1], final], axis=1)
        # An entry rises with its own sample and its middle, and falls with the next sample.
        tables += map(balanced, starts, middles, edges[[0, 2, 1], 1:])
    return np.stack([tables[0], np.min(tables, axis=0), np.max(tables, axis=0)])


def _looked_up(table: Array, stored: Array) -> Array:
    if stored.itemsize == 2:
        table = look_up(table.astype(np.int64), every_value(I16).astype(np.int64))
    index = stored.astype(np.int32) - np.iinfo(stored.dtype).min
    return np.asarray(table.astype(stored.dtype)[index])


def _is_steep(table: Array) -> bool:
    slopes = np.diff(table.astype(np.int64))
    return bool(slopes.min() < I16.lowest or slopes.max() > I16.highest)


def _tabled_inputs(dtype: DType) -> Array:
    if dtype is QI16:
        return np.arange(I16.lowest, I16.highest + 2, _BETWEEN_ENTRIES)
    return every_value(dtype)


def _tosa_table(function: Function, case: Case) -> Array:
    """The exact result, rounded, for each 8-bit input or every 128th of 16 bits."""
    x = load(case.operands[0], _tabled_inputs(case.dtype))
    with np.errstate(all="ignore"):
        return store(case.outputs[0], applied(function)(case, x))


def _tosa_nodes(function: Function, write: Writer, output: TensorSpec, x: Value) -> Value:
    table = _tosa_table(function, write.case)
    if output.dtype is QI16:
        entries = write.graph.constant(table, I16)
        fine = write("TABLE", x, entries, result=TensorSpec(I32, x.spec.shape))
        return rescale(write.graph, fine, factor_of(1 / _BETWEEN_ENTRIES), output)
    signed = table.astype(int) + int(I8.lowest - write.case.dtype.lowest)
    return write("TABLE", x, write.graph.constant(signed, I8), result=output)


def sloped(lines: Lines, in_tosa: Recipe, *further: FormatAnswer) -> Kernels:
    """Releases of LiteRT divide the scales in float64 or in float32, and either result passes."""

    def emulate(real: type, case: Case, operands: Arrays, rounding: Rounding) -> Array:
        def times(steps: Array, slope: float) -> Array:
            return rounding(steps, factor_of(ratio(case, slope, real)))

        return lines(case, centred(case.operands[0], operands[0]), times)

    wide, narrow = partial(emulate, np.float64), partial(emulate, np.float32)
    litert = map(_or_else, litert_answers(wide), litert_answers(narrow))
    answers = (*litert, tosa_answer(wide), *further)
    return Kernels(answers, quantized_tosa(in_tosa), require_scales=require_slope)


def ratio(call: Call, slope: float = 1, precision: type = np.float64) -> float:
    source, output = (precision(scale_of(spec)) for spec in (*call.operands, *call.outputs))
    return float(source * precision(slope) / output)


def require_slope(call: Call, slope: float = 1) -> None:
    """With a larger factor, TOSA's RESCALE does not take every 16-bit value and its opposite."""
    require_factors(ratio(call, slope), below=2**14 - 1)


def _or_else(answer: FormatAnswer, other: FormatAnswer) -> FormatAnswer:
    def compute(case: Case, operands: Arrays) -> list[Expected] | None:
        first, second = answer.compute(case, operands), other.compute(case, operands)
        if not (first and second):
            return None
        values = second[0].values
        return [first[0].also(values != first[0].values, values, values)]

    return replace(answer, compute=compute)
