"""zeros_like: zeros of the input's shape and type."""

from functools import partial

import numpy as np

from verif.core.answer import Expected
from verif.core.attributes import NoAttributes
from verif.core.case import Case
from verif.core.dtypes import Arrays
from verif.core.fault import Fault
from verif.ops.kit import faults as common
from verif.ops.kit.arithmetic.response import RISING
from verif.ops.kit.calls import call_of, input_shape
from verif.ops.kit.movement.family import form_tags
from verif.ops.kit.movement.faults import WIDER_THAN_A_BYTE
from verif.ops.kit.movement.lean import PLAIN_TYPES, LeanTables, moved_output
from verif.ops.kit.nodes.forms import tf, tflite
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import PAST_COUNTERS, random_shape
from verif.ops.kit.types import F32, I32, I64

_call = partial(call_of, NoAttributes)
_TABLES = LeanTables(
    every_type=[_call((2, 3, 2, 4, 19)).tagged("rank_5"), _call((3, 0)).tagged("empty")],
    edges=_call((6, 10)),
    sweep=[_call(()), _call((3, 5)).with_dynamic(0), _call(PAST_COUNTERS).tagged("long")],
    random=lambda stream: _call(random_shape(stream)),
)


def _times_zero(case: Case, operands: Arrays) -> Arrays:
    return [case.dtype.from_real(case.dtype.to_real(operands[0]) * 0)]


def _partly_cleared(case: Case, operands: Arrays) -> Arrays:
    result = np.array(operands[0])
    result.flat[: result.size // result.itemsize] = 0
    return [result]


ZEROS_LIKE = Operator(
    name="zeros_like",
    operands=[Operand("data")],
    infer=lambda call: moved_output(call, input_shape(call)),
    reference=lambda case, operands: [Expected(np.zeros_like(operands[0]))],
    forms=[
        tf("ZerosLike", PLAIN_TYPES),
        tflite("ZEROS_LIKE", dict.fromkeys((F32, I32, I64), 1), options="ZerosLikeOptions"),
    ],
    response=RISING,
    calls=_TABLES.calls,
    random_calls=_TABLES.random_calls,
    tags=form_tags,
    faults=[
        Fault("input_copied", "the output is the input", lambda case, operands: operands),
        Fault(
            "multiplied_by_zero",
            "the input is multiplied by zero, so NaN and infinities give NaN",
            _times_zero,
            lambda case: case.dtype.is_float,
            (common.FLOATS_ONLY,),
        ),
        Fault(
            "one_byte_for_each_element",
            "as many bytes are cleared as there are elements, and the rest keeps the input",
            _partly_cleared,
            exemptions=(WIDER_THAN_A_BYTE,),
        ),
        common.RANK_5_REFUSED,
        common.EMPTY_TENSOR_REFUSED,
    ],
)
