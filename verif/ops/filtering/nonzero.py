"""nonzero: the coordinates of the elements that are not zero, in row-major order."""

from collections.abc import Callable
from functools import partial

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream, distinct
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, Fault, only_types
from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.filtering.masks import drawn_mask
from verif.ops.kit import faults as common
from verif.ops.kit.calls import call_of, rank_of
from verif.ops.kit.deciding_values import (
    counted_output,
    deciding_values,
    require_no_subnormals,
    shuffled,
)
from verif.ops.kit.movement.family import form_tags
from verif.ops.kit.movement.lean import PLAIN_TYPES, LeanTables
from verif.ops.kit.nodes.forms import by_type, onnx, tf, tflite
from verif.ops.kit.nodes.plain_reader import plain_reader
from verif.ops.kit.nodes.reading import Reader
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import BOOL, F32, I8, I32, I64, U8


class NonZero(Attributes):
    by_element: bool = False
    """Whether each element found has a row, as in TensorFlow. In ONNX each axis has one."""


def _coordinates(call: Call[NonZero], is_found: Array) -> Array:
    rows = np.argwhere(is_found).astype(np.int64)
    return np.array(rows if call.attributes.by_element else rows.T, order="C")


def _nonzero(call: Call[NonZero], operands: Arrays) -> list[Array]:
    return [_coordinates(call, call.dtype.to_real(operands[0]) != 0)]


def _infer(call: Call[NonZero]) -> list[TensorSpec]:
    (found,) = _nonzero(call, deciding_values(call, _draw))
    return [counted_output(call, I64, found.shape, 0 if call.attributes.by_element else 1)]


def _barely_set(dtype: DType) -> Array:
    """Values that a wrong test takes for zero, and -0, which one takes for a value."""
    if dtype.is_float:
        tiny = dtype.smallest_normal
        return dtype.from_real([-0.0, np.nan, tiny, -tiny, np.inf, -np.inf, 0.5, dtype.lowest])
    single_bits = [1 << bit for bit in range(max(dtype.bits - 1, 1))]
    return np.array([*single_bits, dtype.lowest, dtype.highest], dtype.storage)


def _draw(call: Call, stream: Stream) -> Arrays:
    (spec,), dtype = call.operands, call.dtype
    if call.data == "extremes":
        return [np.resize(np.append(_barely_set(dtype), dtype.from_real(0)), spec.shape)]
    values = distinct(spec, stream)
    values = np.where(dtype.to_real(values) == 0, dtype.from_real(1), values)
    if dtype.is_float:  # A drawn f16 can be subnormal.
        is_tiny = np.abs(dtype.to_real(values)) < dtype.smallest_normal
        values = np.where(is_tiny, dtype.from_real(1), values)
    return [np.where(drawn_mask(spec.shape, call.data, stream), values, dtype.from_real(0))]


def _onnx(write: Writer[NonZero], data: Value) -> Value:
    found = write("NonZero", data, result=write.case.outputs[0])
    return write.transposed(found, (1, 0)) if write.attributes.by_element else found


def _outside_onnx(case: Case[NonZero]) -> str | None:
    if not case.attributes.by_element:
        return "only ONNX gives each axis a row"
    return None if rank_of(case) else "only ONNX takes a scalar"


_call = partial(call_of, NonZero)
_rows = partial(_call, by_element=True)
_TABLES = LeanTables(
    every_type=[
        _call((3, 4, 19)),
        _rows((2, 300)),
        _rows((2, 3, 2, 4, 3)).tagged("rank_5"),
        _rows((5, 14)).but(data="extremes").tagged("extremes"),
        _rows((3, 5)).but(data="none").tagged("empty"),
    ],
    sweep=[
        *(
            make(shape).in_type(dtype).but(data=data)
            for dtype in (F32, BOOL, I64)
            for make in (_call, _rows)
            for shape, data in (
                ((1,), "all"),
                ((19,), "distinct"),
                ((3, 5), "all"),
                ((3, 5), "none"),
                ((2, 3, 4, 5), "sparse"),
                ((3, 0), "distinct"),
            )
        ),
        _call(()).but(data="all"),
        _call((5, 14)).but(data="extremes"),
        _call((3, 5)).with_dynamic(0),
        _rows((3, 5)).with_dynamic(0, 1),
        *(
            make((140001,)).in_type(BOOL).but(data="sparse").tagged("long")
            for make in (_call, _rows)
        ),
    ],
    random=lambda stream: _rows(random_shape(stream)),
)


def _testing(name: str, text: str, is_found: Callable[[Array], Array], only: Exemption) -> Fault:
    def run(case: Case, operands: Arrays) -> Arrays:
        return [_coordinates(case, is_found(case.dtype.to_real(operands[0])))]

    return Fault(name, text, run, lambda case: case.dtype not in only.types, (only,))


def _column_major(case: Case[NonZero], operands: Arrays) -> Arrays:
    rows = np.argwhere(case.dtype.to_real(operands[0]).T != 0)[:, ::-1]
    return [rows if case.attributes.by_element else rows.T]


_FAULTS = [
    _testing(
        "only_positive_found",
        "the test is for greater than zero",
        lambda x: x > 0,
        Exemption("the type has no sign", [U8, BOOL]),
    ),
    _testing("nan_is_zero", "NaN is not found", lambda x: np.abs(x) > 0, common.FLOATS_ONLY),
    _testing(
        "negative_zero_found",
        "the bits are tested, so -0 is found",
        lambda x: (x != 0) | np.signbit(x),
        common.FLOATS_ONLY,
    ),
    _testing(
        "tested_as_a_byte",
        "a value is cast to a byte before it is tested",
        lambda x: np.trunc(x) % 256 != 0,
        only_types((t for t in DType if t.bits > 8), "an element is one byte"),
    ),
    Fault(
        "column_major_order",
        "the first axis is scanned fastest",
        _column_major,
        lambda case: rank_of(case) > 1,
    ),
    Fault(
        "other_layout",
        "rows of elements are written where rows of axes belong, or the reverse",
        common.after(_nonzero, lambda _, found: found.T.reshape(found.shape)),
        lambda case: rank_of(case) > 1,
    ),
    Fault(
        "coordinate_of_8_bits",
        "a coordinate wraps at 256",
        common.after(_nonzero, lambda _, found: found % 2**8),
        lambda case: max(case.operands[0].shape, default=0) > 2**8,
    ),
    common.RANK_5_REFUSED,
    common.EMPTY_TENSOR_REFUSED,
]

_VERSIONS = by_type({1: (BOOL,), 2: (F32, I8, I32, I64, U8)})
NONZERO = Operator(
    name="nonzero",
    operands=[Operand("data")],
    attributes=NonZero,
    infer=_infer,
    check_values=lambda case, operands: require_no_subnormals(case.dtype, operands),
    reference=lambda case, operands: [Expected(each) for each in _nonzero(case, operands)],
    computation=Computation.EXACT,
    forms=[
        tf("Where", PLAIN_TYPES).unless(_outside_onnx),
        tflite("WHERE", _VERSIONS, options="WhereOptions").unless(_outside_onnx),
        onnx(_onnx, PLAIN_TYPES).named("NonZero"),
    ],
    readers=[
        Reader("tflite", "WHERE", lambda node: node.call(NonZero, 0, by_element=True)),
        plain_reader("onnx", "NonZero"),
    ],
    calls=_TABLES.calls,
    random_calls=_TABLES.random_calls,
    fill=lambda case, stream: [shuffled(deciding_values(case, _draw)[0], stream)],
    tags=form_tags,
    faults=_FAULTS,
    defects=[
        Defect(
            "nonzero_scalar_has_a_row",
            "onnxruntime-unoptimized",
            "1.32",
            "NonZero of a scalar has one row, as in NumPy, where ONNX specifies none",
            lambda case: not rank_of(case),
        )
    ],
)
