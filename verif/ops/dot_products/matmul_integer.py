"""matmul_integer: the products of two stacks of 8-bit matrices, less their zero points, in i32."""

from collections.abc import Iterator
from dataclasses import replace

from verif.core.attributes import NoAttributes
from verif.core.call import Call
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import Array
from verif.core.tensor import Shape, TensorSpec
from verif.ops.dot_products import integer_product as family
from verif.ops.dot_products import matmul
from verif.ops.dot_products.integer_product import BYTES, ZERO_POINT_SHAPE, IntegerProduct, typed
from verif.ops.dot_products.vectors import with_vectors
from verif.ops.kit.calls import call_of
from verif.ops.kit.nodes.forms import onnx
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import PAST_COUNTERS
from verif.ops.kit.types import I8, U8

_INNER_LENGTHS = replace(matmul.INNER_LENGTHS, formats=("onnx",))


def _infer(call: Call) -> list[TensorSpec]:
    a, b, *zeros = call.operands
    output = matmul.infer(call.but(operands=(a, b), attributes=matmul.Matmul()))
    by_row = [(*a.shape[:-1], 1), *[a.shape[:1]] * (len(a.shape) == 2)]
    by_column = [(*b.shape[:-2], 1, b.shape[-1]), *[b.shape[1:]] * (len(b.shape) == 2)]
    for zero, shapes in zip(zeros, (by_row, by_column), strict=False):
        ZERO_POINT_SHAPE.require(zero.shape in ((), (1,), *shapes))
    return family.integer_output(call, output, a.shape[-1])


def _aligned(position: int, factor: Array, zero: Array) -> Array:
    return zero[:, None] if position == 0 and zero.ndim == 1 else zero


def _read(node: Reading) -> Call:
    return node.call(NoAttributes, *family.read_operands(node))


def _call(a: Shape, b: Shape) -> Call:
    return call_of(NoAttributes, a, b)


def _calls(operator: Operator) -> Iterator[Call]:
    terms = family.MOST_TERMS
    yield from family.value_calls(_call((5, 14), (14, 11)), _call((1, terms), (terms, 1)))
    # As a dynamic quantizer leaves a linear layer: only the input's zero point is computed.
    linear = typed(_call((2, 5, 12), (12, 7)), U8, I8, (), (7,)).with_operand(2, constant=False)
    yield linear.variant("fedzero", tags=("zero_point",))
    for dtype in BYTES:
        for a, b in (
            ((1, 1), (1, 1)),
            ((19, 35), (35, 21)),
            ((2, 3, 4), (4, 5)),
            ((2, 1, 3, 4), (3, 4, 2)),
            ((0, 3), (3, 4)),
            ((2, 0), (0, 3)),
        ):
            yield typed(_call(a, b), dtype, dtype, (), ()).tagged("directed")
        for a, b, *zero_points in (
            ((4, 4), (4, 4), (1,), (4,)),
            ((4, 4), (4, 4), (4,), (1,)),
            ((2, 3, 4), (2, 4, 5), (), (2, 1, 5)),
        ):
            yield typed(_call(a, b), dtype, dtype, *zero_points).tagged("zero_point")
        dynamic = _call((3, 6), (6, 5)).with_operand(0, dynamic=(0,))
        yield typed(dynamic, dtype, dtype, (), ()).tagged("directed")
        rows, columns = PAST_COUNTERS
        yield typed(_call((rows, 2), (2, columns)), dtype, dtype).tagged("long")
        legal = _call((2, 4), (4, 5)).with_outputs((2, 5))
        yield typed(legal, dtype, dtype, (), (3,)).breaking(ZERO_POINT_SHAPE)
        yield typed(legal.with_operand(1, shape=(3, 5)), dtype, dtype).breaking(_INNER_LENGTHS)


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    rows, terms, columns = stream.integers(3, 1, 24).tolist()
    call = _call((stream.integer(1, 3), rows, terms), (terms, columns))
    for dtype in BYTES:
        drawn = typed(call, dtype, stream.choice(BYTES), (), stream.choice(((), (columns,))))
        yield drawn.variant("random", tags=("random",))


_OF_MATRICES = family.integer_product(
    IntegerProduct(lambda case, multiply, a, b: multiply(a, b), _aligned),
    lambda call: (),
    saturating=U8,
    name="matmul_integer",
    infer=_infer,
    forms=[onnx("MatMulInteger", BYTES, result=lambda case: case.outputs[0])],
    readers=[Reader("onnx", "MatMulInteger", _read)],
    calls=_calls,
    random_calls=_random_calls,
).extended(
    rules=[_INNER_LENGTHS],
    defects=[
        Defect(
            "no_zero_point_by_row",
            "onnxruntime-unoptimized",
            "1.32",
            "MatMulInteger takes only one zero point for its first factor",
            lambda case: any(zero.shape not in ((), (1,)) for zero in case.operands[2:3]),
            "gap",
        ),
        Defect(
            "empty_integer_sum_left_unwritten",
            "onnxruntime-unoptimized",
            "1.32",
            "MatMulInteger returns memory that it never wrote for a sum of no terms",
            lambda case: case.operands[0].shape[-1] == 0,
            "unsafe",
        ),
    ],
)
MATMUL_INTEGER = with_vectors(_OF_MATRICES)
