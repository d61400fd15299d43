"""unidirectional_sequence_rnn: a plain RNN over a sequence, continued in each invocation."""

from verif.ops.stateful.faults import sequence_faults
from verif.ops.stateful.rnn_family import LAYER, SequenceRnn, rnn

UNIDIRECTIONAL_SEQUENCE_RNN = rnn(
    "unidirectional_sequence_rnn",
    "UNIDIRECTIONAL_SEQUENCE_RNN",
    "SequenceRNNOptions",
    rank=3,
    attributes=SequenceRnn,
    faults=sequence_faults(LAYER),
)
