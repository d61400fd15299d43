"""Models that break a rule. Only ONNX has the operator, so only ONNX has rules for it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.tensor import tensor
from verif.ops.center_crop_pad.window import Window, case_with_output
from verif.ops.kit.movement.family import TYPES
from verif.ops.kit.rules import breaking

AXES_IN_RANGE = "each axis must lie in [-rank, rank - 1]"
LENGTH_FOR_EACH_GIVEN_AXIS = "shape must have one length for each of axes"
LENGTH_FOR_EVERY_AXIS = "without axes, shape must have one length for each axis of the input"

REQUIRED = {
    AXES_IN_RANGE: [
        Window((4, 6), (3,), (2,)),
        Window((4, 6), (3,), (-3,)),
        Window((4, 6, 3), (3, 7), (0, 3), fed=True),
    ],
    LENGTH_FOR_EACH_GIVEN_AXIS: [
        Window((4, 6, 3), (3, 7, 2), (0, 1)),
        Window((4, 6, 3), (3,), (0, 1)),
        Window((4, 6, 3), (3, 7, 2), (0, 1), fed=True),
        Window((4, 6, 3), (3,), (0, 1), fed=True),
    ],
    LENGTH_FOR_EVERY_AXIS: [
        Window((4, 6, 3), (3, 7)),
        Window((4, 6), (3, 7, 2)),
        Window((4, 6, 3), (3, 7), fed=True),
    ],
    "shape must be int32 or int64": [Window((4, 6), (3, 7), shape_type=DType.F32)],
}
ADVISORY = {
    "an axis is repeated": [Window((4, 6), (3, 3), (1, 1)), Window((4, 6), (3, 8), (1, -1))],
    "a length in shape is negative": [Window((4, 6), (3, -2)), Window((4, 6), (-1, 7), fed=True)],
}


def refusal_cases() -> Iterator[Case]:
    for rules in (REQUIRED, ADVISORY):
        for rule, windows in rules.items():
            yield from (_refusal(rule, window, rules is ADVISORY) for window in windows)
    # A kernel may check these itself, so they come in every type.
    for rule, dtype in product((AXES_IN_RANGE, LENGTH_FOR_EACH_GIVEN_AXIS), TYPES):
        if dtype is not DType.F32:
            yield _refusal(rule, REQUIRED[rule][0], advisory=False, dtype=dtype)
    case = _refusal("shape must have rank 1", Window((4, 6), (3, 7), fed=True), advisory=False)
    yield replace(case, operands=(case.operands[0], case.operands[1].reshaped((1, 2))))


def _refusal(rule: str, window: Window, advisory: bool, dtype: DType = DType.F32) -> Case:
    # An output of unknown lengths gives no second reason to refuse.
    output = tensor(dtype, window.shape, dynamic=tuple(range(len(window.shape))))
    case = case_with_output(window, output, ("refusal",))
    return breaking(case, rule, advisory=advisory, tags=case.tags)
