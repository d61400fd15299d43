"""The calls that are tested, in each convention."""

from collections.abc import Iterator

from verif.core.call import Call
from verif.ops.kit.operator import Operator
from verif.ops.resize.calls import flags, onnx, refusals, tosa

__all__ = ["flags", "image_calls", "onnx", "volume_calls"]


def image_calls(operator: Operator) -> Iterator[Call]:
    yield from flags.all_calls()
    yield from onnx.image_calls()
    yield from tosa.all_calls()
    yield from refusals.of_images()


def volume_calls(operator: Operator) -> Iterator[Call]:
    yield from onnx.volume_calls()
    yield from refusals.of_volumes()
