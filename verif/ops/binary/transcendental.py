"""pow and atan2."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from verif.core.answer import Computation
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.binary.cases import with_operands
from verif.ops.binary.faults import INTEGER_TYPES, mistake
from verif.ops.binary.nodes import tosa_node
from verif.ops.binary.row import Binary, in_range, of_values
from verif.ops.binary.values import SHORTCUTS
from verif.ops.kit.arithmetic.elementary import atan2, expm1, log, power
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.cases import variant
from verif.ops.kit.defects import in_both_literts
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import BOOL, F16, F32, FLOATS, I32

_WHOLE_DOMAIN = "whole_domain"
"""The tag of cases with all the special values of C's function, which some formats leave open."""
_WITHIN_BOUND = Harmless("result_chopped", "the bound is wider than one rounding")


def _whole_domain(usual: Mapping[str, Case], *formats: str) -> Iterator[Case]:
    if "special" in usual:
        tags = ("special", _WHOLE_DOMAIN)
        yield variant(usual["special"], _WHOLE_DOMAIN, tags=tags, meant_for=formats)


def _pow(bases: Array, exponents: Array) -> Array:
    if bases.dtype.kind == "f":
        return power(bases, exponents)
    return np.asarray(bases ** np.abs(exponents))


def _pow_error(case: Case, exact: Array, bases: Array, exponents: Array) -> Array:
    """TOSA's rule, which allows exp(y * log(x)). A negative base has the error of its size."""
    dtype = case.dtype
    if not dtype.is_float:
        return np.asarray(0.0)
    unit, size = 2.0**-dtype.fraction_bits, np.abs(exact)
    product = exponents * log(np.abs(bases))
    of_product = unit * np.maximum(5.5 * np.abs(product), 0.55 * np.abs(exponents))
    roundings = (3 if dtype is F32 else 1) + 2 * np.abs(product + of_product)
    error = size * expm1(of_product) + unit * roundings * np.maximum(size, dtype.smallest_normal)
    is_exact = ~np.isfinite(product) | (exponents == 0) | (size == 0)
    return np.where(is_exact, 0.0, np.fmin(error, 1e300))


def _pow_operands(spec: TensorSpec, position: int, values: Array, stream: Stream) -> Array:
    if spec.dtype is I32:
        return np.asarray(values % 10 if position else values % 21 - 10)
    if position:
        return spec.dtype.from_real(values / 2)
    return spec.dtype.from_real(np.abs(values) + 0.125)


def _pow_is_defined(case: Case, exact: Array, bases: Array, exponents: Array) -> Array:
    if _WHOLE_DOMAIN in case.tags:
        return np.asarray(True)
    if case.dtype is I32:
        return np.asarray(in_range(case, power(bases * 1.0, exponents)) & (exponents >= 0))
    is_finite = np.isfinite(bases) & np.isfinite(exponents)
    # A TOSA device may read a subnormal as zero, and 0 to a power needs that to be positive.
    tiny = case.dtype.smallest_normal
    is_positive = (bases >= tiny) | ((bases >= 0) & (exponents >= tiny))
    return np.asarray(in_range(case, exact) & is_finite & is_positive)


def _pow_variants(usual: Mapping[str, Case]) -> Iterator[Case]:
    yield from _whole_domain(usual, "tf", "tflite", "onnx")
    case = usual["distinct"]
    bases, exponents = case.operands
    for word in SHORTCUTS if case.dtype.is_float else ("two", "three"):
        constant = replace(exponents, shape=(), constant=True)
        yield with_operands(replace(case, data=word, tags=("constant",)), (bases, constant), word)


def _atan2_error(case: Case, exact: Array, y: Array, x: Array) -> Array:
    """A quotient by reciprocal (1.5 units), its arctangent (2), and the half turn added (1)."""
    unit = 2.0**-case.dtype.fraction_bits
    size = np.maximum(np.abs(exact), case.dtype.smallest_normal)
    return np.where(exact == 0, 0.0, 4.5 * unit * (1 + 2 * unit) * size)


def _atan2_is_defined(case: Case, exact: Array, y: Array, x: Array) -> Array:
    """ONNX's composition sees neither the sign of a zero nor the ratio of two infinities."""
    tiny = case.dtype.smallest_normal
    is_open = (np.abs(x) < tiny) | ((np.abs(y) < tiny) & (x < 0)) | (np.isinf(x) & np.isinf(y))
    return np.asarray(~is_open | (_WHOLE_DOMAIN in case.tags))


def _tflite_atan2(write: Writer, *operands: Value) -> Value:
    """ATAN2 does not broadcast."""
    shape = write.case.outputs[0].shape
    full = [
        value
        if value.spec.shape == shape or write.case.expects_refusal
        else write("BROADCAST_TO", value, write.integers(shape), result=shape, version=2)
        for value in operands
    ]
    return write("ATAN2", *full)


def _broadcasts_unknown_length(case: Case) -> str | None:
    y, x = case.operands
    return "ATAN2 does not broadcast" if y.dynamic and y.shape != x.shape else None


def _onnx_atan2(write: Writer, y: Value, x: Value) -> Value:
    zero, angle = write.number(0, y), write("Atan", write("Div", y, x))
    is_below, is_left = (write("Less", each, zero, result=BOOL) for each in (y, x))
    half_turn = write("Where", is_below, write.number(-np.pi, y), write.number(np.pi, y))
    return write("Where", is_left, write("Add", angle, half_turn), angle)


ROWS = (
    Binary(
        "pow",
        of_values(_pow),
        (
            tf("Pow", (*FLOATS, I32)),
            tflite("POW", {F32: 1, I32: 1}),
            onnx("Pow", (*FLOATS, I32), opset=15),
            tosa(tosa_node("POW"), FLOATS),
        ),
        _pow_error,
        computation=Computation.ROUNDED,
        variants=_pow_variants,
        confine=_pow_operands,
        defined=_pow_is_defined,
        amounts=lambda dtype: np.arange(32, dtype=dtype.storage) if dtype is I32 else None,
        faults=(
            mistake(
                "exponent_truncated",
                "the exponent's fraction is dropped",
                lambda case, bases, exponents: _pow(bases, np.trunc(exponents)),
                FLOAT_TYPES,
            ),
            mistake(
                "exponent_unsigned",
                "a negative exponent is taken as positive",
                lambda case, bases, exponents: _pow(bases, np.abs(exponents)),
                FLOAT_TYPES,
            ),
            mistake(
                "base_unsigned",
                "the base's sign is lost",
                lambda case, bases, exponents: _pow(np.abs(bases), exponents),
            ),
            mistake(
                "zero_to_the_zero",
                "0 to the power 0 is 0",
                lambda case, x, y: np.where((x == 0) & (y == 0), 0, _pow(x, y)),
            ),
            mistake(
                "power_through_f32",
                "an integer power is rounded to float32",
                lambda case, *pair: _pow(*pair).astype(np.float32).astype(np.int64),
                INTEGER_TYPES,
            ),
        ),
        harmless=(
            _WITHIN_BOUND,
            Harmless(
                "nan_read_as_zero infinity_saturated base_unsigned zero_to_the_zero",
                "TOSA leaves the result open",
                formats=["tosa"],
            ),
        ),
    ),
    Binary(
        "atan2",
        of_values(atan2),
        (
            tf("Atan2", FLOATS),
            tflite(_tflite_atan2, {F32: 1, F16: 1}).unless(_broadcasts_unknown_length),
            onnx(_onnx_atan2, FLOATS, opset=16),
        ),
        _atan2_error,
        computation=Computation.ROUNDED,
        variants=lambda usual: _whole_domain(usual, "tf", "tflite"),
        confine=lambda spec, at, x, _: np.where(np.abs(x) < spec.dtype.smallest_normal, 1, x),
        defined=_atan2_is_defined,
        defects=in_both_literts(
            "atan2_checks_only_ranks",
            "operands of one rank but different lengths are run, and read past their end",
            lambda case: case.expects_refusal,
            "unsafe",
        ),
        faults=(
            mistake(
                "quadrant_ignored",
                "the result is the arctangent of y / x",
                lambda case, y, x: np.arctan(y / x),
            ),
            mistake(
                "angle_never_negative",
                "angles run from 0 to a full turn",
                lambda case, y, x: np.arctan2(y, x) % (2 * np.pi),
            ),
            mistake(
                "zero_sign_ignored",
                "-0 is read as +0, which is on the other side of the cut",
                lambda case, y, x: np.arctan2(y + 0.0, x + 0.0),
            ),
            mistake(
                "angle_of_8_bits",
                "the angle comes from a table with steps of 1/256",
                lambda case, y, x: np.rint(np.arctan2(y, x) * 256) / 256,
            ),
        ),
        harmless=(
            _WITHIN_BOUND,
            Harmless("overflow_saturated", "an angle cannot overflow"),
            Harmless("zero_sign_ignored", "ONNX cannot read a zero's sign", formats=["onnx"]),
        ),
    ),
)
