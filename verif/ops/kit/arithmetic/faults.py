"""Faults of loading and storing numbers, which any operator that computes can have."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from verif.core.dtypes import Array, DType
from verif.core.fault import Exemption, Fault, only_kernels
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.quantization import QUANTIZED, scale_of, zero_point_of
from verif.ops.kit.arithmetic.rounding import to_top_bits
from verif.ops.kit.arithmetic.steps import Arithmetic, load, store
from verif.ops.kit.elementwise_faults import layout_faults
from verif.ops.kit.types import BF16, F8E5M2, F16, F32, FP8, I32, QI8, QU8, U8

Step = Callable[[TensorSpec, Array], Array]

QUANTIZED_TYPES = only_kernels(QUANTIZED, "only quantized types have a scale")
ZERO_POINT_TYPES = only_kernels((QI8, QU8), "only 8-bit quantized types have a zero point")
FLOAT_TYPES = only_kernels((F32, F16, BF16, *FP8), "it is a fault of floats")
INFINITE_TYPES = only_kernels((F32, F16, BF16, F8E5M2), "the type has no infinity")
F32_KERNELS = only_kernels([F32], "it is a fault of f32")
_I32_KERNELS = only_kernels([I32], "it is a fault of i32")
_UNSIGNED_TYPES = only_kernels((U8, QU8), "the type is not unsigned")


def loading_faults(right: Arithmetic) -> list[Fault]:
    return [
        Fault(name, explanation, replace(right, load=_only(scope, step, load)).run).within(scope)
        for name, explanation, scope, step in _LOADING
    ]


def storing_faults(right: Arithmetic) -> list[Fault]:
    return [
        Fault(name, explanation, replace(right, store=_only(scope, step, store)).run).within(scope)
        for name, explanation, scope, step in _STORING
    ]


def elementwise_faults(right: Arithmetic, stores_numbers: bool = True) -> list[Fault]:
    """Those of any function of each element: in layout, in loading and in storing."""
    storing = storing_faults(right) if stores_numbers else []
    return [*layout_faults(right.run), *loading_faults(right), *storing]


def _only(scope: Exemption, wrong: Step, right: Step) -> Step:
    """Other operands, such as axes or a condition, are left alone."""
    return lambda spec, values: (right if spec.dtype in scope.types else wrong)(spec, values)


def _loaded_as(change: Step) -> Step:
    return lambda spec, stored: change(spec, load(spec, stored))


def _stored_as(change: Step) -> Step:
    return lambda spec, real: store(spec, change(spec, real))


def _rounded_by(rounding: Callable[[Array], Array]) -> Step:
    def change(spec: TensorSpec, real: Array) -> Array:
        # Snapping keeps float64 noise from pushing a whole number of steps below itself.
        return np.asarray(rounding(np.round(real / scale_of(spec), 9)) * scale_of(spec))

    return _stored_as(change)


def _wrapped(spec: TensorSpec, real: Array) -> Array:
    """Rounds as `store` does, so that a result within the range is right."""
    steps = DType.I32.from_real(np.nan_to_num(np.clip(real / scale_of(spec), -(2**30), 2**30)))
    return np.asarray(steps + zero_point_of(spec)).astype(spec.dtype.storage)


def _with_8_bit_scale(spec: TensorSpec, real: Array) -> Array:
    return np.asarray(real * scale_of(spec) * to_top_bits(np.floor, 8, 1 / scale_of(spec)))


def _chopped(spec: TensorSpec, real: Array) -> Array:
    spacing = spec.dtype.spacing(real)
    return np.asarray(np.trunc(real / spacing) * spacing)


def _in_type(narrow: type) -> Step:
    return _loaded_as(lambda _, real: real.astype(narrow).astype(real.dtype))


def _finite(spec: TensorSpec, real: Array) -> Array:
    return np.asarray(np.clip(real, spec.dtype.lowest, spec.dtype.highest))


_LOADING: tuple[tuple[str, str, Exemption, Step], ...] = (
    (
        "input_zero_point_ignored",
        "an input's zero point is not subtracted",
        ZERO_POINT_TYPES,
        lambda spec, stored: stored * scale_of(spec),
    ),
    (
        "centred_input_of_8_bits",
        "an input less its zero point is kept in 8 bits, though it needs 9",
        ZERO_POINT_TYPES,
        lambda spec, stored: (stored - zero_point_of(spec)).astype(np.int8) * scale_of(spec),
    ),
    (
        "unsigned_read_as_signed",
        "an unsigned input is sign-extended",
        _UNSIGNED_TYPES,
        lambda spec, stored: load(spec, stored.view(np.int8)),
    ),
    ("f32_read_as_f16", "f32 inputs are narrowed to f16", F32_KERNELS, _in_type(np.float16)),
    ("i32_read_as_f32", "i32 goes through a float32 path", _I32_KERNELS, _in_type(np.float32)),
    ("i32_read_as_i16", "only the low 16 bits of i32 are read", _I32_KERNELS, _in_type(np.int16)),
    (
        "nan_read_as_zero",
        "a NaN is read as zero",
        FLOAT_TYPES,
        _loaded_as(lambda _, real: np.where(np.isnan(real), 0.0, real)),
    ),
    (
        "infinity_saturated",
        "an infinity is read as the largest finite value",
        INFINITE_TYPES,
        _loaded_as(_finite),
    ),
)
_STORING: tuple[tuple[str, str, Exemption, Step], ...] = (
    (
        "output_zero_point_ignored",
        "the output's zero point is not added",
        ZERO_POINT_TYPES,
        _stored_as(lambda spec, real: real - zero_point_of(spec) * scale_of(spec)),
    ),
    (
        "result_floored",
        "the result is shifted down without rounding",
        QUANTIZED_TYPES,
        _rounded_by(np.floor),
    ),
    (
        "result_truncated",
        "the result is rounded toward zero",
        QUANTIZED_TYPES,
        _rounded_by(np.trunc),
    ),
    ("result_wraps", "a result past the type's range wraps", QUANTIZED_TYPES, _wrapped),
    (
        "result_in_narrow_range",
        "the result is clamped one step above the type's minimum",
        QUANTIZED_TYPES,
        lambda spec, real: np.maximum(store(spec, real), int(spec.dtype.lowest) + 1),
    ),
    (
        "multiplier_of_8_bits",
        "the output's multiplier keeps only 8 bits",
        QUANTIZED_TYPES,
        _stored_as(_with_8_bit_scale),
    ),
    ("result_chopped", "floats are rounded toward zero", FLOAT_TYPES, _stored_as(_chopped)),
    (
        "overflow_saturated",
        "a result past the largest float stays finite",
        FLOAT_TYPES,
        _stored_as(_finite),
    ),
)
