"""select: data movement, by a condition that broadcasts with both choices."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.attributes import NoAttributes
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays
from verif.core.graph import Value
from verif.core.tensor import Shape, TensorSpec
from verif.ops.binary.calls import Pairs
from verif.ops.binary.family import binary, tosa_form
from verif.ops.binary.faults import MODULO_256, PASSES_ON, computing
from verif.ops.binary.values import ALL_INTEGERS, of_values
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.arithmetic.quantization import QUANTIZED
from verif.ops.kit.arithmetic.response import RISING
from verif.ops.kit.faults import first_batch_repeated, float_edge_faults, named
from verif.ops.kit.movement.flushing import tosa_flushing
from verif.ops.kit.nodes.forms import onnx, tf, tflite
from verif.ops.kit.nodes.reading import Reader, Reading, Taken
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.shapes import broadcast
from verif.ops.kit.types import BF16, BOOL, FLOATS, I64

_TYPES = (*FLOATS, BF16, *ALL_INTEGERS, BOOL, *QUANTIZED)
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


def _three_ways(usual: Mapping[str, Call]) -> Iterator[Call]:
    call = usual[USUAL_DATA]
    for shapes in _TRIPLES:
        operands = tuple(map(TensorSpec.reshaped, call.operands, shapes))
        yield call.but(operands=operands, tags=("broadcast",))
    yield call.with_operand(0, constant=True).variant("constant0", tags=("constant",))


def _tflite_select(write: Writer, *operands: Value) -> Value:
    """The converter keeps SELECT_V2 for operands that need broadcasting."""
    if len({value.spec.shape for value in operands}) > 1:
        return write("SELECT_V2", *operands)
    return write("SELECT", *operands, version=3 if len(operands[0].spec.shape) == 5 else 1)


def _read(node: Reading, condition: Taken | int = 0) -> Call:
    return node.call(NoAttributes, condition, 1, 2, dtype=node.spec(1).dtype)


def _read_select(node: Reading) -> Call:
    """SELECT's condition of one axis runs along the first axis, and not the last."""
    condition, rank = node.take(0), len(node.spec(1).shape)
    if len(condition.spec.shape) == 1 and rank > 1 and condition.spec.size > 1:
        condition = condition.reshaped(condition.spec.shape + (1,) * (rank - 1))
    return _read(node, condition)


SELECT = binary(
    "select",
    of_values(np.where),
    (
        tf("SelectV2", _TYPES, T=lambda case: case.dtype),
        tflite(_tflite_select, {dtype: 1 for dtype in _TYPES if dtype is not BF16}).named(
            "SELECT", "SELECT_V2"
        ),
        onnx("Where", _TYPES, opset=16),
        tosa_form("SELECT", [dtype for dtype in _TYPES if dtype is not I64]),
    ),
    operands=[Operand("condition", [BOOL]), Operand("if_true"), Operand("if_false")],
    reference=lambda case, operands: list(map(Expected, _chosen(case, operands))),
    computation=Computation.MOVED,
    readers=[
        Reader("tflite", "SELECT", _read_select),
        Reader("tflite", "SELECT_V2", _read),
        Reader("onnx", "Where", _read),
    ],
    pairs=Pairs(arrange=_arrange, variants=_three_ways),
    response=RISING,
    faults=(
        replace(first_batch_repeated(_chosen), applies=_has_batches),
        computing(
            "choices_blended",
            "the result is c*x + (1-c)*y, so a NaN or infinity that was not chosen leaks",
            lambda condition, x, y: condition * x + ~condition * y,
            FLOAT_TYPES,
        ),
        *named(float_edge_faults(_chosen), "negative_zero_lost subnormals_flushed"),
    ),
    exemptions=(MODULO_256, PASSES_ON),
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
)
# Nothing is quantized anew, so the family's answer for ties in ONNX does not apply.
SELECT = replace(SELECT, format_answers=[tosa_flushing(_chosen)])
