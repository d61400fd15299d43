"""grid_sample: an image sampled at given points (see docs/operators/grid_sample.md)."""

import math
from functools import partial

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.graph import Value
from verif.ops.grid_sample import accuracy, attributes, calls, faults, grids
from verif.ops.grid_sample.attributes import GridSample, plan_of
from verif.ops.grid_sample.reference import EXACT
from verif.ops.kit.arithmetic.response import BLENDING
from verif.ops.kit.calls import rank_of
from verif.ops.kit.nodes.forms import onnx
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F16, F32, FLOATS


def _onnx(write: Writer[GridSample], image: Value, grid: Value) -> Value:
    own, shape = write.attributes, write.case.outputs[0].shape
    write.require_opset(own.model_opset)
    settings = {name: own.stated.get(name) for name in attributes.ONNX_ATTRIBUTES}
    if not own.channels_last:
        return write("GridSample", image, grid, result=shape, **settings)
    last = len(shape) - 1
    image = write.transposed(image, (0, last, *range(1, last)))
    planar = (shape[0], shape[last], *shape[1:last])
    sampled = write("GridSample", image, grid, result=planar, **settings)
    return write.transposed(sampled, (0, *range(2, last + 1), 1))


def _reaches(case: Case[GridSample], low: float, high: float) -> bool:
    """Whether a coordinate's size may lie between those, in pixels."""
    if 1 in case.values:
        sizes = map(np.abs, EXACT.locate(plan_of(case), case.values[1]))
        return any(((low <= each) & (each < high)).any() for each in sizes)
    return low <= {"huge": 2**33, "vast": 2**64}.get(case.attributes.grid, 0) < high


_ort = partial(Defect, device="onnxruntime-unoptimized", versions="1.32")
_DEFECTS = (
    _ort(
        "ort_no_cubic_volume",
        reason="cubic is implemented for 4-D inputs only",
        applies=lambda case: case.attributes.kernel == "cubic" and rank_of(case) == 5,
        kind="gap",
    ),
    _ort(
        "ort_no_single_axis",
        reason="only 4-D and 5-D inputs are implemented",
        applies=lambda case: rank_of(case) == 3,
        kind="gap",
        example='op = "grid_sample", dtype = "f32", '
        "inputs = [{ shape = [1, 1, 2] }, { shape = [1, 1, 1] }]",
    ),
    _ort(
        "ort_far_border_weights",
        reason="linear with border padding gives 0 or twice the edge pixel from coordinate 2**24 "
        "on, where its two weights no longer sum to 1",
        applies=lambda case: (
            (case.attributes.kernel, case.attributes.padding_mode) == ("linear", "border")
            and _reaches(case, 2**24 - 1, 2**62)
        ),
    ),
    _ort(
        "ort_vast_coordinate_at_edge",
        reason="a coordinate beyond about 2**62, of either sign, is sampled as if its grid value "
        "were -1",
        applies=lambda case: _reaches(case, 2**62, math.inf),
    ),
    _ort(
        "ort_runs_volume_at_opset_16",
        reason="a 5-D input runs at opset 16, which allows only 4-D",
        applies=lambda case: case.rule == attributes.IMAGES_AT_OPSET_16,
        kind="tolerated",
    ),
)
_GRID = Operand(
    "grid", lambda dtype: (F32, F16) if dtype is F32 else (F16, F32), type_rule=attributes.GRID_TYPE
)


def _read_onnx(node: Reading) -> Call:
    stated = {name: node.attribute(name) for name in attributes.ONNX_ATTRIBUTES}
    return node.call(GridSample, 0, 1, **stated, opset=min(node.opset, 22))  # Its last change.


GRID_SAMPLE = Operator(
    name="grid_sample",
    operands=[Operand("input"), _GRID],
    attributes=GridSample,
    infer=attributes.infer,
    check_values=attributes.check_values,
    reference=accuracy.primary_answer,
    response=BLENDING.only_if(lambda case: case.attributes.kernel != "cubic"),
    computation=accuracy.computation,
    format_answers=accuracy.FORMAT_ANSWERS,
    tolerated_answers=accuracy.TOLERATED_ANSWERS,
    forms=[onnx(_onnx, FLOATS).named("GridSample")],
    readers=[Reader("onnx", "GridSample", _read_onnx)],
    calls=calls.all_calls,
    random_calls=calls.random_calls,
    fill=grids.fill,
    words=calls.words,
    tags=lambda call: [f"{rank_of(call) - 2}d"],
    rules=attributes.RULES_WITH_FAULTS,
    faults=faults.FAULTS,
    defects=_DEFECTS,
)
