"""pow: C's function for floats, and whole powers of integers."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from verif.core.attributes import NoAttributes
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Exemption, only_kernels
from verif.core.rule import require
from verif.ops.binary.calls import Pairs
from verif.ops.binary.family import binary, tosa_form
from verif.ops.binary.faults import WITHIN_BOUND, computing
from verif.ops.binary.values import Domain, Undefined, fits, of_values
from verif.ops.kit.arithmetic.bounds import epsilon
from verif.ops.kit.arithmetic.elementary import expm1, log, power
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.arithmetic.response import elementwise
from verif.ops.kit.nodes.forms import onnx, tf, tflite
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.operands import Operand
from verif.ops.kit.types import BF16, F32, FLOATS, I32, INTEGERS

_SHORTCUTS = {"two": 2.0, "three": 3.0, "half": 0.5, "minus_half": -0.5, "minus_one": -1.0}
"""Patterns whose exponent is one number, for which compilers have a kernel of its own."""


def _pow(bases: Array, exponents: Array) -> Array:
    if bases.dtype.kind == "f":
        return power(bases, exponents)
    return np.asarray(bases ** np.abs(exponents))


def _pow_error(case: Case, exact: Array, bases: Array, exponents: Array) -> Array:
    """TOSA's rule, which allows exp(y * log(x)). A negative base has the error of its size."""
    dtype = case.dtype
    if not dtype.is_float:
        return np.asarray(0.0)
    unit, size = epsilon(dtype), np.abs(exact)
    product = exponents * log(np.abs(bases))
    of_product = unit * np.maximum(5.5 * np.abs(product), 0.55 * np.abs(exponents))
    roundings = (3 if dtype is F32 else 1) + 2 * np.abs(product + of_product)
    error = size * expm1(of_product) + unit * roundings * np.maximum(size, dtype.smallest_normal)
    is_exact = ~np.isfinite(product) | (exponents == 0) | (size == 0)
    return np.where(is_exact, 0.0, np.fmin(error, 1e300))


def _pow_operands(case: Case, position: int, values: Array, stream: Stream) -> Array:
    if case.dtype is I32:
        return np.asarray(values % 10 if position else values % 21 - 10)
    if position:
        return case.dtype.from_real(case.dtype.to_real(values) / 2)
    return case.dtype.from_real(np.abs(case.dtype.to_real(values)) + 0.125)


def _is_legal(case: Case, bases: Array, exponents: Array) -> Array:
    if case.dtype.is_float:
        return np.asarray(True)
    require((exponents >= 0).all(), "an integer exponent must not be negative")
    return fits(case, power(bases * 1.0, exponents))  # The power can overflow int64.


def _is_open_in_tosa(case: Case, bases: Array, exponents: Array) -> Array:
    # A TOSA device may read a subnormal as zero, and 0 to a power needs that to be positive.
    tiny = case.dtype.smallest_normal
    is_positive = (bases >= tiny) | ((bases >= 0) & (exponents >= tiny))
    return np.asarray(~(is_positive & np.isfinite(bases) & np.isfinite(exponents)))


def _one_exponent(case: Case, usual: Arrays, stream: Stream) -> Arrays:
    bases, exponents = usual
    return [bases, np.full(exponents.shape, case.dtype.from_real(_SHORTCUTS[case.data]))]


def _shortcut_calls(usual: Mapping[str, Call]) -> Iterator[Call]:
    call = usual[USUAL_DATA].with_operand(1, shape=(), constant=True)
    for data in _SHORTCUTS if call.dtype.is_float else ("two", "three"):
        yield call.variant(data, data=data, tags=("constant",))


def _read_onnx(node: Reading) -> Call:
    """The exponent may have another type. It is then restated in the base's."""
    dtype, exponent = node.spec(0).dtype, node.take(1)
    if exponent.spec.dtype is not dtype and not exponent.spec.quantization:
        require(exponent.data is not None, "an exponent of another type must be a constant")
        stated = node.constant(1)
        held = np.asarray(dtype.from_real(exponent.spec.dtype.to_real(stated)))
        # Python compares an integer with a float exactly.
        wanted = node.numbers(1) if exponent.spec.dtype.is_float else node.integers(1)
        is_exact = tuple(dtype.to_real(held).ravel().tolist()) == wanted
        require(is_exact, f"{dtype} must hold its exponent exactly")
        exponent = exponent._replace(spec=replace(exponent.spec, dtype=dtype), data=held)
    return node.call(NoAttributes, 0, exponent)


POW = binary(
    "pow",
    of_values(_pow),
    (
        tf("Pow", (*FLOATS, BF16, I32)),
        tflite("POW", {F32: 1, I32: 1}),
        onnx("Pow", (*FLOATS, BF16, I32), opset=15),
        tosa_form("POW", (*FLOATS, BF16)),
    ),
    _pow_error,
    operands=[Operand("base"), Operand("exponent")],
    domain=Domain(
        defined=_is_legal,
        undefined=Undefined(
            "tosa",
            _is_open_in_tosa,
            "TOSA's POW needs finite values, and a base above 0, or of 0 with an exponent above 0",
        ),
        confine=_pow_operands,
        amounts=lambda dtype: np.arange(32, dtype=dtype.storage) if dtype is I32 else None,
        patterns=dict.fromkeys(_SHORTCUTS, _one_exponent),
    ),
    readers=[Reader("onnx", "Pow", _read_onnx)],
    pairs=Pairs(variants=_shortcut_calls),
    response=elementwise(0, operands=[0]),
    faults=(
        computing(
            "exponent_truncated",
            "the exponent's fraction is dropped",
            lambda x, y: _pow(x, np.trunc(y)),
            FLOAT_TYPES,
        ),
        computing(
            "exponent_unsigned",
            "a negative exponent is taken as positive",
            lambda x, y: _pow(x, np.abs(y)),
            FLOAT_TYPES,
        ),
        computing("base_unsigned", "the base's sign is lost", lambda x, y: _pow(np.abs(x), y)),
        computing(
            "zero_to_the_zero",
            "0 to the power 0 is 0",
            lambda x, y: np.where((x == 0) & (y == 0), 0, _pow(x, y)),
        ),
        computing(
            "power_through_f32",
            "an integer power is rounded to float32",
            lambda *pair: _pow(*pair).astype(np.float32).astype(np.int64),
            only_kernels(INTEGERS, "it is a fault of plain integers"),
        ),
    ),
    exemptions=(
        WITHIN_BOUND,
        Exemption("TOSA leaves the result open", formats=["tosa"]).of(
            "nan_read_as_zero infinity_saturated base_unsigned zero_to_the_zero"
        ),
    ),
)
