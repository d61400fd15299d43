"""min and max."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import FLOATS_ONLY, Fault, only_formats
from verif.core.graph import Value
from verif.core.operator import FormatAnswer
from verif.ops.binary.faults import ROUNDINGS, SWAPS, mistake
from verif.ops.binary.nodes import broadcasts_past_rank_4, in_32_bits, ranked
from verif.ops.binary.ordering import ordering_faults
from verif.ops.binary.row import Binary, of_values
from verif.ops.kit.arithmetic.comparing import ignores_nan, tosa_nan_mode
from verif.ops.kit.arithmetic.extrema import (
    Extremum,
    maximum,
    maximum_number,
    minimum,
    minimum_number,
)
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.arithmetic.steps import Arithmetic, either
from verif.ops.kit.cases import variant
from verif.ops.kit.common_faults import misreading
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.requantizing import quantized_onnx, quantized_tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import F16, F32, FLOATS, I8, I16, I32, INTEGERS, QI8, QI16, QU8, SIGNED, U8

_VERSIONS = {F32: 1, F16: 1, I8: 2, I16: 4, I32: 1, U8: 1, QI8: 2, QU8: 1, QI16: 4}


def _ignoring_nan(usual: Mapping[str, Case]) -> Iterator[Case]:
    if "special" in usual:
        attributes = {"nan_mode": "ignore"}
        yield variant(usual["special"], "ignorenan", attributes=attributes, meant_for=("tosa",))


def _extremum(name: str, title: str, propagating: Extremum, ignoring: Extremum) -> Binary:
    def compute(case: Case, left: Array, right: Array) -> Array:
        return np.asarray((ignoring if ignores_nan(case) else propagating)(left, right))

    def either_operand(case: Case, operands: Arrays) -> Sequence[Expected] | None:
        if case.data != "special":
            return None
        (nan,), (number,) = (
            Arithmetic(of_values(f)).reference(case, operands) for f in (propagating, ignoring)
        )
        return [either(nan, number)]

    def tosa_node(write: Writer, *operands: Value) -> Value:
        return write(title.upper(), *ranked(write, *operands), nan_mode=tosa_nan_mode(write.case))

    def chosen(is_less: Array, left: Array, right: Array) -> Array:
        return np.where(is_less == (name == "min"), left, right)

    widened = in_32_bits(tosa_node)
    return Binary(
        name,
        compute,
        (
            tf(title, (*FLOATS, *INTEGERS)),
            tflite(
                title.upper(),
                _VERSIONS,
                version=lambda case: max(_VERSIONS[case.dtype], 3 * broadcasts_past_rank_4(case)),
            ),
            onnx(name.title(), (*FLOATS, *INTEGERS)),
            quantized_onnx(onnx(name.title(), ())),
            tosa(widened, (*FLOATS, *SIGNED)),
            quantized_tosa(lambda write, output, *operands: widened(write, *operands)),
        ),
        variants=_ignoring_nan,
        answers=(
            FormatAnswer("litert", "tflite", "either operand, where one is a NaN", either_operand),
        ),
        faults=(
            *ordering_faults(lambda a, b, left, right: chosen(a < b, left, right)),
            mistake("nan_dropped", "a NaN loses to a number", of_values(ignoring), FLOAT_TYPES),
            Fault(
                "nan_mode_ignored",
                "a NaN is passed on though the model says to ignore it",
                misreading(Arithmetic(compute).run, nan_mode=None),
                ignores_nan,
                (FLOATS_ONLY, only_formats(["tosa"], "only TOSA has a NaN mode")),
            ),
        ),
        harmless=(
            Harmless(SWAPS, "the operands may be taken in either order"),
            Harmless(ROUNDINGS, "the result is an operand, on its own scale"),
            Harmless("nan_dropped", "TFLite does not say which operand wins", formats=["tflite"]),
        ),
    )


ROWS = (
    _extremum("min", "Minimum", minimum, minimum_number),
    _extremum("max", "Maximum", maximum, maximum_number),
)
