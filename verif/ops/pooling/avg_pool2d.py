"""avg_pool2d: the mean of each window of an image."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.call import Call
from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, Fault
from verif.core.formats import FORMATS
from verif.core.rule import require
from verif.ops.kit import faults as common
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.kit.arithmetic import faults as numbers
from verif.ops.kit.arithmetic import fixed_point, quantization
from verif.ops.kit.arithmetic.activation import activated, activated_steps, activation_of, clamped
from verif.ops.kit.arithmetic.bounds import Accuracy, dot_product, from_float32
from verif.ops.kit.arithmetic.fixed_point import Factor, Rounding
from verif.ops.kit.arithmetic.half_precision import accumulation_error, f16_arithmetic
from verif.ops.kit.arithmetic.onnx_ties import has_power_of_two_scales, onnx_ties
from verif.ops.kit.arithmetic.quantization import centred, input_step, scale_of, zero_point_of
from verif.ops.kit.arithmetic.response import rising
from verif.ops.kit.arithmetic.rounding import rounded_away
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.data_set_family import only_statistics, wider_accumulator, with_data_sets
from verif.ops.kit.dynamic_operands import ZERO_POINTS, with_dynamic_operands
from verif.ops.kit.faults import NO_INFINITY, WIDER_THAN_A_STEP
from verif.ops.kit.operands import or_else
from verif.ops.kit.types import BF16, F8E5M2, F16, F32, FLOATS, FP8, QI8, QI16, QU8
from verif.ops.kit.windows.geometry import Axis, window_of
from verif.ops.pooling import calls, reference
from verif.ops.pooling.channels_first import in_either_layout
from verif.ops.pooling.data_sets import SUMS
from verif.ops.pooling.family import ACTIVATED_TYPES, pooling
from verif.ops.pooling.forms import pooling_forms
from verif.ops.pooling.readers import onnx_readers, tflite_reader
from verif.ops.pooling.reference import AVERAGE, TAPS, Average, accumulator_of, mean, window_size

_LONGEST_F16_SUM = 256
"""Past this many taps, the bound for f16 steps is more than a quarter of the result."""
_LONGEST_OWN_SUM = {F16: _LONGEST_F16_SUM, BF16: 32}
"""The same, for each type that TensorFlow sums in itself."""


def _calibrate(call: Call[Average]) -> Call[Average]:
    """A tensor without quantization gets the other's, or else the usual one."""
    (image,), (output,), pool = call.operands, call.outputs, call.attributes
    is_short_f16 = call.dtype is F16 and window_size(call) <= _LONGEST_F16_SUM
    rule = f"an f16 accumulator needs f16, and at most {_LONGEST_F16_SUM} taps"
    require(is_short_f16 or not pool.accumulator, rule)
    rule = f"fp8 is summed in f16, so it may have at most {_LONGEST_F16_SUM} taps"
    require(not call.dtype.is_fp8 or window_size(call) <= _LONGEST_F16_SUM, rule)
    require(call.dtype.is_quantized or not pool.ties, "ties needs a quantized type")
    if not call.dtype.is_quantized:
        return call
    usual = reference.usual_tensor(call.dtype, ())
    usual = quantization.with_power_of_two(usual) if pool.ties == "even" else usual
    image = or_else(image, or_else(output, usual))
    output = or_else(output, image)
    reference.SYMMETRIC_16_BITS.require(not quantization.has_16_bit_zero_point(image, output))
    fixed_point.require_factors(scale_of(image) / scale_of(output))
    if pool.ties == "even":  # Then float32 rounds nothing before QuantizeLinear does.
        counts = np.concatenate([reference.counted_taps(call, axis) for axis in window_of(call)])
        is_exact = has_power_of_two_scales(image, output) and not (counts & (counts - 1)).any()
        rule = "ties to even need scales and divisors that are powers of two, the latter up to 512"
        require(is_exact and window_size(call) <= 512, rule)
    return call.but(operands=(image,), outputs=(output,))


def _meant_for(call: Call[Average]) -> Collection[str]:
    """TFLite changes neither the scale nor the zero point, and TOSA only the latter."""
    (image,), (output,), pool = call.operands, call.outputs, call.attributes
    formats = set(FORMATS)
    if image.quantization != output.quantization:
        formats &= {"onnx", "tosa"} if scale_of(image) == scale_of(output) else {"onnx"}
    if pool.ties == "away":  # LiteRT rounds away from a stored 0, and TOSA from the zero point.
        formats &= {"tosa"} if image.stored_zero else {"tflite", "tosa"}
    if pool.ties == "even":
        formats &= {"onnx"}
    return {"tosa"} if pool.accumulator else formats


def _check_values(case: Case[Average], operands: Arrays) -> None:
    sizes = np.abs(case.dtype.to_real(operands[0]) - case.operands[0].stored_zero)
    sums = AVERAGE.folded(case, np.where(np.isfinite(sizes), sizes, 0))
    accumulator = accumulator_of(case)
    rule = f"the absolute values of a window must add up to no more than {accumulator} holds"
    require(sums.max(initial=0) <= accumulator.highest, rule)


def _mean_within(accuracy: Accuracy, case: Case[Average], operands: Arrays) -> list[Expected]:
    (expected,) = Arithmetic(mean, accuracy).reference(case, operands)
    return [clamped(case, Expected(expected.values) if case.attributes.ties else expected)]


def _tosa_bound(accumulator: DType) -> Accuracy:
    def distance(case: Case, exact: Array, image: Array) -> Array:
        return dot_product(case, mean(case, np.abs(image)), window_size(case), accumulator)

    return distance


def _reference(case: Case[Average], operands: Arrays) -> list[Expected]:
    bound = _tosa_bound(F16) if accumulator_of(case) is F16 else from_float32(_tosa_bound(F32))
    return _mean_within(bound, case, operands)


def _centred_sums(case: Case, operands: Arrays) -> Array:
    return AVERAGE.folded(case, centred(case.operands[0], operands[0])).astype(np.int64)


def _litert(case: Case, operands: Arrays) -> list[Expected] | None:
    if not case.dtype.is_quantized:
        return None
    zero, counts = zero_point_of(case.operands[0]), AVERAGE.divisors(case)
    sums = _centred_sums(case, operands) + zero * counts
    stored = np.sign(sums) * ((np.abs(sums) + counts // 2) // counts)
    return [Expected(activated_steps(case, stored - zero))]


def _tosa(case: Case, operands: Arrays, rounding: Rounding) -> Array:
    counts = AVERAGE.divisors(case)
    bits = np.frexp(counts - 1)[1].astype(np.int64)
    factor = Factor(((2**30 + 1) << bits) // counts, 30 + bits)  # TOSA's `reciprocal_scale`.
    return activated_steps(case, rounding(_centred_sums(case, operands), factor))


def _in_tosa(dtype: DType, case: Case, operands: Arrays) -> Sequence[Expected] | None:
    bound = _tosa_bound(accumulator_of(case))
    return _mean_within(bound, case, operands) if case.dtype is dtype else None


def _in_tf(dtype: DType, case: Case, operands: Arrays) -> Sequence[Expected] | None:
    is_short = case.dtype is dtype and window_size(case) <= _LONGEST_OWN_SUM[dtype]
    return _mean_within(_tosa_bound(dtype), case, operands) if is_short else None


def _either_neighbour(case: Case, operands: Arrays) -> Sequence[Expected] | None:
    return _reference(case.with_attributes(ties=None), operands) if case.attributes.ties else None


def _f16_error(case: Case, exact: Array, image: Array) -> Array:
    return accumulation_error(exact, mean(case, np.abs(image)), window_size(case))


def _half_answers(dtype: DType) -> Iterator[FormatAnswer]:
    source = f"the same bound, with every step rounded to {dtype}"
    yield FormatAnswer(f"tf_{dtype}", "tf", source, partial(_in_tf, dtype))
    source = "TOSA's rule for dot products"
    yield FormatAnswer(f"tosa_{dtype}", "tosa", source, partial(_in_tosa, dtype))


_ACTIVATED = Arithmetic(lambda case, image: activated(case, mean(case, image)))
_ANSWERS = (
    FormatAnswer("litert", "tflite", "LiteRT's integer division", _litert, emulates_witness=True),
    fixed_point.tosa_answer(_tosa),
    onnx_ties(_reference, _ACTIVATED.real_results),
    *_half_answers(F16),
    *_half_answers(BF16),
)
_TOLERATED = (
    f16_arithmetic(partial(_mean_within, _f16_error)),
    ToleratedAnswer(
        "other_ties", ("tflite",), "TFLite does not say how a tie is rounded", _either_neighbour
    ),
)


def _counts_beside_an_overhang(case: Case[Average]) -> bool:
    return case.attributes.count_include_pad and reference.overhangs(case)


def _counting_faults() -> Iterator[Fault]:
    def with_overhang(case: Call, axis: Axis) -> Array:
        whole = np.full(axis.places, axis.kernel)
        return whole if reference.counts_padding(case) else AVERAGE.count(case, axis)

    def with_trailing(case: Call, axis: Axis) -> Array:
        return AVERAGE.count(case, axis._replace(length=axis.length + max(axis.overhang, 0)))

    yield Fault(
        "padding_always_counted",
        "the divisor counts padding though it is to be left out",
        common.misreading(AVERAGE.run, count_include_pad=True),
        lambda case: reference.reads_padding(case) and not reference.counts_padding(case),
    )
    yield Fault(
        "padding_never_counted",
        "`count_include_pad` is ignored",
        common.misreading(AVERAGE.run, count_include_pad=False),
        lambda case: reference.reads_padding(case) and reference.counts_padding(case),
    )
    overhang = AVERAGE.fault(
        "overhang_counted",
        "the divisor counts what `ceil_mode` lets hang over the padding",
        _counts_beside_an_overhang,
        count=with_overhang,
    )
    yield replace(overhang, report="https://github.com/sonos/tract/pull/2851")
    yield AVERAGE.fault(
        "trailing_padding_counted",
        "only the padding before the image is left out of the divisor",
        reference.reads_padding,
        count=with_trailing,
    )
    yield AVERAGE.fault(
        "edge_repeated",
        "padding repeats the image's edge, and counts",
        reference.reads_padding,
        taps=lambda axis: np.clip(axis.positions(), 0, axis.length - 1),
        divide=lambda case, sums, counts: sums / window_size(case),
    )


def _summing_faults() -> Iterator[Fault]:
    def in_bits(bits: int) -> Callable[[Case, Array], Array]:
        return lambda case, taps: (
            fixed_point.wrapped(np.rint(taps.sum(TAPS) / input_step(case)), bits) * input_step(case)
        )

    def in_f16(case: Case, taps: Array) -> Array:
        return np.asarray(taps.astype(np.float16).cumsum(TAPS).take(-1, TAPS), np.float64)

    def offset_once(case: Case, sums: Array, counts: Array) -> Array:
        offset = zero_point_of(case.operands[0]) * input_step(case)
        return np.asarray((sums + (counts - 1) * offset) / counts)

    for bits in (16, 20, 24):
        yield AVERAGE.fault(
            f"accumulator_of_{bits}_bits",
            f"the sum wraps at {bits} bits",
            lambda case: window_size(case) > 1,
            fold=in_bits(bits),
        ).within(numbers.QUANTIZED_TYPES)
    explanation = "each partial sum is rounded to f16"
    yield AVERAGE.fault("accumulator_of_f16", explanation, fold=in_f16).within(numbers.FLOAT_TYPES)
    yield AVERAGE.fault(
        "zero_point_subtracted_once",
        "the input's zero point is taken from the sum once, not once for each element",
        divide=offset_once,
    ).within(numbers.ZERO_POINT_TYPES)


def _dividing_faults() -> Iterator[Fault]:
    def rounding_by(name: str, explanation: str, rounding: Callable[[Array], Array]) -> Fault:
        def divide(case: Case, sums: Array, counts: Array) -> Array:
            step = scale_of(case.outputs[0])
            return np.asarray(rounding(sums / step / counts) * step)

        return AVERAGE.fault(name, explanation, divide=divide)

    def by_short_multiplier(case: Case, sums: Array, counts: Array) -> Array:
        output_step = scale_of(case.outputs[0])
        real = input_step(case) / output_step / counts
        factor = fixed_point.shortened(fixed_point.factor_of(real))
        units = np.rint(sums / input_step(case)).astype(np.int64)
        steps = fixed_point.shift_rounding_away(units * factor.multiplier, factor.shift)
        return np.asarray(steps * output_step)

    def row_by_row(case: Case, taps: Array) -> Array:
        width = case.attributes.kernel[-1]
        rows = taps.reshape(*taps.shape[:TAPS], -1, width, taps.shape[-1]).sum(TAPS)
        step = input_step(case)
        return np.asarray(np.rint(rows / step / width).sum(TAPS) * width * step)

    yield AVERAGE.fault("division_omitted", "the sum is not divided", divide=None)
    yield AVERAGE.fault(
        "divided_by_power_of_two",
        "the division is a shift",
        divide=lambda case, sums, counts: np.ldexp(sums, -np.frexp(counts - 1)[1]),
    )
    for bits in (8, 16):
        yield AVERAGE.fault(
            f"divisor_of_{bits}_bits",
            f"the divisor wraps at {2**bits:,}",
            lambda case, bits=bits: window_size(case) >= 2**bits,  # type: ignore[misc]
            divide=lambda case, sums, counts, bits=bits: sums / np.maximum(counts % 2**bits, 1),
        )
    for bits in (12, 16):
        yield AVERAGE.fault(
            f"reciprocal_of_{bits}_bits",
            f"the sum is multiplied by a reciprocal with {bits} bits after the point",
            divide=lambda case, sums, counts, one=2**bits: sums * np.rint(one / counts) / one,
        )
    for fault in (
        rounding_by("ties_to_even", "a tie is rounded to even", np.rint),
        rounding_by("ties_away", "a tie goes away from zero", rounded_away),
        AVERAGE.fault(
            "multiplier_of_16_bits",
            "the multiplier that divides and rescales a sum has only 16 bits",
            divide=by_short_multiplier,
        ),
        rounding_by("ties_up", "a tie goes up", lambda x: np.floor(x + 0.5)),
        AVERAGE.fault("rows_rounded_first", "each row's average is rounded", fold=row_by_row),
    ):
        yield fault.within(numbers.QUANTIZED_TYPES)


_FAULTS = (
    *_counting_faults(),
    *_summing_faults(),
    *_dividing_faults(),
    *numbers.storing_faults(AVERAGE.arithmetic),
    AVERAGE.fault(
        "activation_before_pooling",
        "the fused activation clamps the input",
        lambda case: activation_of(case) != "none",
        fold=lambda case, taps: activated(case, taps).sum(TAPS),
    ).within(ACTIVATED_TYPES),
)
_EXEMPTIONS = (
    Exemption("an average stays in range", formats=["tflite"]).of("result_wraps"),
    Exemption("an average stays in range", [QI16], ["tosa"]).of("result_wraps"),
    Exemption(WIDER_THAN_A_STEP, [F32]).of("result_chopped"),
    Exemption(WIDER_THAN_A_STEP, formats=["tosa"]).of("result_chopped"),
    Exemption("TOSA's bound allows it at any length", [F16, BF16, *FP8], ["tosa"]).of(
        "reciprocal_of_16_bits"
    ),
    Exemption("TOSA's bound allows it at any length", FP8).of("reciprocal_of_12_bits"),
    Exemption("TOSA's bound is half of the result", [F8E5M2]).of("divided_by_power_of_two"),
    Exemption("TOSA sums fp8 in f16", FP8).of("accumulator_of_f16"),
    Exemption(f"fp8 has at most {_LONGEST_F16_SUM} taps", FP8).of(
        "tap_counter_of_8_bits tap_counter_of_16_bits divisor_of_16_bits"
    ),
    NO_INFINITY.of("overflow_saturated"),
    Exemption("QuantizeLinear rounds so", formats=["onnx"]).of("ties_to_even"),
    Exemption("it is the format's own rounding", formats=["tflite", "tosa"]).of("ties_away"),
    Exemption("LiteRT rounds unsigned ties up", [QU8], ["tflite"]).of("ties_up"),
)


def _outgrows_f16(case: Case) -> bool:
    if case.dtype is not F16:
        return False
    if window_size(case) > _LONGEST_F16_SUM:
        return case.data not in ("needles", "infinite_end")
    largest = np.nanmax(np.abs(case.values.get(0, 0)), initial=0)
    return case.data == "plateaus" or float(largest) * window_size(case) > F16.highest


_DEFECTS = (
    Defect(
        "avg_pool_sums_in_f16",
        "tensorflow",
        "2.20",
        "AvgPool keeps an f16 sum and its count in f16, so they overflow or stop growing",
        _outgrows_f16,
    ),
    Defect(
        "avg_pool_sums_in_bf16",
        "tensorflow",
        "2.20",
        "AvgPool keeps a bf16 sum and its count in bf16, so they stop growing",
        lambda case: (
            case.dtype is BF16
            and window_size(case) > _LONGEST_OWN_SUM[BF16]
            and case.data != "infinite_end"
        ),
    ),
    Defect(
        "avg_pool_clamps_nan",
        "litert-xnnpack",
        "2.4.1",
        "with no fused activation, an average that is NaN is clamped to -inf",
        lambda case: case.data in ("infinities", "nan"),
        "tolerated",
    ),
    Defect(
        "fused_average_refuses_dilations",
        "onnxruntime",
        "1.32",
        "the optimizer makes a QLinearAveragePool, and then refuses it for its `dilations`",
        lambda case: case.dtype in (QI8, QU8) and case.attributes.is_dilated,
    ),
    Defect(
        "fused_average_rounds_ties_to_odd",
        "onnxruntime",
        "1.32",
        "the fused QLinearAveragePool adds the zero point first, so an odd one moves a tie a step",
        lambda case: case.dtype in (QI8, QU8) and case.attributes.ties == "even",
        "tolerated",
    ),
    Defect(
        "fused_average_counts_overhang",
        "onnxruntime",
        "1.32",
        "the fused QLinearAveragePool counts what `ceil_mode` lets hang over the padding",
        lambda case: case.dtype in (QI8, QU8) and _counts_beside_an_overhang(case),
    ),
)
_CHANNELS_LAST = pooling(
    "avg_pool2d",
    AVERAGE,
    _calibrate,
    attributes=Average,
    check_values=_check_values,
    meant_for=_meant_for,
    reference=_reference,
    computation=Computation.APPROXIMATED,
    response=rising(0, terms=window_size),
    format_answers=_ANSWERS,
    tolerated_answers=_TOLERATED,
    forms=[
        *pooling_forms("AvgPool", "AVERAGE_POOL_2D", "AveragePool", "AVG_POOL2D", (*FLOATS, BF16))
    ],
).extended(
    readers=[*onnx_readers("AveragePool", 2), tflite_reader("AVERAGE_POOL_2D")],
    rules=[reference.SYMMETRIC_16_BITS],
    faults=_FAULTS,
    exemptions=_EXEMPTIONS,
    defects=_DEFECTS,
)
_WITH_SETS = with_data_sets(_CHANNELS_LAST, SUMS).extended(
    exemptions=[
        only_statistics(F32, *FP8),
        only_statistics(F16, BF16, formats=["tf"]),
        wider_accumulator(BF16, *FP8),
    ]
)
AVG_POOL2D = with_dynamic_operands(
    in_either_layout(_WITH_SETS, AVERAGE.run),
    "AVG_POOL2D",
    ZERO_POINTS,
    calls.TYPES_WITH_FED_ZERO_POINTS,
    calls.with_fed_zero_points,
)
