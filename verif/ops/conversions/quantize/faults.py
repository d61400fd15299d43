"""Ways to quantize wrongly."""

from functools import partial

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Fault, only_formats
from verif.core.tensor import TensorSpec
from verif.ops.conversions import common
from verif.ops.conversions.common import target_of
from verif.ops.conversions.linear_faults import linear_faults
from verif.ops.conversions.packing import low_nibble, packing_faults
from verif.ops.conversions.quantize.reference import Store, run, saturates
from verif.ops.kit.arithmetic.fixed_point import wrapped
from verif.ops.kit.arithmetic.quantization import (
    saturated,
    zero_point_of,
)
from verif.ops.kit.arithmetic.rounding import ROUNDINGS, Rounding
from verif.ops.kit.faults import misreading


def _is_to_integers(case: Case) -> bool:
    return not target_of(case).is_fp8


def _saturating(name: str, text: str, saturate: bool) -> Fault:
    return Fault(
        name,
        text,
        misreading(run, saturate=saturate),
        lambda case: target_of(case).is_fp8 and saturates(case) != saturate,
    ).within(only_formats(["onnx"], "the format does not quantize to fp8"))


def _wrapping(spec: TensorSpec, steps: Array) -> Array:
    low_bits = (steps + zero_point_of(spec)).astype("i8").astype(spec.dtype.storage)
    return low_nibble(low_bits) if spec.dtype.bits == 4 else low_bits


def _rounding(name: str, text: str, wrong: Rounding, report: str | None = None) -> Fault:
    return Fault(name, text, partial(run, rounding=wrong), report=report)


def _storing(name: str, text: str, wrong: Store) -> Fault:
    return Fault(name, text, partial(run, store=wrong), _is_to_integers)


def _quotient_of(bits: int) -> Fault:
    text = f"the quotient wraps at {bits} bits before it is clamped"
    return _storing(f"quotient_of_{bits}_bits", text, lambda s, x: saturated(s, wrapped(x, bits)))


def _offset_first(case: Case, operands: Arrays) -> Arrays:
    zero, rounding = zero_point_of(case.outputs[0]), ROUNDINGS[case.attributes.ties or "away"]
    return run(case, operands, lambda steps: rounding(steps + zero) - zero)


FAULTS = [
    *linear_faults(run),
    *packing_faults(run),
    _rounding(
        "ties_away",
        "a tie goes away from zero",
        ROUNDINGS["away"],
        "https://github.com/sonos/tract/pull/2850",
    ),
    _rounding("ties_up", "a tie goes up", ROUNDINGS["up"]),
    _rounding(
        "result_truncated",
        "the quotient is rounded toward zero",
        np.trunc,
        "https://github.com/microsoft/onnxruntime/pull/32452",
    ),
    _rounding("result_floored", "the quotient is rounded down", np.floor),
    _rounding(
        "half_added_in_float32",
        "a half is added in float32, which carries the number just below a half up to 1",
        lambda x: np.trunc(x.astype("f4") + np.copysign(0.5, x).astype("f4")),
    ),
    *map(_quotient_of, (16, 32)),
    _storing(
        "clamped_before_zero_point",
        "the quotient is clamped to the type before the zero point is added",
        lambda spec, x: saturated(spec, np.clip(x, spec.dtype.lowest, spec.dtype.highest)),
    ),
    _storing(
        "clamped_to_a_byte",
        "a 16-bit result stays within 8 bits",
        lambda spec, x: saturated(spec, np.clip(x, -255, 255)),
    ),
    _storing(
        "result_wraps",
        "a result past the type's range wraps",
        _wrapping,
    ),
    _storing(
        "result_in_narrow_range",
        "the result is clamped one step above the type's minimum",
        lambda spec, x: np.maximum(saturated(spec, x), int(spec.dtype.lowest) + 1),
    ),
    Fault(
        "zero_point_added_first",
        "the zero point is added before rounding",
        _offset_first,
        _is_to_integers,
    ),
    _saturating("fp8_always_saturates", "what overflows fp8 always stays finite", True),
    _saturating("fp8_never_saturates", "what overflows fp8 never stays finite", False),
    common.read_as_f16(run),
]
