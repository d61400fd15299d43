"""scatter_nd: zeros, to which each update is added where its tuple of indices says."""

import math
from collections.abc import Iterator
from typing import Any

from verif.core.answer import Computation
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.fault import Exemption
from verif.core.graph import Value
from verif.core.tensor import Quantization, Shape
from verif.ops.indexing import indices as index
from verif.ops.indexing.common import CLASSIC_TYPES
from verif.ops.indexing.scatter_nd import faults, reference
from verif.ops.indexing.scatter_nd.reference import ScatterNd, has_repeats, indexed, update_count
from verif.ops.kit.defects import in_both_literts
from verif.ops.kit.movement.family import TYPES, Refused, Tables, movement
from verif.ops.kit.movement.faults import LONG_COLUMN
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.lengths import Lengths, parameter
from verif.ops.kit.nodes.requantizing import quantized_onnx
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand, with_quantization
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import BF16, BOOL, F16, F32, I8, I32, I64, QI8, QU8, U8

_PLAIN = [dtype for dtype in TYPES if not dtype.is_quantized]
_VERSIONS = dict.fromkeys((F32, I8, I32, U8, BOOL, QI8, QU8), 1)


def _tf(write: Writer[ScatterNd], updates: Value, indices: Value) -> Value:
    dtype = indices.spec.dtype
    shape = write.run_time.get("shape") or write.graph.constant(write.attributes.shape, dtype)
    if shape.spec.dtype is not dtype:  # The two must have one type.
        indices, shape = map(Lengths(write).converted, (indices, shape))
    types = {"T": updates.spec.dtype, "Tindices": indices.spec.dtype}
    return write("ScatterNd", indices, updates, shape, result=updates.spec, **types)


def _tf_obstacle(case: Case) -> str | None:
    if len(case.operands[1].shape) == 1:
        return "TensorFlow reads a vector as several indices, not as one tuple"
    if update_count(case) and not case.outputs[0].size:
        return "TensorFlow takes no indices into an empty tensor"
    return index.has_negative(case) or index.tuples_in_tf(case)


def _tflite(write: Writer, updates: Value, indices: Value) -> Value:
    inputs = Lengths(write).converted(indices), updates, parameter(write, "shape")
    return write("SCATTER_ND", *inputs, result=updates.spec, options="ScatterNdOptions")


def _tflite_obstacle(case: Case) -> str | None:
    return index.has_negative(case) if case.operands[0].shape else "TFLite takes no scalar update"


def _onnx(write: Writer, updates: Value, indices: Value) -> Value:
    spec, adds = updates.spec, has_repeats(write.case)
    write.require_opset(20 if spec.dtype is BF16 else 16 if adds else 13)
    zero = write.graph.constant([0], spec.dtype)
    zeros = write("ConstantOfShape", parameter(write, "shape"), result=spec, value=zero)
    inputs = zeros, Lengths(write).converted(indices), updates
    return write("ScatterND", *inputs, result=spec, reduction="add" if adds else None)


def _onnx_obstacle(case: Case) -> str | None:
    return faults.NO_BOOLEAN_SUM if case.dtype is BOOL and has_repeats(case) else None


def _tosa(write: Writer, updates: Value, indices: Value) -> Value:
    case, output = write.case, write.case.outputs[0]
    room = math.prod(indexed(case))
    table = (1, room, output.size // room)
    zero = write.graph.constant([[[output.stored_zero]]], output.dtype, output.quantization)
    zeros = write("TILE", zero, write.integers(table), result=table)
    rows = write.reshaped(updates, (1, update_count(case), table[2]))
    positions = index.tosa_positions(write, indices, indexed(case), 1)
    return write.reshaped(write("SCATTER", zeros, positions, rows, result=table), output.shape)


def _tosa_obstacle(case: Case) -> str | None:
    if has_repeats(case):
        return "TOSA's SCATTER forbids repeated indices"
    return index.has_negative(case) or index.i64_in_tosa(case)


def _into(shape: Shape, indices: Shape, pattern: str = "distinct", **options: Any) -> Call:
    updates = (*indices[:-1], *shape[indices[-1] :])
    return index.indexing(ScatterNd, updates, indices, pattern, shape=shape, **options)


_SUMS = _into((5, 4, 19), (18, 2), "repeated")
_TUPLES = _into((3, 4, 5), (4, 9, 3))


def _centred_on_zero(operator: Operator) -> Iterator[Call]:
    """LiteRT's kernel is right only where the zero point is 0."""
    for call in (_SUMS, _TUPLES):
        for dtype in (QI8, QU8):
            centred = with_quantization(call.in_type(dtype), Quantization((0.25,), (0,)))
            yield centred.variant("zeropoint_0").tagged("directed", "zero_point")


def _sweep() -> Iterator[Call]:
    for depth in range(1, 5):
        for picks in ((1,), (4,), (2, 3)):
            yield _into((7, 2, 5, 3), (*picks, depth), constant=len(picks) == depth % 3)
    yield _into((2, 5), (20, 1))
    yield _into((6, 5), (4, 1)).at_run_time(fed=("shape",))
    yield _into((9,), (12, 1), "repeated", wide=True)
    yield _into((4, 3, 2), (12, 2), "ascending")
    yield _into((3, 2), (14, 2), "negative")


def _random(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    yield _into(shape, (stream.integer(1, 9), stream.integer(1, len(shape))))


def _classic(shape: Shape) -> Iterator[Call]:
    depth = (len(shape) + 1) // 2
    yield _into(shape, (min(math.prod(shape[:depth]), 5), depth), constant=True)


_TABLES = Tables(
    directed={
        "sums": [_SUMS],
        "tuples": [_TUPLES],
        "tails": [_into((3, 275), (2, 1))],
        "negative": [_into((5, 7, 3), (9, 2), "negative")],
        "rank_5": [_into((5, 3, 2, 4, 3), (3, 1), constant=True)],
        "empty": [_into((3, 4), (0, 1))],
        "long": [_into((LONG_COLUMN[0] + 9, 1), LONG_COLUMN)],
        "dynamic": [
            _into((7, 5, 3), (9, 2), wide=True, dynamic=(0,)).at_run_time(I64, fed=("shape",))
        ],
    },
    edges=_into((8, 10), (6, 1)),
    classic=_classic,
    classic_types=CLASSIC_TYPES,
    random=_random,
    sweep=_sweep,
    sweep_types=CLASSIC_TYPES,
    further=_centred_on_zero,
    refusals=[
        *index.range_refusals(_into((4, 5), (3, 2)).with_outputs((4, 5)), ("tflite",)),
        Refused(
            reference.ONE_UPDATE_PER_TUPLE,
            index.indexing(ScatterNd, (2, 5), (3, 1), shape=(4, 5)).with_outputs((4, 5)),
        ),
    ],
)


def _needs_zero_point(case: Case) -> bool:
    is_permutation = not has_repeats(case) and update_count(case) == math.prod(indexed(case))
    return bool(case.operands[0].stored_zero) and not (is_permutation or case.expects_refusal)


_ONNX = onnx(_onnx, _PLAIN).named("ScatterND").unless(_onnx_obstacle)
SCATTER_ND = movement(
    "scatter_nd",
    reference.scatter_nd,
    reference.infer,
    [
        tf(_tf, _PLAIN).named("ScatterNd").unless(_tf_obstacle),
        tflite(_tflite, _VERSIONS).named("SCATTER_ND").unless(_tflite_obstacle),
        _ONNX,
        quantized_onnx(_ONNX),
        tosa(_tosa, index.TOSA_TYPES).named("SCATTER").unless(_tosa_obstacle),
    ],
    _TABLES,
    operands=[Operand("updates"), index.INDICES],
    attributes=ScatterNd,
    parameters=["shape"],
    check_values=reference.check_values,
    reference=reference.primary_answer,
    # The bound holds for any order of summation, so sums need no tolerance.
    computation=lambda case: Computation.EXACT if has_repeats(case) else Computation.MOVED,
    fill=reference.fill,
    words=index.words,
    faults=faults.FAULTS,
    exemptions=[
        Exemption("an update is added to zero").of("negative_zero_lost subnormals_flushed")
    ],
    defects=[
        *in_both_literts(
            "scatter_ignores_zero_point",
            "quantized updates are added as stored to an output of stored zeros",
            _needs_zero_point,
        ),
        Defect(
            "no_scatter_sum_of_16_bit_floats",
            "onnxruntime-unoptimized",
            "1.32",
            "ScatterND cannot add f16 or bf16",
            lambda case: case.dtype in (F16, BF16) and has_repeats(case),
            kind="gap",
        ),
    ],
)
