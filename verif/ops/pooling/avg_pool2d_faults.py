"""Faults of summing and dividing."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Condition, Exemption, Fault
from verif.ops.kit import faults as common
from verif.ops.kit.arithmetic import faults as numbers
from verif.ops.kit.arithmetic.activation import activated, activation_of
from verif.ops.kit.arithmetic.fixed_point import factor_of, shift_rounding_away, shortened, wrapped
from verif.ops.kit.arithmetic.quantization import input_step, scale_of, zero_point_of
from verif.ops.kit.arithmetic.rounding import rounded_away
from verif.ops.kit.faults import WIDER_THAN_A_STEP
from verif.ops.kit.types import F16, F32, QI16, QU8
from verif.ops.kit.windows.geometry import Axis, window_of
from verif.ops.pooling.faults import ACTIVATED_TYPES, reads_padding
from verif.ops.pooling.reference import AVERAGE, TAPS, counts_padding, window_size

EXEMPTIONS = (
    Exemption("an average stays in range", formats=["tflite"]).of("result_wraps"),
    Exemption("an average stays in range", [QI16], ["tosa"]).of("result_wraps"),
    Exemption(WIDER_THAN_A_STEP, [F32]).of("result_chopped"),
    Exemption(WIDER_THAN_A_STEP, formats=["tosa"]).of("result_chopped"),
    Exemption("TOSA's bound allows it at any length", [F16], ["tosa"]).of("reciprocal_of_16_bits"),
    Exemption("QuantizeLinear rounds so", formats=["onnx"]).of("ties_to_even"),
    Exemption("it is the format's own rounding", formats=["tflite", "tosa"]).of("ties_away"),
    Exemption("LiteRT rounds unsigned ties up", [QU8], ["tflite"]).of("ties_up"),
)


def _fault(name: str, explanation: str, applies: Condition = lambda _: True, **steps: Any) -> Fault:
    return Fault(name, explanation, replace(AVERAGE, **steps).run, applies)


def average_faults() -> Iterator[Fault]:
    yield from _counting()
    yield from _summing()
    yield from _dividing()
    yield from numbers.storing_faults(AVERAGE.arithmetic)
    yield Fault(
        "activation_before_pooling",
        "the fused activation clamps the input",
        replace(AVERAGE, fold=lambda case, taps: activated(case, taps).sum(TAPS)).run,
        lambda case: activation_of(case) != "none",
        (ACTIVATED_TYPES,),
    )


def _counting() -> Iterator[Fault]:
    def with_overhang(case: Call, axis: Axis) -> Array:
        whole = np.full(axis.places, axis.kernel)
        return whole if counts_padding(case) else AVERAGE.count(case, axis)

    def with_trailing(case: Call, axis: Axis) -> Array:
        return AVERAGE.count(case, axis._replace(length=axis.length + max(axis.overhang, 0)))

    yield Fault(
        "padding_always_counted",
        "the divisor counts padding though it is to be left out",
        common.misreading(AVERAGE.run, count_include_pad=True),
        lambda case: reads_padding(case) and not counts_padding(case),
    )
    yield Fault(
        "padding_never_counted",
        "`count_include_pad` is ignored",
        common.misreading(AVERAGE.run, count_include_pad=False),
        lambda case: reads_padding(case) and counts_padding(case),
    )
    overhang = _fault(
        "overhang_counted",
        "the divisor counts what `ceil_mode` lets hang over the padding",
        lambda case: counts_padding(case) and any(a.overhang > a.after for a in window_of(case)),
        count=with_overhang,
    )
    yield replace(overhang, report="https://github.com/sonos/tract/pull/2851")
    yield _fault(
        "trailing_padding_counted",
        "only the padding before the image is left out of the divisor",
        reads_padding,
        count=with_trailing,
    )
    yield _fault(
        "edge_repeated",
        "padding repeats the image's edge, and counts",
        reads_padding,
        taps=lambda axis: np.clip(axis.positions(), 0, axis.length - 1),
        divide=lambda case, sums, counts: sums / window_size(case),
    )


def _summing() -> Iterator[Fault]:
    def in_bits(bits: int) -> Callable[[Case, Array], Array]:
        return lambda case, taps: (
            wrapped(np.rint(taps.sum(TAPS) / input_step(case)), bits) * input_step(case)
        )

    def in_f16(case: Case, taps: Array) -> Array:
        return np.asarray(taps.astype(np.float16).cumsum(TAPS).take(-1, TAPS), np.float64)

    def offset_once(case: Case, sums: Array, counts: Array) -> Array:
        offset = zero_point_of(case.operands[0]) * input_step(case)
        return np.asarray((sums + (counts - 1) * offset) / counts)

    for bits in (16, 20, 24):
        yield _fault(
            f"accumulator_of_{bits}_bits",
            f"the sum wraps at {bits} bits",
            lambda case: window_size(case) > 1,
            fold=in_bits(bits),
        ).within(numbers.QUANTIZED_TYPES)
    summed_in_f16 = _fault("accumulator_of_f16", "each partial sum is rounded to f16", fold=in_f16)
    yield summed_in_f16.within(numbers.FLOAT_TYPES)
    yield _fault(
        "zero_point_subtracted_once",
        "the input's zero point is taken from the sum once, not once for each element",
        divide=offset_once,
    ).within(numbers.ZERO_POINT_TYPES)


def _dividing() -> Iterator[Fault]:
    def rounding_by(rounding: Callable[[Array], Array]) -> Callable[[Case, Array, Array], Array]:
        def divide(case: Case, sums: Array, counts: Array) -> Array:
            step = scale_of(case.outputs[0])
            return np.asarray(rounding(sums / step / counts) * step)

        return divide

    def by_short_multiplier(case: Case, sums: Array, counts: Array) -> Array:
        output_step = scale_of(case.outputs[0])
        factor = shortened(factor_of(input_step(case) / output_step / counts))
        units = np.rint(sums / input_step(case)).astype(np.int64)
        steps = shift_rounding_away(units * factor.multiplier, factor.shift)
        return np.asarray(steps * output_step)

    def row_by_row(case: Case, taps: Array) -> Array:
        height, width = case.attributes.kernel
        rows = taps.reshape(*taps.shape[:TAPS], height, width, taps.shape[-1]).sum(TAPS + 1)
        step = input_step(case)
        return np.asarray(np.rint(rows / step / width).sum(TAPS) * width * step)

    yield _fault("division_omitted", "the sum is not divided", divide=None)
    yield _fault(
        "divided_by_power_of_two",
        "the division is a shift",
        divide=lambda case, sums, counts: np.ldexp(sums, -np.frexp(counts - 1)[1]),
    )
    for bits in (8, 16):
        yield _fault(
            f"divisor_of_{bits}_bits",
            f"the divisor wraps at {2**bits:,}",
            lambda case, bits=bits: window_size(case) >= 2**bits,  # type: ignore[misc]
            divide=lambda case, sums, counts, bits=bits: sums / np.maximum(counts % 2**bits, 1),
        )
    for bits in (12, 16):
        yield _fault(
            f"reciprocal_of_{bits}_bits",
            f"the sum is multiplied by a reciprocal with {bits} bits after the point",
            divide=lambda case, sums, counts, one=2**bits: sums * np.rint(one / counts) / one,
        )
    for fault in (
        _fault("ties_to_even", "a tie is rounded to even", divide=rounding_by(np.rint)),
        _fault("ties_away", "a tie goes away from zero", divide=rounding_by(rounded_away)),
        _fault(
            "multiplier_of_16_bits",
            "the multiplier that divides and rescales a sum has only 16 bits",
            divide=by_short_multiplier,
        ),
        _fault("ties_up", "a tie goes up", divide=rounding_by(lambda x: np.floor(x + 0.5))),
        _fault("rows_rounded_first", "each row's average is rounded", fold=row_by_row),
    ):
        yield fault.within(numbers.QUANTIZED_TYPES)
