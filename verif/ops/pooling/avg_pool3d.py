"""avg_pool3d: the mean of each window of a volume."""

from verif.ops.kit.types import FLOATS, QI8, QU8
from verif.ops.pooling import avg_pool2d
from verif.ops.pooling.forms import named_padding_only, onnx_pool, tf_pool3d
from verif.ops.pooling.other_ranks import TF_CROPS_VOLUME, at_rank

AVG_POOL3D = at_rank(
    avg_pool2d.AVG_POOL2D,
    3,
    [tf_pool3d("AvgPool3D"), onnx_pool("AveragePool", (*FLOATS, QI8, QU8))],
).extended(
    defects=[TF_CROPS_VOLUME],
    exemptions=[named_padding_only("tf", "overhang_counted", "padding_never_counted")],
)
