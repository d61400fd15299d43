"""avg_pool1d: the mean of each window of a sequence."""

from verif.ops.kit.types import FLOATS, QI8, QU8
from verif.ops.pooling import avg_pool2d
from verif.ops.pooling.forms import onnx_pool
from verif.ops.pooling.other_ranks import at_rank

AVG_POOL1D = at_rank(avg_pool2d.AVG_POOL2D, 1, [onnx_pool("AveragePool", (*FLOATS, QI8, QU8))])
