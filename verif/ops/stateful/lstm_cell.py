"""lstm_cell: one step of an LSTM in each invocation. TFLite calls it LSTM."""

from verif.core.graph import Value
from verif.ops.kit.nodes.forms import tflite
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import F32, QI8
from verif.ops.stateful import family, lstm_family
from verif.ops.stateful.lstm_operands import Lstm


def _tflite(write: Writer[Lstm], *operands: Value) -> Value:
    version = family.hybrid_version(write.case, 3, 4)
    return lstm_family.node(write, "LSTM", *operands, version=version, options="LSTMOptions")


LSTM_CELL = lstm_family.lstm(
    "lstm_cell", rank=2, attributes=Lstm, forms=[tflite(_tflite, {F32: 1, QI8: 1}).named("LSTM")]
)
