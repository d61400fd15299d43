"""rnn_cell: one step of a plain RNN in each invocation. TFLite calls it RNN."""

from verif.ops.stateful.rnn_family import Rnn, rnn

RNN_CELL = rnn("rnn_cell", "RNN", "RNNOptions", rank=2, attributes=Rnn)
