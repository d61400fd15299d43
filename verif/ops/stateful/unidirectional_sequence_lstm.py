"""unidirectional_sequence_lstm: an LSTM over a sequence, which goes on in the next invocation."""

from verif.core.graph import Value
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.nodes.forms import tflite
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import F32, QI8, QI16
from verif.ops.stateful import family, lstm_family, lstm_kernels
from verif.ops.stateful.faults import sequence_faults
from verif.ops.stateful.integers import in_tflite_micro
from verif.ops.stateful.layer import is_hybrid
from verif.ops.stateful.lstm_operands import SequenceLstm, is_plain
from verif.ops.stateful.lstm_reference import LAYER

_OP = "UNIDIRECTIONAL_SEQUENCE_LSTM"


def _tflite(write: Writer[SequenceLstm], *operands: Value) -> Value:
    is_diagonal = write.attributes.diagonal_recurrent
    version = 4 if is_diagonal else family.hybrid_version(write.case, 2, 3)
    return lstm_family.node(
        write,
        _OP,
        *operands,
        version=5 if write.case.dtype is QI16 else version,
        options="UnidirectionalSequenceLSTMOptions",
        diagonalRecurrentTensors=is_diagonal,
    )


UNIDIRECTIONAL_SEQUENCE_LSTM = lstm_family.lstm(
    "unidirectional_sequence_lstm",
    _OP,
    rank=3,
    attributes=SequenceLstm,
    forms=[tflite(_tflite, {F32: 1, QI8: 1, QI16: 5}).named(_OP)],
    format_answers=[
        FormatAnswer(
            "tflite_micro",
            "tflite",
            "TFLM's fixed point, whose sigmoid and tanh are tables",
            in_tflite_micro(lstm_kernels.micro),
        )
    ],
    faults=sequence_faults(LAYER),
    defects=[
        family.micro_defect(
            "lstm_plain_only",
            "there are no CIFG, peepholes, projection, layer norm or diagonal weights",
            lambda case: not is_plain(case) or case.attributes.diagonal_recurrent,
            "gap",
        ),
        family.micro_defect(
            "lstm_hybrid_unchecked",
            "the 8-bit weights of an f32 LSTM are read as floats, and overrun",
            is_hybrid,
            "unsafe",
        ),
        family.micro_defect(
            "lstm_only_tanh",
            "an LSTM with another activation than tanh aborts",
            lambda case: case.attributes.activation != "tanh",
            "unsafe",
        ),
    ],
)
