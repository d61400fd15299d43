"""Reading TFLite's and ONNX's nodes as calls of resize and resize3d."""

from functools import partial
from typing import Any

from verif.core.call import Call
from verif.core.rule import require
from verif.ops.kit.movement.reading import reals
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.resize.flags import FlagResize, Mode
from verif.ops.resize.forms import VOLUME_TYPES
from verif.ops.resize.onnx import CROP, NODE_ATTRIBUTES, POLICY, TRANSFORM, OnnxResize, VolumeResize
from verif.ops.resize.plan import plan_of

_NEWEST_OPSET = 22
"""That a call can state. Resize has not changed since."""
_CHANNELS_LAST = {4: "NHWC", 5: "NDHWC"}


def _read_tflite(mode: Mode, node: Reading) -> Call:
    require(node.spec(1).shape == (2,), "its size must be a height and a width")
    return node.call(
        FlagResize,
        0,
        mode=mode,
        size=node.integers(1),
        align_corners=node.flag("alignCorners", False),
        half_pixel=node.flag("halfPixelCenters", False),
    )


def _read_resize(kind: type[OnnxResize], node: Reading) -> Call:
    _only_if_of_kind(kind, node)
    stated = {name: node.attribute(name) for name in NODE_ATTRIBUTES}
    if node.opset <= 10:
        return _call(kind, node, **stated, scales=reals(node, 1), opset=10)
    roi, scales = reals(node, 1), reals(node, 2)
    sizes = node.integers(3) if node.has(3) else ()
    if stated[TRANSFORM] == CROP:
        require(not node.spec(0).quantization, "its extrapolation_value is no stored value")
        stated["roi"] = roi
    if scales:
        stated[POLICY] = None  # It applies only to sizes.
    opset = min(node.opset, _NEWEST_OPSET)
    return _call(kind, node, **stated, scales=scales or None, sizes=sizes or None, opset=opset)


def _read_upsample(kind: type[OnnxResize], node: Reading) -> Call:
    """Opset 10 renamed it to Resize, and allowed scales below 1."""
    _only_if_of_kind(kind, node)
    mode = node.attribute("mode", "nearest")
    scales = node.attribute("scales", ()) if node.opset < 9 else reals(node, 1)
    require(
        all(scale % 1 == 0 if mode == "nearest" else scale == 1 for scale in scales),
        "Upsample states no coordinates, so only nearest at whole scales has a result",
    )
    return _call(kind, node, mode=mode, scales=scales, opset=10)


def _only_if_of_kind(kind: type[OnnxResize], node: Reading) -> None:
    """resize takes any rank, and so also the volumes in types that resize3d lacks."""
    is_volume = len(node.spec(0).shape) == 5 and node.spec(0).dtype in VOLUME_TYPES
    node.only_if(is_volume == (kind is VolumeResize))


def _call(kind: type[OnnxResize], node: Reading, **stated: Any) -> Call:
    """A node has no layout. Where channels come last, stating that gives other formats a model."""
    call = node.call(kind, 0, **stated)
    rank = len(call.attributes.infer(call).shape)
    resized = {axis.index for axis in plan_of(call).axes if not axis.is_identity}
    is_last = resized == set(range(1, rank - 1))
    return call.with_attributes(layout=_CHANNELS_LAST.get(rank)) if is_last else call


def _in_onnx(kind: type[OnnxResize]) -> list[Reader]:
    return [
        Reader("onnx", "Resize", partial(_read_resize, kind)),
        Reader("onnx", "Upsample", partial(_read_upsample, kind)),
    ]


IMAGE_READERS = [
    Reader("tflite", "RESIZE_BILINEAR", partial(_read_tflite, "bilinear")),
    Reader("tflite", "RESIZE_NEAREST_NEIGHBOR", partial(_read_tflite, "nearest")),
    *_in_onnx(OnnxResize),
]
VOLUME_READERS = _in_onnx(VolumeResize)
