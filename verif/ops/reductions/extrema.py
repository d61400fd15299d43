"""reduce_max and reduce_min."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.fault import Fault
from verif.ops.kit.arithmetic.quantization import quantized
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.nodes.requantizing import quantized_onnx, quantized_tosa
from verif.ops.kit.rules import breaking
from verif.ops.kit.types import F32, FLOATS, I8, I32, INTEGERS, QI8, QI16, QU8, SIGNED, U8
from verif.ops.reductions import defects, faults, nodes, ordering
from verif.ops.reductions.cases import SCALE_RULE, case_of
from verif.ops.reductions.ordering import DOWN, UP
from verif.ops.reductions.row import Reduction

_NAN_FORMATS = ("tf", "tosa")


def _further_cases(row: Reduction, dtype: DType) -> Iterator[Case]:
    yield from ordering.value_cases(row, dtype, _NAN_FORMATS)
    yield case_of(row, dtype, (3, 0), (1,), "empty")
    if dtype.is_quantized:
        case = case_of(row, dtype, (3, 4), (1,), "", meant_for=("tflite",))
        rescaled = replace(case, outputs=(quantized(dtype, (3,), 0.5),))
        yield breaking(rescaled, SCALE_RULE, demanded_by=())


def _faults(direction: int, row: Reduction) -> Iterator[Fault]:
    yield from ordering.comparing_faults(row, direction, _NAN_FORMATS)
    yield faults.carried_over(row, np.maximum if direction == UP else np.minimum)
    yield faults.EMPTY_LINE_GIVES_ZERO
    yield faults.QUANTIZATION_UNCHECKED


def _row(direction: int, word: str, *harmless: Harmless) -> Reduction:
    upper = f"REDUCE_{word.upper()}"
    in_tosa = nodes.tosa_reduce(upper, (*FLOATS, *SIGNED))
    in_onnx = nodes.onnx_reduce(f"Reduce{word}", (*FLOATS, I8, I32, U8))
    return Reduction(
        upper.lower(),
        partial(ordering.best, direction),
        partial(ordering.worst, direction),
        (
            nodes.tf_reduce(word, (*FLOATS, *INTEGERS)),
            nodes.tflite_reduce(upper, {F32: 1, I32: 1, QI8: 2, QU8: 1, QI16: 3}),
            in_onnx,
            quantized_onnx(in_onnx),
            in_tosa,
            quantized_tosa(lambda write, _, data: in_tosa.recipe(write, data)).unless(
                nodes.tosa_obstacle
            ),
        ),
        ordering.patterns_toward(direction),
        _further_cases,
        classic_types=(F32, I32, QI8, QU8),
        defects=defects.OF_EXTREMA,
        faults=partial(_faults, direction),
        harmless=(
            Harmless(
                "nan_read_as_zero", "the format has no rule for NaN", FLOATS, ("tflite", "onnx")
            ),
            *harmless,
        ),
    )


ROWS = (
    _row(
        UP,
        "Max",
        Harmless("starts_from_zero line_padded_with_zeros", "zero is the type's minimum", (U8,)),
        Harmless("empty_line_gives_zero", "zero bits are the type's minimum", (U8, QU8)),
    ),
    _row(DOWN, "Min"),
)
