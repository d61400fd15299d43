"""reduce_product."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, only_kernels
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.bounds import precision
from verif.ops.kit.arithmetic.elementary import expm1, log
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.arithmetic.fixed_point import factor_of, require_factors, shortened
from verif.ops.kit.arithmetic.quantization import (
    centred,
    quantized,
    real_range,
    saturated,
    scale_of,
    spanning,
)
from verif.ops.kit.arithmetic.response import MULTIPLYING
from verif.ops.kit.defects import in_both_literts
from verif.ops.kit.nodes.requantizing import quantized_onnx
from verif.ops.kit.operands import or_else
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BF16, F16, F32, I32, I64, QI8, QI16
from verif.ops.reductions import faults, nodes, patterns
from verif.ops.reductions.calls import LONG, call_along
from verif.ops.reductions.family import (
    ALL_FLOATS,
    bounded_reduction,
    f16_steps,
    fitting_values,
    with_usual,
)
from verif.ops.reductions.lines import line_length, matrix_shape, real_lines, to_lines
from verif.ops.reductions.reduce_sum import EMPTY_LINE_UNWRITTEN
from verif.ops.reductions.summing import I64_THROUGH_FLOAT64

_TYPES = (*ALL_FLOATS, I32)
_FACTORS = 8
"""How many of a line's elements are other than 1 and -1."""
_LARGEST_FACTORS = {I32: 13, I64: 200}
_SPECIAL = (np.inf,), (np.inf, -np.inf), (np.inf, 0.0), (np.nan,), (-0.0,), ()


def _calibrate(call: Call) -> Call:
    """The usual input holds 1 exactly, and leaves LiteRT's partial products room in 32 bits."""
    scale, zero_point = (2.0**-6, 9) if call.dtype is QI8 else (2.0**-13, 0)
    source = or_else(call.operands[0], quantized(call.dtype, (), scale, zero_point))
    size = max((_nearest_to_one(source) or 1) ** line_length(call), 2.0**-20)
    output = spanning(call.dtype, (), -1.9 * size, 1.6 * size)
    if call.values:
        output = fitting_values(call, source, lambda lines: lines.prod(1))
    call = with_usual(call, source, output)
    require_factors(_factor_per_step(call), below=2**14)
    return call


def _check_values(case: Case, operands: Arrays) -> None:
    lines = real_lines(case, operands[0])
    sizes, dtype = np.abs(lines, dtype=np.float64), precision(case)
    with np.errstate(all="ignore"):
        most = sizes.prod(1, where=(sizes > 1) & (sizes < np.inf))
        least = sizes.prod(1, where=(sizes < 1) & (sizes > 0))
    if case.dtype in _LARGEST_FACTORS:
        # The type's minimum has no opposite, so only ones may go with it. Float64 rounds an i64.
        fits = (most <= min(case.dtype.highest, 2**62)) | ((lines != 1).sum(1) == 1)
    elif case.dtype.is_quantized:  # Short of this, a result that float32 loses saturates or is 0.
        fits = (most < 2.0**64) | ((least > 2.0**-64) & sizes.all(1))
    else:
        fits = (most <= dtype.highest) | ~(sizes < 1).any(1)
        fits &= (least >= dtype.smallest_normal) | ~(sizes > 1).any(1)
    rule = "the order of the factors must not decide whether a product leaves its type"
    require(fits.all(), rule)


def product(case: Case, lines: Array) -> Array:
    return np.asarray(lines.prod(1))


def _error(case: Case, lines: Array) -> Array:
    return _error_after(case, lines, lines.shape[1] * (1 + case.dtype.is_quantized))


def _roundings(case: Case, lines: Array) -> Array:
    """Multiplying by 1 or -1 is exact."""
    return np.asarray((abs(lines) != 1).sum(1))


def _error_after(case: Case, lines: Array, roundings: Array | int) -> Array:
    dtype = precision(case)
    growth = expm1(roundings * log(np.array(1 + 2.0 ** (-1 - dtype.fraction_bits))))
    return np.asarray(np.maximum(abs(lines.prod(1)), dtype.smallest_normal) * growth)


def _factor_per_step(call: Call) -> Array:
    """LiteRT rescales each partial product by the same factor, so that n of them make the whole."""
    root = float(scale_of(call.outputs[0])) ** (1 / max(line_length(call), 1))
    return np.asarray(scale_of(call.operands[0]) / root)


def _litert(case: Case, operands: Arrays, limit: int = 2**31) -> list[Expected] | None:
    """The kernel has no result once a partial product reaches the limit."""
    source, output = case.operands[0], case.outputs[0]
    if not (case.dtype.is_quantized and source.size):
        return None
    multiplier, shift = map(int, shortened(factor_of(_factor_per_step(case))))
    half = 1 << (shift - 1)

    # Each step needs the one before, and Python's integers are quicker at that than NumPy's.
    def step(so_far: int, value: int) -> int:
        if abs(result := (so_far * value * multiplier + half) >> shift) >= limit:
            raise OverflowError
        return result

    lines = to_lines(case, centred(source, operands[0]))
    try:
        steps = np.fromiter((step(reduce(step, line.tolist()), 1) for line in lines), np.int64)
    except OverflowError:
        return None
    return [Expected(saturated(output, steps).reshape(output.shape))]


def _nearest_to_one(spec: TensorSpec) -> float:
    """The value that the tensor holds nearest below 1, so that a long line cannot overflow."""
    if not spec.quantization:
        return 1
    step = float(scale_of(spec))
    return min(1 // step * step, max(map(abs, real_range(spec))))


def _factors(case: Case, stream: Stream) -> Array:
    """No partial product overflows, in any order."""
    source, shape, count = case.operands[0], matrix_shape(case), case.operands[0].size
    largest = _LARGEST_FACTORS.get(case.dtype)
    sizes = stream.integers(count, 2, largest) if largest else stream.uniform(count, 0.75, 1.25)
    is_factor = stream.permutation(count).reshape(shape).argsort(1) < _FACTORS
    signs = 2 * stream.integers(count, 0, 1).reshape(shape) - 1
    return np.asarray(np.where(is_factor, sizes.reshape(shape), _nearest_to_one(source)) * signs)


def _deciding(case: Case, stream: Stream) -> Array:
    return patterns.constant(-3 if case.dtype in _LARGEST_FACTORS else -1.75)(case, stream)


_PATTERNS = {
    "distinct": _factors,
    "needle": patterns.needle(patterns.constant(1), patterns.unmistakable(_deciding)),
    "infinite_needle": patterns.INFINITE_NEEDLE,
    "extremes": patterns.planted(patterns.constant(1)),
    "level": patterns.level,
    "special": patterns.planted(_factors, _SPECIAL),
}


def _calls(operator: Operator, dtype: DType) -> Iterator[Call]:
    call = partial(call_along, operator, dtype)
    yield call((48, 3), (1,), "extremes", "extremes")
    yield call((3, 0), (1,), "empty")
    if dtype.is_float:
        yield call((24, 3), (1,), "extremes", "level")
        yield call((30, 5), (1,), "special", "special")
        yield call((3, 4), None, "needle", "needle")
    if dtype is BF16:
        yield call((LONG,), (0,), "needle", "infinite_needle")


_FAULTS = (
    faults.carried_over(product, np.multiply),
    faults.first_counted_twice(product),
    faults.EMPTY_LINE_GIVES_ZERO,
    faults.SINGLE_ELEMENT_COPIED,
    faults.wrong_fold("sign_lost", "magnitudes are multiplied", lambda _, x: abs(x).prod(1)),
    faults.wrong_fold(
        "negative_if_any_is",
        "the signs are combined by OR instead of XOR",
        lambda case, lines: abs(lines).prod(1) * np.where((lines < 0).any(1), -1, 1),
    ),
    faults.wrong_fold(
        "zero_ends_the_product",
        "a zero decides the result, even beside an infinity",
        lambda case, lines: np.where((lines == 0).any(1), 0.0, lines.prod(1)),
    ).within(only_kernels(ALL_FLOATS, "only floats have an infinity")),
    faults.wrong_fold(
        "accumulator_of_f16",
        "each partial product is rounded to f16",
        lambda case, lines: lines.astype(np.float16).cumprod(1)[:, -1].astype(np.float64),
    ).within(FLOAT_TYPES),
)


def _overflows_in_litert(case: Case) -> bool:
    """With a bit to spare, for another seed."""
    has_steps = case.dtype.is_quantized and case.operands[0].size > 0
    return has_steps and _litert(case, [patterns.sample(_PATTERNS, case)], 2**30) is None


_EMPTY_LINE_UNWRITTEN = replace(
    EMPTY_LINE_UNWRITTEN, applies=lambda case: case.dtype.is_quantized and not line_length(case)
)
_DEFECTS = (
    *I64_THROUGH_FLOAT64,
    _EMPTY_LINE_UNWRITTEN,
    replace(
        _EMPTY_LINE_UNWRITTEN,
        device="litert",
        reason="a quantized product of no elements leaves its output unwritten",
    ),
    Defect(
        "product_of_one_copied",
        "litert-xnnpack",
        "2.4.1",
        "the optimized quantized product of one element is copied, not put on the output's scale",
        lambda case: case.dtype.is_quantized and line_length(case) == 1,
    ),
    *in_both_literts(
        "product_wraps_at_32_bits",
        "a quantized partial product is rescaled into 32 bits, and wraps if the scales are fine",
        _overflows_in_litert,
        example='op = "reduce_product", dtype = "qi16", '
        "inputs = [{ values = [32767, 32767, 32767, 32767, 1], quantization = { scale = 3e-5 } }], "
        "outputs = [{ quantization = { scale = 5e-9 } }]",
    ),
)
REDUCE_PRODUCT = bounded_reduction(
    "reduce_product",
    product,
    (
        nodes.tf_reduce("Prod", _TYPES),
        nodes.tflite_reduce("REDUCE_PROD", {F32: 1, I32: 1, I64: 1, QI8: 2, QI16: 2}),
        nodes.onnx_reduce("ReduceProd", (*_TYPES, I64)),
        quantized_onnx(nodes.onnx_reduce("ReduceProd", ()), (QI8, QI16)),
        nodes.tosa_reduce("REDUCE_PRODUCT", ALL_FLOATS),
    ),
    _error,
    {"tf": lambda case, lines: _error_after(case, lines, _roundings(case, lines)), "tosa": _error},
    calibrate=_calibrate,
    check_values=_check_values,
    response=MULTIPLYING,
    computation=Computation.ROUNDED,
    format_answers=[
        FormatAnswer("litert", "tflite", "LiteRT's fixed point", _litert, emulates_witness=True)
    ],
    tolerated_answers=[f16_steps(product, _roundings)],
    neutral=lambda dtype: 1,
    patterns=_PATTERNS,
    further_calls=_calls,
    faults=_FAULTS,
    exemptions=[
        Exemption("the format multiplies in f16", [F16], ["tf", "tosa"]).of("accumulator_of_f16")
    ],
    defects=_DEFECTS,
)
