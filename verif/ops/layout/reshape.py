"""reshape: the same elements in a given shape."""

import math
from collections.abc import Iterator

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.fault import Fault, only_formats
from verif.core.formats import OUTSIDE_TOSA
from verif.core.graph import Value
from verif.core.tensor import Shape
from verif.ops.kit.faults import UNKNOWN_LENGTH_REFUSED, refusing
from verif.ops.kit.movement.call import Call, call
from verif.ops.kit.movement.family import TYPES
from verif.ops.kit.movement.faults import misshaping
from verif.ops.kit.movement.faults import LONG_COLUMN
from verif.ops.kit.movement.nodes import index_type, native
from verif.ops.kit.nodes.lengths import parameter
from verif.ops.kit.movement.family import keeps_static_shape
from verif.ops.kit.movement.row import Movement, Rule
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import random_shape, with_length
from verif.ops.kit.types import F32, I32, I64
from verif.ops.layout.reshaping import (
    TFLITE_ANY_TYPE,
    input_shape,
    reshaping_faults,
    to_output_shape,
)

INFERRED = -1
_ONNX_ONLY = "only in ONNX does a 0 copy the input's length"


def reshape(case: Case, data: Array) -> Array:
    lengths = enumerate(case.attributes["shape"])
    return data.reshape([data.shape[at] if n == 0 and _copies(case) else n for at, n in lengths])


def _copies(case: Case) -> bool:
    return bool(case.attributes.get("allowzero") == 0)


def _copying_zero(case: Case) -> str | None:
    return _ONNX_ONLY if _copies(case) else None


def _onnx_reshape(write: Writer, data: Value, *fed: Value) -> Value:
    allowzero = write.case.attributes.get("allowzero") or None
    write.require_opset(14 if allowzero else 13)
    return write("Reshape", data, parameter(write, "shape"), result=(), allowzero=allowzero)


def _infers(case: Case) -> bool:
    return INFERRED in case.attributes["shape"]


def _inferred_moved_last(case: Case) -> Shape:
    lengths = list(case.outputs[0].shape)
    inferred = lengths.pop(case.attributes["shape"].index(INFERRED))
    return (*lengths, inferred)


def _inferred_as_declared(case: Case) -> Shape:
    known = math.prod(n for n in case.attributes["shape"] if n > 0)
    declared = math.prod(map(abs, case.operands[0].declared_shape))
    at = case.attributes["shape"].index(INFERRED)
    return with_length(case.outputs[0].shape, at, declared // known)


def _reshape_sweep() -> Iterator[Call]:
    for target in ((120,), (8, 15), (5, 6, 4), (3, 2, 4, 5), (2, 1, 5, 3, 4), (2, 2, 1, 5, 3, 2)):
        yield call((2, 3, 4, 5), shape=target)
        for at in {0, len(target) - 1}:
            yield call((6, 20), shape=with_length(target, at, INFERRED))
    yield call((), shape=(1, 1))
    yield call((1,), shape=(INFERRED, 1))
    yield call((3, 5), shape=(3, 5))
    yield call((3, 0, 2), shape=(INFERRED, 3))
    yield call((3, 0, 2), shape=(6, 0), allowzero=0)
    yield call((2, 3, 4), shape=(0, 0, 2, 2), allowzero=0).but(dynamic=(0, 1))
    yield call((2, 3, 4), shape=(4, 0, INFERRED), allowzero=0).but(fed=("shape",), fed_type=I64)
    yield call((5, 3, 4), shape=(INFERRED, 6)).but(dynamic=(0,))
    yield call((2, 3, 4), shape=(8, 3)).but(fed=("shape",), fed_type=I64)


def _random_reshape(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream, 2)
    mixed = [shape[at] for at in stream.permutation(len(shape))]
    yield call(shape, shape=(INFERRED, *mixed[stream.integer(1, 2) :]))


RESHAPE = Movement(
    "reshape",
    reshape,
    forms=[
        tf(native("Reshape", "shape", Tshape=index_type), TYPES).unless(_copying_zero),
        tflite(native("RESHAPE", "shape"), TFLITE_ANY_TYPE).unless(_copying_zero),
        onnx(_onnx_reshape, TYPES),
        tosa(to_output_shape, TYPES).unless(_copying_zero),
    ],
    directed={
        "inferred": [call((2, 3, 7, 37), shape=(INFERRED, 2, 259))],
        "zero": [call((2, 3, 4), shape=(4, 0, INFERRED), allowzero=0)],
        "scalar": [call((1, 1), shape=())],
        "rank_5": [call((2, 3, 2, 1, 3), shape=(4, 9))],
        "empty": [call((0, 3, 4), shape=(3, 4, 0), allowzero=1)],
        "long": [call(LONG_COLUMN[::-1], shape=LONG_COLUMN)],
        "dynamic": [
            call((2, 3, 4), shape=(INFERRED, 6)).but(dynamic=(0,)),
            call((2, 3, 4), shape=(2, INFERRED, 2)).but(fed=("shape",)),
        ],
    },
    edges=call((6, 10), shape=(4, 15)),
    classic=lambda shape: [
        call(shape, shape=(math.prod(shape), 1)),
        call(shape, shape=(1, *shape[::-1])),
    ],
    classic_types=(F32, I32),
    random=_random_reshape,
    sweep=_reshape_sweep,
    is_noncanonical=keeps_static_shape,
    rules=[
        Rule(
            "size_unchecked",
            "the new shape holds another number of elements",
            [
                call((3, 4), shape=(5, 2)).but(outputs=((5, 2),)),
                call((3, 4), shape=(7, 2)).but(outputs=((7, 2),)),
                call((3, 4), shape=(5, 2)).but(fed=("shape",)),
            ],
            demanded_by=("tf", "tosa"),
        ),
        Rule(
            "inferred_length_unchecked",
            "no single length can be inferred",
            [call((3, 4), shape=shape) for shape in ((5, INFERRED), (INFERRED, INFERRED))],
            OUTSIDE_TOSA,
        ),
    ],
    faults=[
        *reshaping_faults(reshape),
        misshaping(
            "inferred_length_put_last",
            "a length of -1 is moved to the last axis",
            reshape,
            _inferred_moved_last,
            _infers,
        ),
        misshaping(
            "inferred_from_declared_shape",
            "a length of -1 is worked out as if the input's unknown lengths were 1",
            reshape,
            _inferred_as_declared,
            lambda case: _infers(case) and case.operands[0].dynamic,
            *UNKNOWN_LENGTH_REFUSED.exemptions,
        ),
        misshaping(
            "scalar_output_as_vector",
            "an empty list of lengths gives one axis of length 1",
            reshape,
            lambda case: case.outputs[0].shape or (1,),
        ),
        Fault(
            "zero_never_copies",
            "a 0 that should copy the input's length is taken as a length, and refused",
            refusing,
            lambda case: _copies(case) and case.operands[0].size,
            (only_formats(("onnx",), _ONNX_ONLY),),
        ),
        misshaping(
            "zero_always_copies",
            "a length of 0 is replaced by the input's",
            reshape,
            lambda case: tuple(
                n or input_shape(case)[at] for at, n in enumerate(case.outputs[0].shape)
            ),
            lambda case: case.attributes.get("allowzero"),
            only_formats(OUTSIDE_TOSA, "TOSA 1.0 has no empty tensors"),
        ),
    ],
)
