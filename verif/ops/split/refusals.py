"""Models that break a rule, in the formats that state the rule."""

from collections.abc import Iterator
from typing import NamedTuple

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.formats import FORMATS, OUTSIDE_TOSA
from verif.core.tensor import TensorSpec, tensor
from verif.ops.kit.movement.edges import TYPES
from verif.ops.kit.rules import breaking
from verif.ops.split.cut import Cut, case_with_outputs
from verif.ops.split.reference import INFERRED, part_lengths


class Rule(NamedTuple):
    formats: tuple[str, ...]
    cuts: list[Cut]
    advisory: bool = False
    outputs: int | None = None
    """How many outputs the models have, where the cuts do not say."""


AXIS_IN_RANGE = "the axis must lie in [-rank, rank - 1]"
DIVIDES = "the count must divide the axis's length"
NO_EXCESS = "the sizes must not sum to more than the axis's length"
NO_SHORTFALL = "the sizes must not sum to less than the axis's length"
# A kernel may check these itself, so the first cut of each comes in every type.
_IN_EVERY_TYPE = (AXIS_IN_RANGE, DIVIDES, NO_EXCESS, NO_SHORTFALL)

RULES = {
    AXIS_IN_RANGE: Rule(
        OUTSIDE_TOSA,
        [
            Cut((4, 6), 2, count=2),
            Cut((4, 6), -3, count=2, opset=13),
            Cut((6, 6), 2, sizes=(2, 4), opset=13),
            Cut((6, 6), -3, sizes=(2, 4)),
            Cut((4, 6), 2, count=2, fed="axis"),
        ],
    ),
    "the input must have at least one axis": Rule(OUTSIDE_TOSA, [Cut((), 0, count=2)]),
    DIVIDES: Rule(
        OUTSIDE_TOSA,
        [
            Cut((3,), 0, count=2, opset=13),
            Cut((3, 10), 1, count=3, opset=13),
            Cut((9, 5), 1, count=2, opset=13, dynamic=(0, 1)),
        ],
    ),
    "the count must be positive": Rule(
        OUTSIDE_TOSA, [Cut((4, 6), 1, count=0), Cut((4, 6), 1, count=-2)], outputs=1
    ),
    NO_EXCESS: Rule(
        FORMATS,
        [
            Cut((3, 7), 1, sizes=(4, 4)),
            Cut((3, 7), 1, sizes=(3, 5), fed="sizes", opset=13),
            Cut((3, 6), 1, sizes=(2, 5), dynamic=(1,)),
        ],
    ),
    NO_SHORTFALL: Rule(
        OUTSIDE_TOSA,
        [
            Cut((3, 7), 1, sizes=(2, 4), opset=13),
            Cut((3, 7), 1, sizes=(3, 3), fed="sizes"),
            Cut((3, 8), 1, sizes=(2, 5), dynamic=(1,)),
        ],
    ),
    "a size must not be negative": Rule(
        FORMATS, [Cut((3, 7), 1, sizes=(4, -2, 5)), Cut((3, 7), 1, sizes=(4, -2, 5), fed="sizes")]
    ),
    "the indices must be in order, or a part's size is negative": Rule(
        FORMATS, [Cut((3, 8), 1, indices=(5, 2)), Cut((3, 8), 1, indices=(5, 2), fed="indices")]
    ),
    "at most one size may be -1": Rule(
        ("tf", "tflite"), [Cut((3, 7), 1, sizes=(INFERRED, 3, INFERRED))]
    ),
    "there must be one size for each output": Rule(
        OUTSIDE_TOSA, [Cut((3, 7), 1, sizes=(2, 2, 3))], outputs=2
    ),
    "opset 18 must not have both split and num_outputs": Rule(
        ("onnx",), [Cut((3, 6), 1, count=2, sizes=(3, 3))]
    ),
    "opset 18 must have one of split and num_outputs": Rule(("onnx",), [Cut((3, 6), 1)], outputs=2),
    "the count leaves nothing for the last part": Rule(
        ("onnx",), [Cut((4,), 0, count=3), Cut((5,), 0, count=4)], advisory=True
    ),
}


def refusal_cases() -> Iterator[Case]:
    for text, rule in RULES.items():
        for cut in rule.cuts:
            every_type = text in _IN_EVERY_TYPE and cut is rule.cuts[0]
            for dtype in TYPES if every_type else (DType.F32, DType.QI8):
                case = case_with_outputs(cut, dtype, _outputs(rule, cut, dtype), ("refusal",))
                yield breaking(case, text, advisory=rule.advisory, tags=case.tags)


def _outputs(rule: Rule, cut: Cut, dtype: DType) -> list[TensorSpec]:
    """Declared so that they give no second reason to refuse: of unknown lengths, except in TOSA."""
    count = rule.outputs or cut.count or len(cut.sizes or (0, *(cut.indices or ())))
    shapes = [cut.shape] * count
    if "tosa" in rule.formats:
        rows, length = cut.shape
        shapes = [(rows, abs(part)) for part in part_lengths(length, cut.attributes)]
    return [tensor(dtype, shape, dynamic=tuple(range(len(shape)))) for shape in shapes]
