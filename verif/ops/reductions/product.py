"""reduce_product."""

from collections.abc import Iterator
from functools import partial, reduce

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Fault, only_types
from verif.ops.kit.answers import FormatAnswer
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.bounds import precision
from verif.ops.kit.arithmetic.elementary import expm1, log
from verif.ops.kit.arithmetic.fixed_point import factor_of, shortened
from verif.ops.kit.arithmetic.quantization import centred, quantized, saturated, scale_of, spanning
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.nodes.requantizing import quantized_onnx
from verif.ops.kit.types import F16, F32, FLOATS, I32, QI8, QI16
from verif.ops.reductions import defects, faults, nodes, patterns
from verif.ops.reductions.cases import case_of
from verif.ops.reductions.lines import line_count, line_length, to_lines
from verif.ops.reductions.reference import f16_steps
from verif.ops.reductions.row import Reduction

_TYPES = (*FLOATS, I32)
_QUANTIZED = (QI8, QI16)
_FACTORS = 8
"""How many of a line's elements are other than 1 and -1."""
_SPECIAL = (np.inf,), (np.inf, -np.inf), (np.inf, 0.0), (np.nan,), (-0.0,), ()


def _product(case: Case, lines: Array) -> Array:
    return np.asarray(lines.prod(1))


def _error(case: Case, lines: Array) -> Array:
    return _after(case, lines, lines.shape[1] * (1 + case.dtype.is_quantized))


def _error_to_nearest(case: Case, lines: Array) -> Array:
    return _after(case, lines, _roundings(case, lines))


def _roundings(case: Case, lines: Array) -> Array:
    """Multiplying by 1 or -1 is exact."""
    return np.asarray((abs(lines) != 1).sum(1))


def _after(case: Case, lines: Array, roundings: Array | int) -> Array:
    dtype = precision(case)
    growth = expm1(roundings * log(np.array(1 + 2.0 ** (-1 - dtype.fraction_bits))))
    return np.asarray(np.maximum(abs(lines.prod(1)), dtype.smallest_normal) * growth)


def _factors(case: Case, stream: Stream) -> Array:
    """No partial product overflows, in any order."""
    count, size = case.operands[0].size, (line_count(case), line_length(case))
    sizes = (
        stream.integers(count, 2, 13) if case.dtype is I32 else stream.uniform(count, 0.75, 1.25)
    )
    order = stream.permutation(count).reshape(size).argsort(1)
    signs = 2 * stream.integers(count, 0, 1).reshape(size) - 1
    return np.asarray(np.where(order < _FACTORS, sizes.reshape(size), 1) * signs)


def _deciding(case: Case, stream: Stream) -> Array:
    return patterns.constant(-3 if case.dtype is I32 else -1.75)(case, stream)


def _calibrate(case: Case) -> tuple[TensorSpec, TensorSpec]:
    """The input holds 1 exactly, and leaves LiteRT's partial products room in 32 bits."""
    scale, zero_point = (2.0**-6, 9) if case.dtype is QI8 else (2.0**-13, 0)
    source = quantized(case.dtype, case.operands[0].shape, scale, zero_point)
    return source, spanning(case.dtype, case.outputs[0].shape, -1.9, 1.6)


def _litert(case: Case, operands: Arrays) -> list[Expected] | None:
    """Each partial product is rescaled by the same factor, so that n of them make the whole."""
    source, output = case.operands[0], case.outputs[0]
    if not (case.dtype.is_quantized and source.size):
        return None
    root = float(scale_of(output)) ** (1 / line_length(case))
    multiplier, shift = map(int, shortened(factor_of(scale_of(source) / root)))
    half = 1 << (shift - 1)

    # Each step needs the one before, and Python's integers are quicker at that than NumPy's.
    def step(so_far: int, value: int) -> int:
        return (so_far * value * multiplier + half) >> shift

    lines = to_lines(case, centred(source, operands[0])).tolist()
    steps = np.array([step(reduce(step, line), 1) for line in lines])
    return [Expected(saturated(output, steps).reshape(output.shape))]


def _further_cases(row: Reduction, dtype: DType) -> Iterator[Case]:
    case = partial(case_of, row, dtype)
    yield case((48, 3), (1,), "extremes", "extremes")
    yield case((3, 0), (1,), "empty")
    if dtype.is_float:
        yield case((24, 3), (1,), "extremes", "level")
        yield case((30, 5), (1,), "special", "special")
        yield case((3, 4), None, "needle", "needle")


def _faults(row: Reduction) -> Iterator[Fault]:
    yield faults.carried_over(row, np.multiply)
    yield faults.first_counted_twice(row)
    yield faults.EMPTY_LINE_GIVES_ZERO
    yield faults.SINGLE_ELEMENT_COPIED
    yield faults.wrong_fold(
        "sign_lost", "magnitudes are multiplied", lambda case, lines: abs(lines).prod(1)
    )
    yield faults.wrong_fold(
        "negative_if_any_is",
        "the signs are combined by OR instead of XOR",
        lambda case, lines: abs(lines).prod(1) * np.where((lines < 0).any(1), -1, 1),
    )
    yield faults.wrong_fold(
        "zero_ends_the_product",
        "a zero decides the result, even beside an infinity",
        lambda case, lines: np.where((lines == 0).any(1), 0.0, lines.prod(1)),
        lambda case: case.dtype.is_float,
        only_types(FLOATS, "only floats have an infinity"),
    )
    yield faults.wrong_fold(
        "accumulator_of_f16",
        "each partial product is rounded to f16",
        lambda case, lines: lines.astype(np.float16).cumprod(1)[:, -1].astype(np.float64),
        lambda case: case.dtype.is_float,
        only_types(FLOATS, "it is a fault of floats"),
    )


ROW = Reduction(
    "reduce_product",
    _product,
    lambda dtype: 1,
    (
        nodes.tf_reduce("Prod", _TYPES),
        nodes.tflite_reduce("REDUCE_PROD", {F32: 1, I32: 1, QI8: 2, QI16: 2}),
        nodes.onnx_reduce("ReduceProd", _TYPES),
        quantized_onnx(nodes.onnx_reduce("ReduceProd", ()), _QUANTIZED),
        nodes.tosa_reduce("REDUCE_PRODUCT", FLOATS),
    ),
    {
        "distinct": _factors,
        "needle": patterns.needle(patterns.constant(1), patterns.unmistakable(_deciding)),
        "extremes": patterns.planted(patterns.constant(1), patterns.edges),
        "level": patterns.level,
        "special": patterns.planted(_factors, patterns.groups_of(*_SPECIAL)),
    },
    _further_cases,
    calibrate=_calibrate,
    error=_error,
    computation=Computation.ROUNDED,
    error_to_nearest=_error_to_nearest,
    f16_steps_in=("tf", "tosa"),
    answers=(
        FormatAnswer("litert", "tflite", "LiteRT's fixed point", _litert, emulates_witness=True),
    ),
    tolerated=(f16_steps(_product, lambda case, lines: abs(lines).prod(1), _roundings),),
    defects=defects.OF_PRODUCT,
    faults=_faults,
    harmless=(
        Harmless("accumulator_of_f16", "the format multiplies in f16", (F16,), ("tf", "tosa")),
    ),
)
