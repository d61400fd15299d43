"""What the catalogue is written with: replaced steps, conditions and exemptions."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.fault import Exemption, Fault, only_formats
from verif.core.tensor import Shape
from verif.core.fault import Condition
from verif.ops.resize.conventions import convention, plan_for
from verif.ops.resize.plan import Axis, Plan
from verif.ops.resize.reference import Positions, Steps

Planner = Callable[[Case], Plan]
TRANSFORM = "coordinate_transformation_mode"

ONNX_ONLY = (
    only_formats(["onnx"], "only ONNX has this setting"),
    Exemption(
        "ONNX has no quantized Resize: those models run the plain integer type",
        lambda dtype, _: dtype.is_quantized,
    ),
)
TOSA_ONLY = only_formats(["tosa"], "only TOSA has these parameters")
TOSA_BOUND = Exemption(
    "TOSA's bound for float bilinear accepts it",
    lambda dtype, format_name: dtype.is_float and format_name == "tosa",
)


def planned(case: Case, **misread: Any) -> Plan:
    """The case's plan, as if the attributes had the given values. None omits one."""
    return _plan(case.operands[0].shape, tuple({**case.attributes, **misread}.items()))


@lru_cache(maxsize=8192)  # Most faults ask for the same plan.
def _plan(shape: Shape, attributes: tuple[tuple[str, Any], ...]) -> Plan:
    return plan_for(shape, {name: value for name, value in attributes if value is not None})


CORRECT = Steps(plan=planned)


def fault(
    name: str,
    explanation: str,
    applies: Condition,
    *exemptions: Exemption,
    report: str | None = None,
    **steps: Any,
) -> Fault:
    """The reference with some steps replaced. `report` is a path on GitHub."""
    address = report and f"https://github.com/{report}"
    return Fault(name, explanation, replace(CORRECT, **steps).run, applies, exemptions, address)


def onnx_fault(name: str, explanation: str, applies: Condition, **rest: Any) -> Fault:
    return fault(name, explanation, applies, *ONNX_ONLY, **rest)


def reading(**attributes: Any) -> Planner:
    return lambda case: planned(case, **attributes)


def changing(**fields: Any) -> Planner:
    return lambda case: replace(planned(case), **fields)


def each_axis(change: Callable[[Axis], Axis]) -> Planner:
    return lambda case: with_axes(case, *map(change, planned(case).axes))


def with_axes(case: Case, *axes: Axis) -> Plan:
    """The case's plan with these axes in place of those of the same index."""
    plan, changed = planned(case), {axis.index: axis for axis in axes}
    return replace(plan, axes=tuple(changed.get(axis.index, axis) for axis in plan.axes))


def transform_of(case: Case) -> str | None:
    """By ONNX's names. TOSA states none, and the two flags together have no name."""
    attributes = case.attributes
    match convention(attributes), attributes.get("align_corners"), attributes.get("half_pixel"):
        case "onnx", _, _ if attributes["opset"] > 10:
            return str(attributes.get(TRANSFORM, "half_pixel"))
        case "flags", False, half:
            return "half_pixel" if half else "asymmetric"
        case "flags", True, False:
            return "align_corners"
    return None


def transformed(transform: str) -> Planner:
    """Each convention reads its own attributes of these."""
    flags = {name: name == transform for name in ("align_corners", "half_pixel")}
    return reading(**flags, **{TRANSFORM: transform})


def uses(*transforms: str) -> Condition:
    return lambda case: transform_of(case) in transforms


def states(name: str) -> Condition:
    return lambda case: case.attributes.get(name)


def both(first: Condition, second: Condition) -> Condition:
    return lambda case: first(case) and second(case)


def any_axis(condition: Callable[[Axis], object]) -> Condition:
    return lambda case: any(map(condition, planned(case).axes))


def picks(case: Case) -> bool:
    return bool(case.attributes.get("mode", "nearest") == "nearest")


def blends(case: Case) -> bool:
    return not picks(case)


def is_cubic(case: Case) -> bool:
    return case.attributes.get("mode") == "cubic"


def is_linear(case: Case) -> bool:
    return blends(case) and not is_cubic(case)


def is_antialiased(case: Case) -> bool:
    return "antialias" in case.attributes and planned(case).is_antialiased


def of_type(*types: DType) -> Condition:
    return lambda case: case.dtype in types


def positions(coordinates: Array) -> Positions:
    whole = np.floor(coordinates)
    return Positions(whole.astype(np.int64), coordinates - whole)


crops = uses("tf_crop_and_resize")
moves = any_axis(lambda axis: not axis.is_identity)
shrinks = any_axis(lambda axis: axis.count < axis.length)
