"""The tables of svdf."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from verif.core.call import USUAL_DATA, Call
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.rule import Rule
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.quantization import quantized, spanning
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32, I32, QI8, QI16
from verif.ops.stateful.family import SHAPES_AGREE, constant
from verif.ops.stateful.svdf_reference import Svdf
from verif.ops.stateful.values import COUNTING, PAUSES, WIDE

RANK_DIVIDES = Rule(
    "the rank must be positive, and divide the number of filters",
    ("tflite",),
    fault="rank_unchecked",
    types=[F32],
)


class _Types(NamedTuple):
    data: DType
    feature_weights: DType
    time_weights: DType
    bias: DType


_FLOAT = _Types(F32, F32, F32, F32)
_HYBRID = _Types(F32, QI8, QI8, F32)
_STATE_16 = _Types(QI8, QI8, QI16, I32)
_STATE_8 = _Types(QI8, QI8, QI8, I32)


class _Size(NamedTuple):
    batch: int = 2
    features: int = 7
    units: int = 9
    rank: int = 1
    memory: int = 4


_USUAL = _Size()
_SIZES = (
    _Size(1, 1, 1, 1, 1),
    _Size(1, 3, 19, 1, 2),
    _Size(3, 5, 6, 2, 3),
    _Size(2, 17, 5, 3, 5),
    _Size(1, 33, 17, 2, 9),
    _Size(4, 8, 1, 8, 4),
    _Size(5, 16, 8, 1, 1),
    _Size(1, 4, 4, 1, 17),
)
_KEYWORD_SPOTTING = _Size(1, 96, 64, 1, 8)


def _call(types: _Types, size: _Size = _USUAL, bias: bool = True, **stated: Any) -> Call[Svdf]:
    """LiteRT's integer kernel insists on relu."""
    filters = size.units * size.rank
    operands = (
        TensorSpec(types.data, (size.batch, size.features)),
        constant(types.feature_weights, filters, size.features),
        constant(types.time_weights, filters, size.memory),
        *[constant(types.bias, size.units)] * bias,
    )
    usual: dict[str, Any] = {"activation": "relu"} if types.data is QI8 else {}
    usual |= {"rank": size.rank} if size.rank > 1 else {}
    return Call(types.data, operands, Svdf(**usual | stated))


def _past_the_memory(call: Call) -> Call:
    """The first input leaves the state again."""
    return call.invoked(call.operands[2].shape[-1] + 1)


def _counting(types: _Types) -> Call:
    """Inputs of 1, 2, 3 and 4 give 4, 11, 20 and 30."""
    call = _call(types, _Size(1, 1, 1, 1, 4)).but(data=COUNTING)
    if types is _FLOAT:
        return call
    whole = quantized(QI8, (), 1).quantization
    for position in range(3):
        call = call.with_operand(position, quantization=whole)
    return call.with_attributes(state_scale=1.0).but(outputs=(quantized(QI8, (), 1, -128),))


def _directed() -> Iterator[Call]:
    for types in (_FLOAT, _STATE_16):
        yield from (_call(types, size) for size in (*_SIZES, _KEYWORD_SPOTTING))
        yield _call(types, bias=False, rank=1)
        yield _call(types).but(data=WIDE)
        yield _call(types).with_operand(0, dynamic=(0,))
    for types in (_FLOAT, _HYBRID, _STATE_16):
        yield _call(types).but(data=PAUSES)
    for name in ("none", "relu", "relu_n1_to_1", "relu6", "tanh"):
        yield _call(_FLOAT, activation=name).but(
            data=WIDE if name in ("relu", "relu6") else USUAL_DATA
        )
    for size in _SIZES[2:5]:
        yield _call(_HYBRID, size)
        yield _call(_HYBRID, size, asymmetric_quantize_inputs=True, activation="relu")
    yield _call(_FLOAT, asymmetric_quantize_inputs=False)

    yield _call(_STATE_16, state_scale=2.0**-15).variant("state_saturates")
    yield _call(_STATE_16, state_scale=2.0**-4).variant("coarse_state")
    yield _call(_STATE_16).variant("signed_output", outputs=(spanning(QI8, (), -2, 3),))
    yield _call(_STATE_16, activation="none")
    yield _call(_STATE_8, _Size(2, 7, 9, 2, 6), activation="none")
    yield _call(_STATE_8, state_scale=2.0**-4, state_zero_point=-37).variant("state_offset")
    narrow = _call(_STATE_8, state_scale=2.0**-7, state_zero_point=50)
    yield narrow.variant("state_offset_saturates")


def _refusals() -> Iterator[Call]:
    call = _call(_FLOAT).with_outputs((2, 9))
    yield call.with_attributes(rank=0).breaking(RANK_DIVIDES)
    yield call.with_attributes(rank=2).breaking(RANK_DIVIDES)
    yield call.with_operand(1, shape=(9, 6)).breaking(SHAPES_AGREE)
    yield call.with_operand(2, shape=(8, 4)).breaking(SHAPES_AGREE)
    yield call.with_operand(3, shape=(10,)).variant("long_bias").breaking(SHAPES_AGREE)


def calls(operator: Operator) -> Iterator[Call]:
    yield from (_past_the_memory(call).tagged("directed") for call in _directed())
    for types in (_FLOAT, _STATE_16, _STATE_8):
        yield _counting(types).invoked(4).tagged("directed")
    for types in (_FLOAT, _STATE_16):
        yield _call(types, _SIZES[3]).tagged("directed")
        yield _call(types, _Size(259, 3, 2, 1, 2)).invoked(2).tagged("long")
    yield from _refusals()


def random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    size = _Size(*(stream.integer(1, most) for most in (3, 40, 20, 3, 6)))
    return (_past_the_memory(_call(types, size)) for types in (_FLOAT, _HYBRID, _STATE_16))
