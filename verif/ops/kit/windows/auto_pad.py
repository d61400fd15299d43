"""ONNX's `auto_pad`, where the stride is so long that the padding works out below zero.

ONNX's shape inference stops at zero, as TensorFlow does and as the primary answer has it. Its text
and its reference implementation do not, and a negative padding cuts elements off the image.
"""

from collections.abc import Sequence
from functools import partial

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Arrays
from verif.core.fault import Exemption
from verif.ops.kit.answers import FormatAnswer, Reference, ToleratedAnswer
from verif.ops.kit.operator import Operator
from verif.ops.kit.windows.geometry import window_of
from verif.ops.kit.windows.layout import onnx_window

_IS_A_READING = Exemption("ONNX's formula has no floor at zero", formats=["onnx"])
_OFFSETS = {"plus1": 1, "plus0": 0, "minus1": -1, "minus2": -2}
"""Of n unread elements, (n + offset) // 2 are cut off the start. ONNX's reference implementation
has 1 or 0, and ONNX Runtime 0, -1 or -2, by operator and kind of padding.
"""


def with_negative_padding(operator: Operator) -> Operator:
    """With the text's reading as a passing answer, and the other splits as tolerated ones."""
    return operator.extended(
        format_answers=[_literal_answer(operator.reference)],
        tolerated_answers=_other_splits(operator.reference),
        exemptions=[_IS_A_READING.of("same_padding_negative")],
    )


def _literal_answer(reference: Reference) -> FormatAnswer:
    def compute(case: Case, operands: Arrays) -> Sequence[Expected] | None:
        if not _has_auto_pad(case) or (pads := _literal_pads(case)) == _floored_pads(case):
            return None
        return _padded_by(pads, reference, case, operands)

    source = "ONNX's formula for `auto_pad`, which lets the padding go below zero"
    return FormatAnswer("onnx_negative_padding", "onnx", source, compute, is_other_reading=True)


def _other_splits(reference: Reference) -> list[ToleratedAnswer]:
    def compute(offset: int, case: Case, operands: Arrays) -> Sequence[Expected] | None:
        if not _has_auto_pad(case):
            return None
        earlier = [_pads(case, each) for each in _OFFSETS.values() if each > offset]
        if (pads := _pads(case, offset)) in (_floored_pads(case), _literal_pads(case), *earlier):
            return None
        return _padded_by(pads, reference, case, operands)

    reason = "`auto_pad` works out below zero, and ONNX's own implementations split that variously"
    return [
        ToleratedAnswer(
            f"negative_padding_{name}",
            ("onnx",),
            reason,
            partial(compute, offset),
            is_other_reading=True,
        )
        for name, offset in _OFFSETS.items()
    ]


def _has_auto_pad(case: Case) -> bool:
    return onnx_window(case)["auto_pad"] in ("SAME_UPPER", "SAME_LOWER")


def _floored_pads(case: Case) -> tuple[int, ...]:
    return tuple(amount for axis in window_of(case) for amount in (axis.before, axis.after))


def _literal_pads(case: Case) -> tuple[int, ...]:
    """The odd element is cut off where it would have been added."""
    return _pads(case, int(case.attributes.padding == "same_lower"))


def _pads(case: Case, offset: int) -> tuple[int, ...]:
    """The end needs no cutting, since the number of windows is given."""
    pads: list[int] = []
    for axis in window_of(case):
        cut = max((offset - axis.overhang) // 2, 0) if axis.overhang < 0 else 0
        pads += [axis.before - cut, axis.after]
    return tuple(pads)


def _padded_by(
    pads: tuple[int, ...], reference: Reference, case: Case, operands: Arrays
) -> Sequence[Expected]:
    return reference(case.with_attributes(padding="explicit", pads=pads), operands)
