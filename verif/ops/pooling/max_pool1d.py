"""max_pool1d: the largest element of each window of a sequence."""

from verif.ops.kit.types import FLOATS, I8, QI8, QU8, U8
from verif.ops.pooling import max_pool2d
from verif.ops.pooling.forms import onnx_pool
from verif.ops.pooling.other_ranks import at_rank

MAX_POOL1D = at_rank(max_pool2d.MAX_POOL2D, 1, [onnx_pool("MaxPool", (*FLOATS, I8, U8, QI8, QU8))])
