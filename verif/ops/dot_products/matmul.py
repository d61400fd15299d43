"""matmul: the products of two stacks of matrices, whose batch axes broadcast."""

import math
from collections.abc import Callable, Iterator
from itertools import product
from typing import Literal

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import Array, DType
from verif.core.fault import Exemption, Fault
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec, shape_name
from verif.ops.dot_products import (
    exported_calls,
    nodes,
    product_readers,
    qlinear_matmul,
    tosa_calls,
    variant_faults,
)
from verif.ops.dot_products.data_sets import matmul_with_sets
from verif.ops.dot_products.family import Row, Tables, dot_product
from verif.ops.dot_products.faults import unknown_length_taken_for_1, unturned
from verif.ops.dot_products.integer_sums import (
    TosaZeroPoints,
    with_integer_sums,
    zero_point_operands,
)
from verif.ops.dot_products.mixed_types import IEEE_AND_BF16, accumulator_type
from verif.ops.dot_products.reference import DotProduct, Multiply, Product, terms_of
from verif.ops.dot_products.typed_calls import in_type
from verif.ops.dot_products.vectors import with_vectors
from verif.ops.kit import faults as common
from verif.ops.kit.calls import call_of
from verif.ops.kit.nodes.forms import tf, tflite, when
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import CASE_ELEMENT_LIMIT
from verif.ops.kit.shapes import CLASSIC, PAST_COUNTERS, broadcast, broadcasts, with_rank
from verif.ops.kit.types import BF16, F16, F32, I16, QI8, QI16, QU8
from verif.ops.kit.windows.layout import rearranged

INNER_LENGTHS = Rule(
    "the lengths that are summed over must be equal", word="inner", fault="inner_mismatch_accepted"
)
_BATCHES = Rule(
    "batch lengths that differ, with neither 1, do not broadcast",
    word="batch",
    fault="batch_mismatch_accepted",
)


class Matmul(Product, TosaZeroPoints):
    transpose_a: bool = False
    """The first input is stored with its last two axes exchanged."""
    transpose_b: bool = False
    """The second one is."""
    qlinear: bool | None = None
    """Whether the ONNX model is a QLinearMatMul node."""
    acc_type: Literal["f32", "f16"] | None = None
    """TOSA's accumulator for a float sum. Unstated, it is f32."""
    out_type: Literal["f32"] | None = None
    """For f16 and bf16: the result stays in f32, as TOSA's MATMUL gives it."""
    scale_type: Literal["f16"] | None = None
    """That of a QLinearMatMul node's scales. Unstated, it is f32."""

    @property
    def is_qlinear(self) -> bool:
        return bool(self.qlinear)

    @property
    def accumulator(self) -> DType:
        return DType(self.acc_type or F32)

    @property
    def channel_axis(self) -> None:
        return None

    def scale_axis(self, call: Call) -> int:
        return len(call.operands[1].shape) - 1 - self.transpose_b

    @property
    def has_channel_scales(self) -> bool:
        return True

    def terms(self, call: Call) -> int:
        return call.operands[0].shape[-2 if self.transpose_a else -1]


def _turned(shape: Shape, is_turned: bool) -> Shape:
    return (*shape[:-2], shape[-1], shape[-2]) if is_turned else shape


def infer(call: Call[Matmul]) -> TensorSpec:
    (left, right), turns = call.operands, call.attributes
    require(min(len(left.shape), len(right.shape)) > 1, "each input must have at least one axis")
    if turns.out_type:
        is_wider = call.dtype in (F16, BF16) and turns.accumulator is F32
        require(is_wider, "out_type is for f16 and bf16 that sum in f32")
    require(turns.is_qlinear or not turns.scale_type, "scale_type is for qlinear")
    a, b = _turned(left.shape, turns.transpose_a), _turned(right.shape, turns.transpose_b)
    INNER_LENGTHS.require(a[-1] == b[-2])
    _BATCHES.require(broadcasts(a[:-2], b[:-2]))
    shape = (*broadcast(a[:-2], b[:-2]), a[-2], b[-1])
    # A length is unknown if one that it comes from is, and those are declared as -1.
    a = with_rank(_turned(left.declared_shape, turns.transpose_a), len(shape))
    b = with_rank(_turned(right.declared_shape, turns.transpose_b), len(shape))
    sources = *map(min, a[:-2], b[:-2]), a[-2], b[-1]
    return call.output(shape, [axis for axis, length in enumerate(sources) if length < 0])


def _contract(case: Case[Matmul], multiply: Multiply, a: Array, b: Array) -> Array:
    turns = case.attributes
    return multiply(a.mT if turns.transpose_a else a, b.mT if turns.transpose_b else b)


def _upright(write: Writer, *factors: Value) -> list[Value]:
    """With the case's transposes done."""
    done = []
    for value, name in zip(factors, ("transpose_a", "transpose_b"), strict=True):
        order = _turned(tuple(range(len(value.spec.shape))), getattr(write.attributes, name))
        done.append(rearranged(write, value, order))
    return done


def _onnx_matmul(write: Writer, a: Value, b: Value) -> Value:
    reals = nodes.onnx_reals(write, *_upright(write, a, b))
    return nodes.onnx_finished(write, write("MatMul", *reals, result=write.case.outputs[0].shape))


def _onnx_qlinear(write: Writer, a: Value, b: Value) -> Value:
    inputs = nodes.qlinear_inputs(write, *_upright(write, a, b))
    return write("QLinearMatMul", *inputs, result=write.case.outputs[0])


def _tosa_matmul(write: Writer, a: Value, b: Value) -> Value:
    """MATMUL has one batch axis, and does not broadcast it."""
    (output,) = write.case.outputs
    stacks = []
    for value in _upright(write, a, b):
        *batch, rows, columns = shape = with_rank(value.spec.shape, len(output.shape))
        wanted = [n if n > 1 else whole for n, whole in zip(batch, output.shape, strict=False)]
        if wanted != batch:
            repeats = [whole // n for whole, n in zip(wanted, batch, strict=True)]
            multiples, tiled = write.integers([*repeats, 1, 1]), (*wanted, rows, columns)
            value = write("TILE", write.reshaped(value, shape), multiples, result=tiled)
        stacks.append(write.reshaped(value, (math.prod(wanted), rows, columns)))
    shape = (math.prod(output.shape[:-2]), *output.shape[-2:])
    result = TensorSpec(accumulator_type(write.case), shape)
    zero_points = zero_point_operands(write, *stacks)
    sums = write("MATMUL", *stacks, *zero_points, result=result)
    is_narrowed = output.dtype.is_float and output.dtype is not result.dtype
    return write("CAST", sums, result=output.dtype) if is_narrowed else sums


def _tiling_obstacle(case: Case) -> str | None:
    batch = math.prod(case.outputs[0].shape[:-2])
    is_large = any(batch * math.prod(s.shape[-2:]) > CASE_ELEMENT_LIMIT for s in case.operands)
    return "TOSA does not broadcast, and the tiled inputs would be too large" if is_large else None


_STACKED_48_BITS = when(
    lambda case: case.dtype is I16 and len(case.outputs[0].shape) != 3,
    "TOSA's MATMUL gives three axes, and RESHAPE does not take i48",
)


def _tf_matmul(write: Writer[Matmul], a: Value, b: Value) -> Value:
    return nodes.tf_product(write, a, b, write.attributes.transpose_a, write.attributes.transpose_b)


_FORMS = (
    tf(_tf_matmul, IEEE_AND_BF16).named("MatMul", "BatchMatMulV2"),
    tflite(
        "BATCH_MATMUL",
        {F32: 1, QI8: 2, QI16: 2},
        result=lambda case: case.outputs[0],
        options="BatchMatMulOptions",
        adjX=lambda case: case.attributes.transpose_a,
        adjY=lambda case: case.attributes.transpose_b,
    ).unless(
        when(lambda c: len(c.outputs[0].shape) > 5, "TFLite's BATCH_MATMUL stops at rank 5"),
        when(
            qlinear_matmul.has_column_scales, "TFLite's BATCH_MATMUL has one scale for each input"
        ),
    ),
    nodes.onnx_form(_onnx_matmul, "MatMul"),
    nodes.qlinear_form(_onnx_qlinear, "QLinearMatMul").unless(qlinear_matmul.STACKED_SCALES),
    *nodes.tosa_forms(_tosa_matmul, ["MATMUL"], _tiling_obstacle, _STACKED_48_BITS),
)
_PAIRS: tuple[tuple[Shape, Shape], ...] = (
    ((1, 1), (1, 1)),
    ((1, 9), (9, 5)),
    ((7, 9), (9, 1)),
    ((5, 1), (1, 6)),
    ((2, 3, 4), (4, 5)),
    ((3, 4), (2, 4, 5)),
    ((1, 3, 4), (3, 4, 2)),
    ((2, 1, 3, 4), (1, 3, 4, 2)),
    ((2, 1, 2, 2, 3), (3, 1, 3, 2)),
    ((19, 35), (35, 21)),
    ((0, 3), (3, 4)),
    ((2, 0), (0, 3)),
    ((PAST_COUNTERS[0], 2), (2, PAST_COUNTERS[1])),
)
_TRANSPOSED_PAIRS: tuple[tuple[Shape, Shape], ...] = (
    ((4, 4), (4, 4)),
    ((3, 5), (5, 7)),
    ((2, 3, 3), (2, 3, 3)),
    ((2, 1, 2, 5), (3, 5, 4)),
)


def _call(a: Shape, b: Shape, transpose_a: bool = False, transpose_b: bool = False) -> Call:
    """`a` and `b` are the factors' shapes after their transposes."""
    stored = _turned(a, transpose_a), _turned(b, transpose_b)
    call = call_of(Matmul, *stored, transpose_a=transpose_a, transpose_b=transpose_b)
    return call.with_outputs((*broadcast(a[:-2], b[:-2]), a[-2], b[-1]))


def _words(call: Call[Matmul]) -> list[str]:
    turned = "ta" * call.attributes.transpose_a, "tb" * call.attributes.transpose_b
    scales = "f16scales" * bool(call.attributes.scale_type)
    return [f"with{shape_name(call.operands[1].shape)}", *turned, scales]


def _directed() -> Iterator[Row]:
    yield from ((_call(a, b), "") for a, b in _PAIRS)
    for (a, b), transposes in product(_TRANSPOSED_PAIRS, product((False, True), repeat=2)):
        yield _call(a, b, *transposes), ""
    yield _call((2, 3, 6), (6, 5)), "constant"
    yield _call((2, 3, 6), (2, 6, 5), transpose_b=True), "constant"
    yield _call((3, 2, 6), (6, 5)), "dynamic"


def _drawn(stream: Stream) -> Row:
    batch = tuple(stream.integer(1, 3) for _ in range(stream.integer(0, 3)))
    left, right = (tuple(stream.choice((n, n, 1)) for n in batch) for _ in range(2))
    rows, terms, columns = stream.integers(3, 1, 24).tolist()
    transposes = (stream.choice((False, True)) for _ in range(2))
    return _call((*left, rows, terms), (*right, terms, columns), *transposes), ""


def _exported() -> Iterator[Call]:
    sample, pair = _call((2, 5, 14), (14, 11)), _call((1, 2), (2, 1))
    yield from exported_calls.unsigned_by_signed(sample, pair)
    yield from exported_calls.qlinear(sample, pair)
    yield from exported_calls.f16_accumulator(sample)
    yield from qlinear_matmul.calls(sample)
    yield from tosa_calls.matmul_calls(_call)
    yield in_type(I16, _call((1, 2, 4), (1, 3, 5))).breaking(INNER_LENGTHS)
    # The scores of one of BERT-base's attention layers, for 128 tokens.
    yield in_type(F32, _call((12, 128, 64), (12, 64, 128), transpose_b=True)).tagged("large")


_TABLES = Tables(
    exported=_exported,
    classic=lambda: ((_call(a, (*a[:-2], a[-1], 2 * a[-2])), "") for a in CLASSIC if len(a) > 1),
    classic_types=(F32, QI8, QU8),
    directed=_directed,
    sample=lambda: _call((2, 12, 14), (2, 14, 11)),
    plain_sums=lambda terms, rows, channels: _call((rows, terms), (terms, channels)),
    drawn=_drawn,
    refusals=lambda dtype: (
        in_type(dtype, _call((2, 4), (3, 5))).breaking(INNER_LENGTHS),
        in_type(dtype, _call((2, 2, 4), (3, 4, 5))).breaking(_BATCHES),
    ),
)


def _turning(name: str, explanation: str, a: bool, b: bool, only_both: bool = False) -> Fault:
    def contract(case: Case, multiply: Multiply, x: Array, y: Array) -> Array:
        return _contract(case, multiply, unturned(x) if a else x, unturned(y) if b else y)

    def applies(case: Case) -> bool:
        wanted = ("transpose_a",) * (a or only_both) + ("transpose_b",) * b
        return all(getattr(case.attributes, each) for each in wanted)

    return Fault(name, explanation, DotProduct(contract).run, applies)


def _batching(name: str, explanation: str, spread: Callable[[Array, int], Array]) -> Fault:
    """`spread` makes the second operand's matrices for that many outputs."""

    def contract(case: Case, multiply: Multiply, a: Array, b: Array) -> Array:
        batch = case.outputs[0].shape[:-2]
        stack = spread(b.reshape(math.prod(b.shape[:-2]), *b.shape[-2:]), math.prod(batch))
        return _contract(case, multiply, a, stack.reshape(*batch, *b.shape[-2:]))

    run = DotProduct(contract).run
    return Fault(name, explanation, run, lambda case: math.prod(case.operands[1].shape[:-2]) > 1)


_RIGHT = DotProduct(_contract)
_FAULTS = (
    unknown_length_taken_for_1(_RIGHT),
    _turning("transpose_a_ignored", "the first operand is not transposed", True, False),
    _turning("transpose_b_ignored", "the second operand is not transposed", False, True),
    _turning("one_transpose_only", "of two transposes, only the first is done", False, True, True),
    _batching(
        "second_operand_not_batched",
        "every batch reads the second operand's first matrix",
        lambda stack, count: stack[:1].repeat(count, 0),
    ),
    _batching(
        "batches_flattened",
        "the batch axes are flattened before they are broadcast",
        lambda stack, count: stack.repeat(count // len(stack), 0),
    ),
    Fault(
        "broadcast_refused",
        "operands with unequal batch axes are refused",
        common.refusing,
        lambda case: case.operands[0].shape[:-2] != case.operands[1].shape[:-2],
    ),
    common.RANK_5_REFUSED,
    variant_faults.qlinear_fault(_RIGHT),
    variant_faults.F16_ACCUMULATOR_REFUSED,
    variant_faults.narrowed_result_fault(_RIGHT),
)
_PRODUCT = dot_product("matmul", _RIGHT, infer, _FORMS, _TABLES, _words).extended(
    attributes=Matmul,
    readers=product_readers.OF_MATMUL,
    freely_quantized=("b",),
    calibrate=qlinear_matmul.calibrate,
    rules=[INNER_LENGTHS, _BATCHES],
    exemptions=[
        Exemption("TOSA's result has three axes", [I16]).of("rank_5_refused batches_flattened")
    ],
    faults=_FAULTS,
    defects=[
        *variant_faults.saturating_pairs(lambda case: True),
        Defect(
            "xnnpack_refuses_empty_matrix",
            "litert-xnnpack",
            "2.4.1",
            "an f32 BATCH_MATMUL whose first operand is empty is refused",
            lambda case: case.dtype is F32 and case.operands[0].size == 0,
            "gap",
        ),
        Defect(
            "empty_sum_left_unwritten",
            "onnxruntime",
            "1.32",
            "the fused QLinearMatMul gives no zeros for a sum of no terms",
            lambda case: case.dtype is QU8 and terms_of(case) == 0,
        ),
    ],
)
_WITH_SETS = matmul_with_sets(_PRODUCT, _RIGHT, _call((2, 20, 16), (2, 16, 25)))
MATMUL = with_vectors(
    with_integer_sums(qlinear_matmul.with_its_answers(_WITH_SETS, _RIGHT), _RIGHT)
)
