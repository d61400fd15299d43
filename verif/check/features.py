"""What a case can ask of a device beyond its operator and type, under the device file's names."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from verif.core.case import INVOCATIONS, NONCANONICAL, RUNTIME_PARAMETERS, Case
from verif.core.dag import GRAPH
from verif.suite.read import StoredCase


class Feature(NamedTuple):
    description: str
    is_used_by: Callable[[Case], bool]


def _is_requantized(case: Case) -> bool:
    quantized = (spec for spec in (*case.inputs, *case.outputs) if spec.quantization)
    return len({spec.quantization for spec in quantized}) > 1


def _is_per_axis(case: Case) -> bool:
    specs = (*case.operands, *case.outputs)
    return any(spec.quantization and spec.quantization.axis is not None for spec in specs)


def _is_in_blocks(case: Case) -> bool:
    specs = (*case.operands, *case.outputs)
    return any(spec.quantization and spec.quantization.block_size for spec in specs)


FEATURES = {
    "dynamic_shapes": Feature(
        "a dynamic shape", lambda case: any(s.dynamic for s in (*case.operands, *case.outputs))
    ),
    "empty_tensors": Feature(
        "an empty tensor", lambda case: any(not s.size for s in (*case.operands, *case.outputs))
    ),
    "runtime_parameters": Feature(
        "a parameter given at run time", lambda case: RUNTIME_PARAMETERS in case.tags
    ),
    "noncanonical_forms": Feature(
        "a form that no converter emits", lambda case: NONCANONICAL in case.tags
    ),
    "requantization": Feature("a change of scale or zero point", _is_requantized),
    "per_axis_quantization": Feature("quantization along an axis", _is_per_axis),
    "block_quantization": Feature("quantization in blocks", _is_in_blocks),
    "invocations": Feature(
        "several invocations of one loaded model",
        lambda case: case.invocations > 1 or INVOCATIONS in case.tags,
    ),
    "graphs": Feature("a graph", lambda case: GRAPH in case.tags),
    "refusals": Feature("refusing an illegal model", lambda case: case.expects_refusal),
}


def special_values(stored: StoredCase) -> set[str]:
    """Those that the case's operands or its primary answer hold."""
    case = stored.case
    pairs = []
    if any(spec.dtype.is_float for spec in case.operands):
        pairs += list(zip(case.operands, stored.operands(), strict=True))
    if not case.expects_refusal and any(spec.dtype.is_float for spec in case.outputs):
        pairs += zip(case.outputs, stored.answers(None)[0].values, strict=True)
    found = set()
    for dtype, values in ((spec.dtype, values) for spec, values in pairs if spec.dtype.is_float):
        sizes = np.abs(dtype.to_real(values))
        marks = {
            "nan": np.isnan(sizes),
            "infinity": np.isinf(sizes),
            "subnormal": (sizes > 0) & (sizes < dtype.smallest_normal),
        }
        found |= {name for name, marked in marks.items() if marked.any()}
    return found
