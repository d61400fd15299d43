"""What layer_norm and rms_norm share: lines that run from an axis to the last."""

from collections.abc import Callable, Sequence
from typing import Any

from verif.core.call import Call
from verif.core.fault import Fault
from verif.core.tensor import TensorSpec
from verif.ops.kit.calls import input_shape
from verif.ops.kit.nodes.forms import onnx
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.operator import Operator
from verif.ops.normalization import family
from verif.ops.normalization.faults import last_axis_alone
from verif.ops.normalization.lines import Lines, along
from verif.ops.normalization.reference import Standardization, WithStash


class Trailing(WithStash):
    axis: int = -1
    """The first of the axes that are normalized together. Negative counts from the end."""


def trailing_lines(call: Call[Trailing]) -> Lines:
    shape = input_shape(call)
    return along(shape, range(len(shape))[call.attributes.axis :])


def checked_result(call: Call) -> TensorSpec:
    family.require_axes(call, call.attributes.axis)
    family.require_broadcasting(call)
    family.require_elements(trailing_lines(call))
    return family.like_input(call)


def _read_onnx(node: Reading) -> Call:
    call = node.call(
        node.kind,
        *node.take_all(),
        axis=node.attribute("axis"),
        epsilon=node.attribute("epsilon"),
        stash_type=family.read_stash(node),
    )
    count = 3 if node.has_output(2) else 2 if node.has_output(1) else None
    return call.with_attributes(output_count=count)


def over_trailing_axes(
    name: str,
    right: Standardization,
    *,
    onnx_op: str,
    opset: int,
    call: Callable[..., Call],
    faults: Sequence[Fault],
    **own: Any,
) -> Operator:
    """`call` gives the usual call for a shape."""
    form = onnx(
        onnx_op,
        family.ALL_FLOATS,
        opset=opset,
        axis=family.stated("axis"),
        epsilon=family.stated("epsilon"),
        stash_type=family.stated_stash,
    )
    return family.standardizing(
        name,
        right,
        forms=[form],
        readers=[Reader("onnx", onnx_op, _read_onnx)],
        sized=lambda count, length: call((count, length)),
        rules=[family.AXIS_IN_RANGE, family.PARAMETERS_BROADCAST],
        faults=[last_axis_alone(right), *faults],
        **own,
    )
