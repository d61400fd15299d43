"""A vendor's GridSampleV2: ONNX's GridSample with a layout flag and a scheduling hint."""

from typing import Literal

from verif.plugin import (
    Attributes,
    DType,
    Exemption,
    Fault,
    Rule,
    built_in,
    custom,
    dialect,
    filled_in,
)

_BASE = built_in("grid_sample")
_GridKind = _BASE.attributes.fields()["grid"].type
_SHARED = ("mode", "padding_mode", "align_corners", "grid")
_IS_FLAG = Rule(
    "channel_last must be 0 or 1", demanded_by=("onnx",), fault="channel_last_unchecked"
)


class GridSampleV2(Attributes):
    mode: Literal["linear", "nearest", "cubic"] = "linear"
    padding_mode: Literal["zeros", "border", "reflection"] = "zeros"
    align_corners: Literal[0, 1] = 0
    channel_last: int = filled_in(0)
    """1 if the input and the output have their channels last, and 0 if first."""
    scheduler_mode: int = filled_in(0)
    """How the work is spread over the cores. It must not change the result."""
    grid: _GridKind = "spread"
    """How the grid's values are drawn. It is no part of the node."""


def _shared(call):
    return {name: call.attributes.stated.get(name) for name in _SHARED}


def _to_base(call):
    flag = call.attributes.channel_last
    if not call.expects_refusal:
        _IS_FLAG.require(flag in (0, 1))
    layout = {4: "NHWC", 5: "NDHWC"}.get(len(call.operands[0].shape), "NHWC")
    return _BASE.attributes(**_shared(call), opset=20, layout=layout if flag == 1 else None)


def _from_base(case):
    """The node follows opset 20, so the cases of other opsets would add nothing."""
    if case.attributes.opset != 20:
        return None
    return GridSampleV2(**_shared(case), channel_last=int(case.attributes.channels_last))


_DIALECT = dialect(
    _BASE,
    "grid_sample_v2",
    GridSampleV2,
    [custom("onnx", "GridSampleV2", [DType.F32, DType.F16], domain="com.example.npu", grid=None)],
    to_base=_to_base,
    from_base=_from_base,
)


def _calls(operator):
    inherited = list(_DIALECT.calls(operator))
    yield from inherited
    for call in inherited:
        if "batch" in call.tags or "channels" in call.tags:
            for mode in (1, 2, -1):
                scheduled = call.with_attributes(scheduler_mode=mode)
                yield scheduled.variant(f"scheduler{mode}", tags=("scheduler",))
        # Every axis has one length, so the shapes would suit either layout.
        if call.operands[0].shape == (3, 3, 3, 3) and call.attributes.mode == "linear":
            for flag in (2, -1):
                flagged = call.with_attributes(channel_last=flag).variant(f"channellast{flag}")
                yield flagged.breaking(_IS_FLAG)


def _last_batch_unwritten(case, operands):
    (expected,) = _DIALECT.reference(case, operands)
    values = expected.values.copy()
    values[-1] = 0
    return [values]


GRID_SAMPLE_V2 = _DIALECT.extended(
    calls=_calls,
    rules=[_IS_FLAG],
    faults=[
        Fault(
            "scheduler_drops_last_batch",
            "with a scheduler_mode other than 0, no core is given the last batch",
            _last_batch_unwritten,
            lambda case: case.attributes.scheduler_mode != 0,
        )
    ],
    # Every attribute gets a fault that ignores it. Replaying these proves that they are harmless.
    exemptions=[
        Exemption("it does not change the result").of("scheduler_mode_ignored grid_ignored")
    ],
)
