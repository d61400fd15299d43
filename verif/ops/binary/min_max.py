"""min and max."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from verif.core.answer import Expected
from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Exemption, Fault, only_formats
from verif.core.formats import FORMATS
from verif.ops.binary.calls import Pairs
from verif.ops.binary.family import binary, broadcasts_past_rank_4, in_32_bits, tosa_node
from verif.ops.binary.faults import PASSES_ON, SWAPS, computing, ordering_faults
from verif.ops.binary.values import ALL_INTEGERS, of_values
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic import extrema
from verif.ops.kit.arithmetic.comparing import NanMode, ignores_nan, tosa_nan_mode
from verif.ops.kit.arithmetic.extrema import Extremum
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.arithmetic.response import RISING
from verif.ops.kit.arithmetic.steps import Arithmetic, either
from verif.ops.kit.faults import FLOATS_ONLY, misreading
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa, when
from verif.ops.kit.nodes.requantizing import quantized_onnx, quantized_tosa
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import (
    BF16,
    F16,
    F32,
    FLOATS,
    I8,
    I16,
    I32,
    I64,
    QI8,
    QI16,
    QU8,
    SIGNED,
    U8,
)

_VERSIONS = {F32: 1, F16: 1, I8: 2, I16: 4, I32: 1, I64: 1, U8: 1, QI8: 2, QU8: 1, QI16: 4}
_NO_PAIR = when(lambda case: len(case.operands) != 2, "the format's operator has two inputs")


class Extreme(Attributes):
    nan_mode: NanMode = "propagate"
    """With `ignore`, which only TOSA has, a NaN loses to a number."""


def _tflite_version(case: Case) -> int:
    return max(_VERSIONS[case.dtype], 3 if broadcasts_past_rank_4(case) else 1)


def _ignoring_nan(usual: Mapping[str, Call]) -> Iterator[Call]:
    if "special" in usual:
        yield usual["special"].with_attributes(nan_mode="ignore").variant("ignorenan")


def _of_pairs(fault: Fault) -> Fault:
    return replace(fault, applies=lambda case: len(case.operands) == 2 and fault.applies(case))


def _extremum(name: str, title: str, propagating: Extremum, ignoring: Extremum) -> Operator:
    def compute(case: Case, *reals: Array) -> Array:
        return np.asarray(reduce(ignoring if ignores_nan(case) else propagating, reals))

    def either_operand(case: Case, operands: Arrays) -> Sequence[Expected] | None:
        if not any(np.isnan(each).any() for each in operands):
            return None
        (nan,), (number,) = (
            Arithmetic(of_values(f), is_elementwise=True).reference(case, operands)
            for f in (propagating, ignoring)
        )
        return [either(nan, number)]

    def chosen(is_less: Array, left: Array, right: Array) -> Array:
        return np.where(is_less == (name == "min"), left, right)

    widened = in_32_bits(tosa_node(title.upper(), nan_mode=tosa_nan_mode))
    operator = binary(
        name,
        compute,
        (
            tf(title, (*FLOATS, BF16, *ALL_INTEGERS)),
            tflite(title.upper(), _VERSIONS, version=_tflite_version),
            onnx(name.title(), (*FLOATS, BF16, *ALL_INTEGERS)),
            quantized_onnx(onnx(name.title(), ())),
            tosa(widened, (*FLOATS, BF16, *SIGNED)).named(title.upper()),
            quantized_tosa(lambda write, output, *operands: widened(write, *operands)),
        ),
        operands=[Operand("values", count="one or more")],
        attributes=Extreme,
        meant_for=lambda call: ["tosa"] if ignores_nan(call) else FORMATS,
        pairs=Pairs(variants=_ignoring_nan),
        format_answers=(
            FormatAnswer("litert", "tflite", "either operand, where one is a NaN", either_operand),
        ),
        response=RISING,
        faults=(
            *ordering_faults(lambda a, b, left, right: chosen(a < b, left, right)),
            computing("nan_dropped", "a NaN loses to a number", ignoring, FLOAT_TYPES),
            Fault(
                "nan_mode_ignored",
                "a NaN is passed on though the model says to ignore it",
                misreading(Arithmetic(compute).run, nan_mode=None),
                ignores_nan,
                (FLOATS_ONLY, only_formats(["tosa"], "only TOSA has a NaN mode")),
            ),
        ),
        exemptions=(
            PASSES_ON,
            Exemption("the operands may be taken in either order").of(SWAPS),
            Exemption("TFLite does not say which operand wins", formats=["tflite"]).of(
                "nan_dropped"
            ),
        ),
    )
    return replace(
        operator,
        forms=[form if form.format == "onnx" else form.unless(_NO_PAIR) for form in operator.forms],
        faults=list(map(_of_pairs, operator.faults)),
    )


MIN = _extremum("min", "Minimum", extrema.minimum, extrema.minimum_number)
MAX = _extremum("max", "Maximum", extrema.maximum, extrema.maximum_number)
