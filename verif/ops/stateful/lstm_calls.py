"""The tables of both LSTM operators."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from verif.core.call import Call
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.quantization import spanning
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32, QI8, QI16
from verif.ops.stateful.family import SHAPES_AGREE, constant
from verif.ops.stateful.lstm_operands import CLIPS_NOT_NEGATIVE, Lstm, SequenceLstm, Size, forms_of
from verif.ops.stateful.values import PAUSES, WIDE

_USUAL = Size(5, 8, 8)
_PROJECTED = Size(5, 9, 6)
_SIZES = (Size(1, 1, 1), Size(3, 2, 2), Size(17, 19, 19), Size(33, 4, 4))
_PROJECTING = {"projection": True, "projection_bias": True}
_EVERYTHING = {"cifg": True, "peepholes": True, "layer_norm": True, **_PROJECTING}


class Table(NamedTuple):
    """Makes the calls of one type, for a sequence or for one step."""

    is_sequence: bool
    dtype: DType
    matrices: DType

    def call(
        self, size: Size = _USUAL, batch: int = 2, steps: int = 2, **stated: Any
    ) -> Call[Lstm]:
        leading = (steps, batch) if stated.get("time_major") else (batch, steps)
        x = TensorSpec(self.dtype, (*(leading if self.is_sequence else [batch]), size.features))
        call = Call(self.dtype, (x,), (SequenceLstm if self.is_sequence else Lstm)(**stated))
        forms = forms_of(call, size, self.matrices)
        return call.but(operands=(x, *(constant(dtype, *shape) for _, shape, dtype in forms)))


def _plain(table: Table) -> Iterator[Call]:
    yield table.call()
    yield table.call(_SIZES[2], batch=1, cell_clip=0.25)
    yield table.call(batch=3).but(data=PAUSES)
    if table.dtype.is_quantized:
        yield table.call(cell_scale=2.0**-15).but(data=WIDE).variant("cell_saturates")


def _variants(table: Table) -> Iterator[Call]:
    yield table.call(cifg=True)
    yield table.call(peepholes=True)
    yield table.call(Size(5, 4, 4), layer_norm=True)
    yield table.call(_PROJECTED, projection=True)
    yield table.call(Size(4, 5, 11), **_PROJECTING)
    clipped = table.call(_PROJECTED, projection_clip=0.125, **_PROJECTING)
    yield _with_output(clipped, -1, 1.004) if table.dtype is QI8 else clipped
    yield table.call(Size(6, 16, 16), cell_clip=0.5, **_EVERYTHING)


def _with_output(call: Call, low: float, high: float) -> Call:
    return call.but(outputs=(spanning(call.dtype, (), low, high),))


def _in_float(table: Table) -> Iterator[Call]:
    for activation in ("none", "relu", "relu_n1_to_1", "relu6", "tanh"):
        yield table.call(activation=activation)
    yield table.call(projection_clip=0.125, cell_clip=0.0)
    yield table.call(_PROJECTED, peepholes=True, projection=True, projection_clip=0.0)
    absent = ("cifg", "peepholes", "layer_norm", "projection", "projection_bias")
    yield table.call().with_attributes(**dict.fromkeys(absent, False))
    yield table.call().but(data=WIDE)
    hybrid = table._replace(matrices=QI8)
    yield hybrid.call(asymmetric_quantize_inputs=False).but(data=PAUSES)
    yield hybrid.call(_SIZES[2], asymmetric_quantize_inputs=True)
    yield hybrid.call(_PROJECTED, cifg=True, peepholes=True, **_PROJECTING)
    yield hybrid.call(layer_norm=True, steps=1)


def _in_8_bits(table: Table) -> Iterator[Call]:
    for bits in (9, 12, 13):
        yield table.call(cell_scale=2.0**-bits, cell_clip=10.0).variant(f"cell{bits}")
    yield _with_output(table.call(), -0.1, 0.3).variant("output_saturates")
    yield table.call(_PROJECTED, hidden_zero_point=-9, **_PROJECTING).variant("hidden_offset")
    yield table.call(_PROJECTED, peepholes=True, projection=True)
    yield table.call(layer_norm=True, gate_scales=(2.0**-14,) * 4).variant("gates_saturate")


def _sequences(table: Table) -> Iterator[Call]:
    yield table.call(batch=3, time_major=True)
    if table.dtype is QI16:
        return
    yield table.call(batch=1, steps=4, time_major=False)
    yield table.call(Size(6, 16, 16), steps=1, batch=3, time_major=True, **_EVERYTHING)
    yield table.call().with_operand(0, dynamic=(1,))
    if table.dtype is F32:
        yield table.call(diagonal_recurrent=True)
        yield table._replace(matrices=QI8).call(diagonal_recurrent=True, time_major=True)


def _refusals(table: Table) -> Iterator[Call]:
    call = table.call()
    call = call.with_outputs((*call.operands[0].shape[:-1], _USUAL.outputs))
    yield call.with_attributes(cell_clip=-1.0).breaking(CLIPS_NOT_NEGATIVE)
    yield call.with_attributes(projection_clip=-1.0).breaking(CLIPS_NOT_NEGATIVE)
    yield call.with_operand(2, shape=(8, 4)).variant("narrow_weights").breaking(SHAPES_AGREE)
    yield call.with_operand(10, shape=(9,)).variant("long_bias").breaking(SHAPES_AGREE)


def _tables(operator: Operator) -> list[Table]:
    is_sequence = operator.attributes is SequenceLstm
    return [Table(is_sequence, each, F32 if each is F32 else QI8) for each in operator.types]


def calls(operator: Operator) -> Iterator[Call]:
    for table in _tables(operator):
        directed = [*_plain(table), *(_sequences(table) if table.is_sequence else ())]
        if table.dtype is not QI16:
            directed += (*map(table.call, _SIZES), *_variants(table))
            directed += _in_float(table) if table.dtype is F32 else _in_8_bits(table)
            yield table.call(steps=5).tagged("directed")
        yield from (
            call.invoked(3 if table.is_sequence else 4).tagged("directed") for call in directed
        )
        yield table.call(Size(2, 2, 2), batch=259, steps=1).invoked(2).tagged("long")
    yield from _refusals(_tables(operator)[0])


def random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    features, cells, batch, steps = (stream.integer(1, most) for most in (24, 20, 3, 2))
    stated = {name: True for name in ("cifg", "peepholes") if not stream.integer(0, 2)}
    for table in _tables(operator):
        own = {} if table.dtype is QI16 else stated
        yield table.call(Size(features, cells, cells), batch, steps, **own).invoked(2)
