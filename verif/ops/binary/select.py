"""select: data movement, by a condition that broadcasts with both choices."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.graph import Value
from verif.core.operator import Defect
from verif.core.tensor import Shape, TensorSpec
from verif.ops.binary.cases import with_operands
from verif.ops.binary.family import operator_of
from verif.ops.binary.faults import MODULO_256, ROUNDINGS, mistake
from verif.ops.binary.nodes import tosa_node
from verif.ops.binary.row import Binary, of_values
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.arithmetic.quantization import QUANTIZED
from verif.ops.kit.common_faults import first_batch_repeated, float_edge_faults
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.movement.flushing import tosa_flushing
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import broadcast
from verif.ops.kit.types import BOOL, FLOATS, INTEGERS

_TYPES = (*FLOATS, *INTEGERS, BOOL, *QUANTIZED)
_TRIPLES: tuple[tuple[Shape, Shape, Shape], ...] = (
    ((7, 1, 1), (1, 4, 1), (1, 1, 5)),
    ((4, 9), (), ()),
    ((4, 9), (4, 9), (9,)),
    ((3, 8), (3, 1), (2, 1, 8)),
)


def _chosen(case: Case, operands: Arrays) -> list[Array]:
    condition, first, second = operands
    return [np.where(condition, first, second)]


def _has_batches(case: Case) -> bool:
    return next(spec for spec in case.operands if spec.dtype is case.dtype).shape[:1] > (1,)


def _arrange(left: TensorSpec, right: TensorSpec) -> Sequence[TensorSpec]:
    return TensorSpec(BOOL, left.shape), right, left.reshaped(broadcast(left.shape, right.shape))


def _three_ways(usual: Mapping[str, Case]) -> Iterator[Case]:
    case = replace(usual["distinct"], tags=("broadcast",))
    for shapes in _TRIPLES:
        yield with_operands(case, list(map(TensorSpec.reshaped, case.operands, shapes)))
    condition, *choices = case.operands
    constant = replace(case, tags=("constant",))
    yield with_operands(constant, [replace(condition, constant=True), *choices], "constant0")


def _tflite_select(write: Writer, *operands: Value) -> Value:
    """The converter keeps SELECT_V2 for operands that need broadcasting."""
    if len({value.spec.shape for value in operands}) > 1:
        return write("SELECT_V2", *operands)
    return write("SELECT", *operands, version=3 if len(operands[0].spec.shape) == 5 else 1)


_ROW = Binary(
    "select",
    of_values(np.where),
    (
        tf("SelectV2", _TYPES, T=lambda case: case.dtype),
        tflite(_tflite_select, dict.fromkeys(_TYPES, 1)),
        onnx("Where", _TYPES, opset=16),
        tosa(tosa_node("SELECT"), _TYPES),
    ),
    arrange=_arrange,
    computation=Computation.MOVED,
    variants=_three_ways,
    defects=(
        Defect(
            "where_loses_negative_zero",
            "onnxruntime-unoptimized",
            "1.32",
            "a -0 that is chosen from the first of the two operands comes out as +0",
            lambda case: case.dtype.is_float and case.data in ("extremes", "special"),
            "tolerated",
        ),
    ),
    faults=(
        replace(first_batch_repeated(_chosen), applies=_has_batches),
        mistake(
            "choices_blended",
            "the result is c*x + (1-c)*y, so a NaN or infinity that was not chosen leaks",
            lambda case, condition, x, y: condition * x + ~condition * y,
            FLOAT_TYPES,
        ),
        *(
            float_edge_faults(_chosen)[name]
            for name in ("negative_zero_lost", "subnormals_flushed")
        ),
    ),
    harmless=(
        MODULO_256,
        Harmless(ROUNDINGS, "the result is an operand, on its own scale"),
    ),
)
OPERATOR = replace(
    operator_of(_ROW),
    reference=lambda case, operands: list(map(Expected, _chosen(case, operands))),
    format_answers=(tosa_flushing(_chosen),),
)
