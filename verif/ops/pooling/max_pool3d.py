"""max_pool3d: the largest element of each window of a volume."""

from verif.ops.kit.types import FLOATS, I8, QI8, QU8, U8
from verif.ops.pooling import max_pool2d
from verif.ops.pooling.forms import named_padding_only, onnx_pool, tf_pool3d
from verif.ops.pooling.other_ranks import TF_CROPS_VOLUME, at_rank

MAX_POOL3D = at_rank(
    max_pool2d.MAX_POOL2D,
    3,
    [tf_pool3d("MaxPool3D"), onnx_pool("MaxPool", (*FLOATS, I8, U8, QI8, QU8))],
).extended(defects=[TF_CROPS_VOLUME], exemptions=[named_padding_only("tf")])
