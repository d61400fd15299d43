"""quantize: from floats to quantized integers."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle, product

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, Fault
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.conversions import common, linear
from verif.ops.conversions.common import float_constant, target_of
from verif.ops.conversions.linear import Quantize, linear_call
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.fixed_point import wrapped
from verif.ops.kit.arithmetic.onnx_ties import has_power_of_two_scales, onnx_ties
from verif.ops.kit.arithmetic.quantization import (
    QUANTIZED,
    centred,
    saturated,
    scale_of,
    zero_point_of,
)
from verif.ops.kit.arithmetic.rounding import ROUNDINGS, Rounding
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.nodes.forms import tflite
from verif.ops.kit.nodes.requantizing import quantized_tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.palettes import every_value, special_values
from verif.ops.kit.shapes import CLASSIC
from verif.ops.kit.types import F16, F32, FLOATS, QI8, QI16, QU8

Store = Callable[[TensorSpec, Array], Array]
_NEAREST = Arithmetic(lambda case, real: real)
_FAR = 2.0**40


def _calibrate(call: Call[Quantize]) -> Call:
    """Under any other scale, float32 rounds the quotient, and that makes and breaks ties."""
    calibrated = linear.calibrate(call)
    if call.attributes.ties and not call.outputs[0].quantization:
        usual = calibrated.outputs[0].quantization
        assert usual
        calibrated = linear.with_stored(
            calibrated, replace(usual, scale=(0.25,) * len(usual.scale))
        )
    is_exact = has_power_of_two_scales(*calibrated.outputs)
    require(is_exact or not call.attributes.ties, "with ties, a scale must be a power of two")
    return calibrated


def _tosa_adds_nothing(call: Call[Quantize]) -> bool:
    """Its model adds the zero point before it rounds, in a signed type, which can move a tie."""
    return bool(np.all(zero_point_of(call.outputs[0]) == 128 * (target_of(call) is QU8)))


def _meant_for(call: Call[Quantize]) -> Collection[str]:
    formats = set(linear.meant_for(call))
    if call.attributes.ties == "even":
        return formats & ({"onnx", "tosa"} if _tosa_adds_nothing(call) else {"onnx"})
    return formats & {"tflite"} if call.attributes.ties == "away" else formats


def _steps(case: Case, operands: Arrays) -> Array:
    return np.clip(case.dtype.to_real(operands[0]) / scale_of(case.outputs[0]), -_FAR, _FAR)


def _run(
    case: Case, operands: Arrays, rounding: Rounding | None = None, store: Store = saturated
) -> Arrays:
    """A fault replaces one of the two steps."""
    rounding = rounding or ROUNDINGS[case.attributes.ties or "away"]
    return [store(case.outputs[0], rounding(_steps(case, operands)))]


def _reference(case: Case, operands: Arrays) -> list[Expected]:
    if case.attributes.ties:
        return [Expected(_run(case, operands)[0])]
    return _NEAREST.reference(case, operands)


def _computation(case: Case) -> Computation:
    """ONNX and TOSA state their ties to even, and a case of them rounds nothing else."""
    return Computation.EXACT if case.attributes.ties == "even" else Computation.ROUNDED


def _ties_to_even(case: Case, operands: Arrays) -> list[Expected] | None:
    """Where there are ties, and multiplying by the scale's reciprocal is exact."""
    if has_power_of_two_scales(*case.outputs) and (_steps(case, operands) % 1 == 0.5).any():
        return [Expected(_run(case, operands, np.rint)[0])]
    return None


def _tosa_ties(case: Case, operands: Arrays) -> list[Expected] | None:
    return _ties_to_even(case, operands) if _tosa_adds_nothing(case) else None


def _divided_in_its_type(rounding: Rounding, case: Case, operands: Arrays) -> list[Expected]:
    (output,) = case.outputs
    with np.errstate(over="ignore"):
        steps = operands[0] / scale_of(output).astype(case.dtype.storage)
    return [Expected(saturated(output, rounding(np.clip(steps.astype("f8"), -_FAR, _FAR))))]


def _onnx_f16(case: Case, operands: Arrays) -> list[Expected] | None:
    return _divided_in_its_type(np.rint, case, operands) if case.dtype is F16 else None


_ANSWERS = (
    FormatAnswer(
        "litert",
        "tflite",
        "LiteRT's division in float32, with ties away from zero",
        partial(_divided_in_its_type, ROUNDINGS["away"]),
        emulates_witness=True,
    ),
    FormatAnswer("xnnpack", "tflite", "XNNPACK's ties to even", _ties_to_even, True),
    onnx_ties(_reference, _NEAREST.real_results, lambda case, operands: True),
    FormatAnswer("onnx_f16", "onnx", "the division is rounded to f16", _onnx_f16),
    FormatAnswer("tosa", "tosa", "CAST's ties to even", _tosa_ties, True),
)


def _tosa(write: Writer, output: TensorSpec, value: Value) -> Value:
    real = value if value.spec.dtype is F32 else write("CAST", value, result=F32)
    steps = write.product(real, float_constant(write, 1 / scale_of(output), real))
    if np.any(zero := zero_point_of(output)):
        steps = write("ADD", steps, float_constant(write, zero, real))
    return write("CAST", steps, result=output)


def _calls(operator: Operator) -> Iterator[Call]:
    for shape, stored in zip(CLASSIC, cycle((QI8, QU8, QI16))):
        yield linear_call(F32, stored, shape).tagged("classic")
    for real in FLOATS:
        yield from common.shape_calls(partial(linear_call, real, QI8))
        yield from linear.refusals(real, QI8)
    for real, stored in product(FLOATS, QUANTIZED):
        call = partial(linear_call, real, stored)
        yield from linear.parameter_calls(real, stored)
        yield from (each.tagged("ties") for each in _tie_calls(real, stored))
        yield call((27,), data="edges").tagged("extremes")
        yield call((6, 8), data="saturating").tagged("saturation")
        if real is F16:
            yield call((256, 256), data="every_input").tagged("exhaustive")


def _tie_calls(real: DType, stored: DType) -> Iterator[Call]:
    """With an odd zero point, adding it before rounding moves a tie."""
    tied = partial(linear_call, real, stored, (32, 3), 0.25, data="ties")
    middle = 128 if stored is QU8 else 0
    yield from (tied(middle), tied(middle, ties="even"), tied(middle + 5, ties="even"))
    if real is F32:
        yield tied(0 if stored is QI16 else middle + 5, ties="away")


def _fill(case: Case, stream: Stream) -> Arrays:
    (output,), real = case.outputs, case.dtype
    if case.data == "ties":
        require(case.attributes.axis is None, "the data `ties` needs one scale")
        halves = np.concatenate([np.arange(-10, 10), stream.integers(12, -120, 120)]) + 0.5
        values = common.with_neighbours(real.from_real(halves * scale_of(output)))
    elif case.data in ("edges", "every_input"):
        values = special_values(real) if case.data == "edges" else every_value(real)
        values = np.where(np.isnan(values), real.from_real(0), values)
    else:
        reals = _drawn_steps(case.data, output, stream) * scale_of(output)
        values = real.from_real(np.clip(reals, real.lowest, real.highest))
    return [np.resize(values, output.shape)]


def _drawn_steps(pattern: str, output: TensorSpec, stream: Stream) -> Array:
    def uniform(low: float, high: float) -> Array:
        return stream.uniform(output.size, low, high).reshape(output.shape)

    dtype = output.dtype
    if pattern == "every":
        return centred(output, np.resize(every_value(dtype), output.shape)) + uniform(-0.49, 0.49)
    if pattern == "saturating":  # Either sign of each power of two from 2^6 to 2^29, and a bit.
        powers = np.outer(np.ldexp(1.0, np.arange(6, 30)), (1, -1))
        return np.asarray(np.resize(powers, output.shape) + uniform(-3, 3))
    margin = (dtype.highest - dtype.lowest) / 16
    return uniform(dtype.lowest - margin, dtype.highest + margin) - zero_point_of(output)


def _rounding(name: str, text: str, wrong: Rounding, report: str | None = None) -> Fault:
    return Fault(name, text, partial(_run, rounding=wrong), report=report)


def _storing(name: str, text: str, wrong: Store) -> Fault:
    return Fault(name, text, partial(_run, store=wrong))


def _quotient_of(bits: int) -> Fault:
    text = f"the quotient wraps at {bits} bits before it is clamped"
    return _storing(f"quotient_of_{bits}_bits", text, lambda s, x: saturated(s, wrapped(x, bits)))


def _offset_first(case: Case, operands: Arrays) -> Arrays:
    zero, rounding = zero_point_of(case.outputs[0]), ROUNDINGS[case.attributes.ties or "away"]
    return _run(case, operands, lambda steps: rounding(steps + zero) - zero)


_FAULTS = [
    *linear.faults(_run),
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
        lambda spec, x: (x + zero_point_of(spec)).astype("i8").astype(spec.dtype.storage),
    ),
    _storing(
        "result_in_narrow_range",
        "the result is clamped one step above the type's minimum",
        lambda spec, x: np.maximum(saturated(spec, x), int(spec.dtype.lowest) + 1),
    ),
    Fault("zero_point_added_first", "the zero point is added before rounding", _offset_first),
    common.read_as_f16(_run),
]


def _overflows_before_clamping(device: str, targets: Collection[DType]) -> list[Defect]:
    def has_far_values(case: Case) -> bool:
        return bool(case.data == "edges" or case.values) and target_of(case) in targets

    defect = Defect(
        "quantize_overflows_i32",
        device,
        "2.4.1",
        "a quotient is made an i32 before it is clamped, so one past 2^31 can end at the wrong end",
        has_far_values,
        elements=lambda x, got, right: abs(x) > 2**16,
    )
    under_a_small_scale = replace(
        defect,
        applies=lambda case: has_far_values(case) and scale_of(case.outputs[0]).min() <= 2**-15,
        elements=lambda x, got, right: np.isin(abs(got - right), (2**8 - 1, 2**16 - 1)),
        example='op = "quantize", dtype = "f32", inputs = [{ values = [4096] }], '
        'outputs = [{ dtype = "qi16", quantization = { scale = 1e-6 } }]',
    )
    return [defect, under_a_small_scale]


QUANTIZE = Operator(
    name="quantize",
    operands=[Operand("input")],
    attributes=Quantize,
    freely_quantized=["output"],
    infer=lambda call: common.converted(call, QUANTIZED),
    calibrate=_calibrate,
    check_values=lambda case, operands: common.require_no_nan(operands[0]),
    reference=_reference,
    computation=_computation,
    format_answers=_ANSWERS,
    forms=[
        tflite(common.tflite_quantize, {F32: 1}).named("QUANTIZE").unless(linear.needs_known_axis),
        linear.onnx_form("QuantizeLinear", FLOATS),
        quantized_tosa(_tosa, FLOATS),
    ],
    meant_for=_meant_for,
    calls=_calls,
    random_calls=linear.random_calls,
    fill=_fill,
    words=lambda call: [f"to_{target_of(call)}"],
    rules=[linear.AXIS_IN_RANGE, linear.SCALE_PER_INDEX],
    faults=_FAULTS,
    exemptions=[
        Exemption("it is LiteRT's rule", formats=["tflite"]).of("ties_away"),
        Exemption("the model does so", formats=["tosa"]).of("zero_point_added_first"),
        Exemption("f16 has fewer bits than that", [F16]).of("f32_read_as_f16 scale_of_16_bits"),
    ],
    defects=[
        *_overflows_before_clamping("litert", QUANTIZED),
        *_overflows_before_clamping("litert-xnnpack", [QI16]),
        *linear.empty_tensor_crashes('op = "quantize", dtype = "f32"'),
    ],
)
