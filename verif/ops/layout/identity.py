"""identity: the input as it is."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.attributes import NoAttributes
from verif.core.case import Case
from verif.core.data import Stream, fill_operands
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, only_kernels
from verif.ops.kit.calls import call_of, input_shape
from verif.ops.kit.movement.family import TOSA_TYPES
from verif.ops.kit.movement.faults import misplacing
from verif.ops.kit.movement.lean import PLAIN_TYPES, LeanTables, lean_movement, moved_output
from verif.ops.kit.nodes.forms import Form, Recipe, onnx, tf, tosa, when
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import PAST_COUNTERS, random_shape
from verif.ops.kit.types import FP8, I4, I8, I48, U4

_IN_TOSA = (*(dtype for dtype in TOSA_TYPES if not dtype.is_quantized), I4, I48)
_NO_LOWEST_I4 = "TOSA's i4 has no -8"
_OPSET_WITH_LOW_BITS = 21
_NIBBLES = only_kernels((I4, U4), "only 4-bit elements share a byte")


def onnx_forms(op: str | Recipe, low_bits: Sequence[DType]) -> Iterator[Form]:
    yield onnx(op, PLAIN_TYPES)
    yield onnx(op, low_bits, opset=_OPSET_WITH_LOW_BITS)


def tosa_form(op: str | Recipe) -> Form:
    return tosa(op, _IN_TOSA).unless(when(_has_lowest_i4, _NO_LOWEST_I4))


def _has_lowest_i4(case: Case) -> bool:
    if case.dtype is not I4:
        return False
    return bool((case.values[0] == I4.lowest).any()) if case.values else case.data == "extremes"


def _fill(case: Case, stream: Stream) -> Arrays:
    (data,) = fill_operands(case, stream)
    is_symmetric = case.dtype is I4 and not _has_lowest_i4(case)
    return [np.maximum(data, -int(I4.highest)) if is_symmetric else data]


def _nibbles_swapped(case: Case, data: Array) -> Array:
    return np.asarray(np.resize(data, (-(-data.size // 2), 2))[:, ::-1])


def _last_nibble_lost(case: Case, data: Array) -> Array:
    return np.append(data.ravel()[:-1], np.zeros(1, data.dtype))


_FAULTS = (
    misplacing(
        "nibbles_swapped",
        "the high half of each byte is taken for the first element",
        _nibbles_swapped,
        lambda case: case.operands[0].size > 1,
        _NIBBLES,
    ),
    misplacing(
        "last_nibble_lost",
        "the count of bytes is rounded down, so an odd last element is left zero",
        _last_nibble_lost,
        lambda case: case.operands[0].size % 2,
        _NIBBLES,
    ),
    misplacing(
        "i48_read_as_i32",
        "only the low 32 bits of i48 are kept",
        lambda case, data: data.astype(np.int32).astype(data.dtype),
        lambda case: True,
        only_kernels([I48], "it is a fault of i48"),
    ),
)

_call = partial(call_of, NoAttributes)
TABLES = LeanTables(
    every_type=[_call((3, 9, 11, 1, 19)).tagged("rank_5"), _call((3, 0)).tagged("empty")],
    edges=_call((7, 9)),
    sweep=[_call(()), _call(PAST_COUNTERS).in_type(I8).tagged("long")],
    random=lambda stream: _call(random_shape(stream)),
)


def passing_on(name: str, forms: Sequence[Form], tables: LeanTables) -> Operator:
    return lean_movement(
        name,
        lambda case, data: data,
        lambda call: moved_output(call, input_shape(call)),
        forms,
        tables,
        fill=_fill,
        faults=_FAULTS,
        exemptions=[Exemption(_NO_LOWEST_I4, [I4], ["tosa"]).of("minimum_saturated")],
    )


IDENTITY = passing_on(
    "identity",
    [tf("Identity", PLAIN_TYPES), *onnx_forms("Identity", FP8), tosa_form("IDENTITY")],
    replace(TABLES, sweep=[*TABLES.sweep, _call((3, 5)).with_dynamic(0)]),
)
