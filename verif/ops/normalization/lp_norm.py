"""lp_norm: divides each line along an axis by its L1 or L2 norm."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Computation, Expected
from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Condition, Exemption, Fault, only_formats
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec, tensor
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic import fixed_point
from verif.ops.kit.arithmetic.bounds import finite_sizes
from verif.ops.kit.arithmetic.faults import F32_KERNELS, FLOAT_TYPES, loading_faults, storing_faults
from verif.ops.kit.arithmetic.half_precision import accumulated_in_f16, f16_arithmetic
from verif.ops.kit.arithmetic.inverse_root import inverse_root
from verif.ops.kit.arithmetic.onnx_ties import onnx_ties
from verif.ops.kit.arithmetic.quantization import centred, quantized, saturated, spanning
from verif.ops.kit.arithmetic.response import reaching
from verif.ops.kit.arithmetic.steps import Arithmetic, load
from verif.ops.kit.calls import call_of, input_shape, rank_of
from verif.ops.kit.faults import WIDER_THAN_A_STEP, without
from verif.ops.kit.nodes.forms import onnx, tflite
from verif.ops.kit.nodes.requantizing import quantized_onnx
from verif.ops.kit.operands import Operand, or_else
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import BF16, F16, F32, FLOATS, QI8, QU8
from verif.ops.normalization import bound, family, faults, patterns
from verif.ops.normalization.calls import shared_calls
from verif.ops.normalization.lines import Lines, along, sums

_OUTPUT_BITS = 7
_TFLITE_FLOOR = float(np.float32(1e-6))
_LONGEST_INTEGER_LINE = 2**31 // 255**2
_SMALLEST_SUM = 2.0**-100
"""Beside it, the terms that float32 flushes to zero do not count."""
_ORDER = Rule("p must be 1 or 2", ("onnx",), fault="order_unchecked")
_PRESCRIBED_OUTPUT = Rule(
    "a quantized output must have the scale 1/128, and its zero point in the middle",
    ("tflite",),
    fault="output_scale_unchecked",
    types=(QI8, QU8),
    binds_only_models=True,
)
Norm = Callable[[Case, Array], Array]
"""From the lines to a column of divisors."""


class LpNorm(Attributes):
    axis: int = -1
    """Negative counts from the end."""
    p: int = 2
    """The order of the norm: 1 or 2."""


def _lines(call: Call[LpNorm]) -> Lines:
    return along(input_shape(call), [call.attributes.axis])


def _terms(case: Case[LpNorm], matrix: Array) -> Array:
    return np.asarray(np.abs(matrix) if case.attributes.p == 1 else np.square(matrix))


def _norm(case: Case[LpNorm], matrix: Array, add: Callable[[Array], Array] = sums) -> Array:
    total = add(_terms(case, matrix))
    return total if case.attributes.p == 1 else np.asarray(np.sqrt(total))


def _divisor(case: Case, matrix: Array) -> Array:
    """A line of zeros stays as it is."""
    norm = _norm(case, matrix)
    return np.where(norm == 0, 1.0, norm)


def _divided(norm: Norm, case: Case, data: Array) -> Array:
    matrix = _lines(case).of(data)
    with np.errstate(all="ignore"):
        return _lines(case).restored(matrix / norm(case, matrix), data.shape)


def _accuracy(case: Case[LpNorm], exact: Array, data: Array) -> Array:
    """The root halves the sum's error. Dequantizing rounds the element, and the norm's terms."""
    of_sum = bound.sum_error(_lines(case).length) / case.attributes.p
    roundings = 1 + 2 * case.dtype.is_quantized
    error = np.abs(exact) * (of_sum + bound.INVERSE_ROOT_ERROR + roundings * FLOAT32_ROUNDING)
    return bound.with_last_rounding(case, exact, error)


def _dividing_by(norm: Norm) -> Arithmetic:
    return Arithmetic(partial(_divided, norm), _accuracy)


_RIGHT = _dividing_by(_divisor)


def _prescribed_output(call: Call) -> TensorSpec:
    return quantized(call.dtype, (), 2.0**-_OUTPUT_BITS, 128 * (call.dtype is QU8))


def _infer(call: Call[LpNorm]) -> list[TensorSpec]:
    family.require_axes(call, call.attributes.axis)
    _ORDER.require(call.attributes.p in (1, 2))
    family.require_elements(_lines(call))
    return [family.like_input(call)]


def _calibrate(call: Call) -> Call:
    if not call.dtype.is_quantized:
        return call
    source = or_else(call.operands[0], tensor(call.dtype, ()))
    assert source.quantization
    in_range = 2.0**-40 <= source.quantization.scale[0] <= 2.0**40
    require(in_range, "the input's scale must lie from 2^-40 to 2^40")
    return call.but(
        operands=(source,), outputs=(or_else(call.outputs[0], _prescribed_output(call)),)
    )


def _check_values(case: Case, operands: Arrays) -> None:
    totals = sums(_terms(case, finite_sizes(_lines(case).of(load(case.operands[0], operands[0])))))
    fits = (totals == 0) | ((totals >= _SMALLEST_SUM) & (totals <= F32.highest / 2))
    require(fits.all(), "the sum of a line's powers must be 0, or lie from 2^-100 to 2^127")


def _with_floor(case: Case, operands: Arrays) -> list[Expected] | None:
    if case.dtype is not F32:
        return None
    norms = _norm(case, _lines(case).of(load(case.operands[0], operands[0])))
    if not ((norms > 0) & (norms < _TFLITE_FLOOR)).any():
        return None
    floored = _dividing_by(lambda case, matrix: np.maximum(_norm(case, matrix), _TFLITE_FLOOR))
    return floored.reference(case, operands)


def _in_fixed_point(case: Case, operands: Arrays, rounding: fixed_point.Rounding) -> Array:
    """The unsigned kernel scales each element up first, and the signed one shifts less."""
    steps = centred(case.operands[0], operands[0])
    factor = inverse_root(np.square(steps).sum(-1, keepdims=True))
    if case.dtype is QU8:
        return saturated(case.outputs[0], rounding(steps << _OUTPUT_BITS, factor))
    factor = factor._replace(shift=factor.shift - _OUTPUT_BITS)
    return saturated(case.outputs[0], rounding(steps, factor))


def _in_f16(case: Case, operands: Arrays) -> list[Expected]:
    (exact,) = _RIGHT.real_results(case, operands)
    return [accumulated_in_f16(exact, np.abs(exact), _lines(case).length)]


def _tflite_obstacle(case: Case[LpNorm]) -> str | None:
    if case.expects_refusal:
        return None
    if case.attributes.p != 2 or _lines(case).axes != (rank_of(case) - 1,):
        return "TFLite has only the L2 norm along the last axis"
    if not case.dtype.is_quantized:
        return None
    if case.outputs[0].quantization != _prescribed_output(case).quantization:
        return "TFLite prescribes another scale or zero point for the output"
    if _lines(case).length > _LONGEST_INTEGER_LINE:
        return "the sum of so many squares can overflow LiteRT's 32 bits"
    return None


_ONNX = partial(onnx, "LpNormalization", axis=family.stated("axis"), p=family.stated("p"))
_FORMS = [
    tflite("L2_NORMALIZATION", {F32: 1, QU8: 1, QI8: 2}, options="L2NormOptions").unless(
        _tflite_obstacle
    ),
    _ONNX(FLOATS),
    _ONNX([BF16], opset=22),
    quantized_onnx(_ONNX(FLOATS), (QI8, QU8)),
]


def _call(shape: Shape, axis: int | None = None, p: int | None = None) -> Call:
    return call_of(LpNorm, shape, axis=axis, p=p)


def _own_calls(dtype: DType) -> Iterator[Call]:
    rows = [_call((3, 4, 5), 1, 1), _call((6, 13), p=1).but(data="constant")]
    if dtype is not BF16:
        rows += [_call((3, 4, 5), axis, 2) for axis in (0, 1, 2, -3)]
        rows += [_call((5, 21), p=1), _call((7,)), _call((9, 1)), _call((2, 3, 2, 9))]
    yield from (call.in_type(dtype).tagged("axes") for call in rows)
    if dtype is F32:
        yield _call((9, 7)).but(data="tiny").tagged("tiny")
        yield _call((2, 2, 3, 2, 5)).tagged("axes")
        yield _call((0, 5)).tagged("empty")
    legal = _call((3, 4)).with_outputs((3, 4)).in_type(dtype)
    yield legal.with_attributes(axis=2).breaking(family.AXIS_IN_RANGE)
    yield from (legal.with_attributes(p=p).breaking(_ORDER) for p in (0, 3))
    if dtype.is_quantized:
        yield legal.breaking(_PRESCRIBED_OUTPUT)
        for word, low, high in (("lowzero", 0, 6), ("highzero", -6, 0)):
            source = spanning(dtype, (12, 7), low, high)
            yield (
                _call((12, 7)).in_type(dtype).variant(word, operands=(source,)).tagged("zero_point")
            )
        odd = spanning(dtype, (), -0.3, 0.5)
        yield _call((12, 7)).in_type(dtype).variant("narrow", outputs=(odd,)).tagged("quantization")


def _calls(operator: Operator) -> Iterator[Call]:
    for dtype in operator.types:
        data = "constant large" if dtype.is_float else "constant faint"
        yield from shared_calls(lambda count, length: _call((count, length)), dtype, data)
        yield from _own_calls(dtype)


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    axis = stream.choice((-1, stream.integer(0, len(shape) - 1)))
    return map(_call(shape, axis, stream.choice((1, 2, 2))).in_type, operator.types)


def _fill(case: Case, stream: Stream) -> Arrays:
    if case.expects_refusal:
        return patterns.ones(case)
    return [patterns.input_values(case, _lines(case), stream)]


def _faults() -> Iterator[Fault]:
    def fault(name: str, text: str, norm: Norm, applies: Condition = lambda case: True) -> Fault:
        return Fault(name, text, _dividing_by(norm).run, applies)

    def summing(name: str, text: str, add: Callable[[Array], Array]) -> Fault:
        return fault(
            name, text, lambda case, x: np.where(x.any(1)[:, None], _norm(case, x, add), 1)
        )

    yield from loading_faults(_RIGHT)
    yield from without(storing_faults(_RIGHT), "overflow_saturated")
    yield fault("zero_line_gives_nan", "a line of zeros is divided by zero", _norm).within(
        FLOAT_TYPES
    )
    yield fault(
        "root_omitted",
        "the elements are divided by the sum of the squares",
        lambda case, matrix: np.square(_divisor(case, matrix)),
        lambda case: case.attributes.p == 2,
    )
    yield fault(
        "signs_kept_in_l1",
        "the L1 norm adds the elements, not their sizes",
        lambda case, matrix: np.where(sums(matrix) == 0, 1, sums(matrix)),
        lambda case: case.attributes.p == 1,
    ).within(_ONLY_ONNX)
    yield fault(
        "epsilon_under_root",
        "1e-12 is added to the sum of the squares",
        lambda case, matrix: _norm(case, matrix, lambda terms: sums(terms) + 1e-12),
    ).within(F32_KERNELS)
    yield summing(
        "mean_for_sum",
        "the sum is divided by the count",
        lambda terms: sums(terms) / terms.shape[1],
    )
    yield summing(
        "sum_not_cleared",
        "each line's sum starts from the one before",
        lambda terms: sums(terms).cumsum(0),
    )
    yield summing(
        "tail_left_out_of_sum",
        "the terms are summed in vectors, and a partial last one is left out",
        lambda terms: sums(faults.without_tail(terms)),
    )
    yield summing("sum_in_f16", "the terms are accumulated in f16", faults.sums_in_f16).within(
        faults.F16_KERNELS
    )
    yield summing(
        "squares_overflow_f16",
        "each square is held in f16, and overflows from 256 on",
        lambda terms: sums(np.where(terms > F16.highest, np.inf, terms)),
    ).within(faults.F16_KERNELS)


_ONLY_ONNX = only_formats(["onnx"], "TFLite has only the L2 norm along the last axis")


def _reach(case: Case, centres: Arrays, radii: Arrays) -> Array:
    """A norm moves by no more than the norm of its elements' moves."""
    sizes, moves = _lines(case).of(np.abs(centres[0])), _lines(case).of(radii[0])
    norm, norm_moves = _norm(case, sizes), _norm(case, moves)
    require(((norm > norm_moves) | (norm_moves == 0)).all(), "a norm must not be near zero")
    divisor = _divisor(case, sizes)
    reach = (sizes + moves) / (divisor - norm_moves) - sizes / divisor
    return _lines(case).restored(reach, input_shape(case))


_LP_NORM = Operator(
    name="lp_norm",
    operands=[Operand("data")],
    attributes=LpNorm,
    infer=_infer,
    calibrate=_calibrate,
    check_values=_check_values,
    reference=_RIGHT.reference,
    response=reaching(_reach, terms=lambda case: _lines(case).length),
    computation=Computation.ROUNDED,
    format_answers=[
        FormatAnswer(
            "litert_floor",
            "tflite",
            "the norm is at least 1e-6, as in LiteRT",
            _with_floor,
            replaces_primary=True,
        ),
        *fixed_point.litert_answers(_in_fixed_point),
        onnx_ties(_RIGHT.reference, _RIGHT.real_results),
    ],
    tolerated_answers=[f16_arithmetic(_in_f16)],
    forms=_FORMS,
    calls=_calls,
    random_calls=_random_calls,
    fill=_fill,
    rules=[family.AXIS_IN_RANGE, _ORDER, _PRESCRIBED_OUTPUT],
    faults=list(_faults()),
    exemptions=[
        _ONLY_ONNX.of("axis_ignored p_ignored"),
        Exemption("TFLite prescribes a zero point of 0", [QI8], ["tflite"]).of(
            "output_zero_point_ignored"
        ),
        Exemption("TFLite prescribes a power of two", formats=["tflite"]).of(
            "multiplier_of_8_bits"
        ),
        Exemption(WIDER_THAN_A_STEP, [F32]).of("result_chopped"),
    ],
)
LP_NORM = _LP_NORM.extended(faults=faults.layout_faults(_LP_NORM))
