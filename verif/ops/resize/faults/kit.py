"""What the catalogue is written with: replaced steps, conditions and exemptions."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.fault import Condition, Exemption, Fault, only_formats
from verif.ops.resize.onnx import CROP
from verif.ops.resize.plan import Axis, Convention, Plan, plan_for, plan_of
from verif.ops.resize.reference import EXACT, Positions

Planner = Callable[[Case], Plan]
QUANTIZED = [dtype for dtype in DType if dtype.is_quantized]
ONNX_ONLY = (
    only_formats(["onnx"], "only ONNX has this setting"),
    Exemption("ONNX has no quantized Resize: those models run the plain integer type", QUANTIZED),
)
TOSA_BOUND = Exemption(
    "TOSA's bound for float bilinear accepts it", [t for t in DType if t.is_float], ["tosa"]
)


def misread(case: Case[Convention], **attributes: Any) -> Plan:
    """The plan, as if the attributes had these values. None omits one."""
    return plan_for(case.operands[0].shape, case.attributes.but(**attributes))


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
    return Fault(name, explanation, replace(EXACT, **steps).run, applies, exemptions, address)


def onnx_fault(name: str, explanation: str, applies: Condition, **rest: Any) -> Fault:
    return fault(name, explanation, applies, *ONNX_ONLY, **rest)


def reading(**attributes: Any) -> Planner:
    return lambda case: misread(case, **attributes)


def changing(**fields: Any) -> Planner:
    return lambda case: replace(plan_of(case), **fields)


def each_axis(
    change: Callable[[Axis], Axis], where: Callable[[Axis], object] = lambda axis: True
) -> Planner:
    return lambda case: with_axes(case, *map(change, filter(where, plan_of(case).axes)))


def with_axes(case: Case, *axes: Axis) -> Plan:
    """The case's plan with these axes in place of those of the same index."""
    plan, changed = plan_of(case), {axis.index: axis for axis in axes}
    return replace(plan, axes=tuple(changed.get(axis.index, axis) for axis in plan.axes))


def transformed(transform: str) -> Planner:
    return lambda case: plan_for(case.operands[0].shape, case.attributes.with_transform(transform))


def uses(*transforms: str) -> Condition:
    return lambda case: case.attributes.transform in transforms


def states(name: str) -> Condition:
    return lambda case: case.attributes.stated.get(name)


def both(first: Condition, second: Condition) -> Condition:
    return lambda case: first(case) and second(case)


def any_axis(condition: Callable[[Axis], object]) -> Condition:
    return lambda case: any(map(condition, plan_of(case).axes))


def in_mode(*modes: str) -> Condition:
    return lambda case: case.attributes.mode in modes


def is_plain_linear(case: Case) -> object:
    return is_linear(case) and not is_antialiased(case)


def is_antialiased(case: Case) -> bool:
    return plan_of(case).is_antialiased


def of_type(*types: DType) -> Condition:
    return lambda case: case.dtype in types


def positions(coordinates: Array) -> Positions:
    whole = np.floor(coordinates)
    return Positions(whole.astype(np.int64), coordinates - whole)


picks, blends = in_mode("nearest"), in_mode("linear", "bilinear", "cubic")
is_linear, is_cubic = in_mode("linear", "bilinear"), in_mode("cubic")
crops = uses(CROP)
moves = any_axis(lambda axis: not axis.is_identity)
shrinks = any_axis(lambda axis: axis.count < axis.length)
