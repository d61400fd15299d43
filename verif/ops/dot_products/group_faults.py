"""Faults of a convolution in groups."""

from collections.abc import Callable

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Fault, only_kernels
from verif.ops.dot_products.convolution import RIGHT
from verif.ops.dot_products.reference import DotProduct, Multiply, sum_scale
from verif.ops.kit.types import QI8, QI16


def _is_grouped(case: Case) -> bool:
    return bool(case.attributes.group_count > 1)


def _of_first_group(case: Case, by_channel: Array) -> Array:
    """Along the first axis."""
    width = len(by_channel) // case.attributes.group_count
    return np.asarray(by_channel[np.arange(len(by_channel)) % width])


def _misreading_input(name: str, explanation: str, change: Callable[[Case, Array], Array]) -> Fault:
    """`change` takes and gives the numbers of the input's channels."""

    def contract(case: Case, multiply: Multiply, image: Array, weights: Array) -> Array:
        channels = change(case, np.arange(image.shape[-1]))
        return RIGHT.contract(case, multiply, image[..., channels], weights)

    return Fault(name, explanation, DotProduct(contract).run, _is_grouped)


GROUP_FAULTS = (
    _misreading_input(
        "group_input_not_advanced", "every group reads the first one's input", _of_first_group
    ),
    _misreading_input(
        "groups_interleaved",
        "the input's channels are dealt out to the groups in turn",
        lambda case, channels: channels.reshape(-1, case.attributes.group_count).T.ravel(),
    ),
    RIGHT.misreading_weights(
        "group_weights_not_advanced",
        "every group has the first one's weights",
        _of_first_group,
        _is_grouped,
    ),
    RIGHT.fault(
        "group_bias_not_advanced",
        "every group has the first one's bias",
        lambda case: _is_grouped(case) and len(case.operands) > 2,
        add_bias=lambda case, sums, bias: sums + _of_first_group(case, bias),
    ),
)
GROUP_SCALES = RIGHT.fault(
    "group_scales_not_advanced",
    "every group has the first one's scales",
    lambda case: _is_grouped(case) and len(sum_scale(case)) > 1,
    scale=lambda case: _of_first_group(case, sum_scale(case)),
).within(only_kernels((QI8, QI16), "it is tested where the weights are signed by default"))
