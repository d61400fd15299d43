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
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.kit.operator import Operator
from verif.ops.kit.windows.geometry import pads_of, window_of
from verif.ops.kit.windows.layout import onnx_window

_IS_A_READING = Exemption("ONNX's formula has no floor at zero", formats=["onnx"])
_OFFSETS = {"plus1": 1, "plus0": 0, "minus1": -1, "minus2": -2}
"""Of n unread elements, (n + offset) // 2 are cut off the start. ONNX's reference implementation
has 1 or 0, and ONNX Runtime 0, -1 or -2, by operator and kind of padding.
"""


def with_negative_padding(operator: Operator) -> Operator:
    """With the text's reading as a passing answer, and the other splits as tolerated ones."""

    def split(offset: int | None, case: Case, operands: Arrays) -> Sequence[Expected] | None:
        """Without an offset, by the text: the odd element is cut off where it would be added."""
        if onnx_window(case)["auto_pad"] not in ("SAME_UPPER", "SAME_LOWER"):
            return None
        pads, answered = _pads(case, int(case.attributes.padding == "same_lower")), [pads_of(case)]
        if offset is not None:
            answered += [pads, *(_pads(case, each) for each in _OFFSETS.values() if each > offset)]
            pads = _pads(case, offset)
        cut = case.with_attributes(padding="explicit", pads=pads)
        return None if pads in answered else operator.reference(cut, operands)

    source = "ONNX's formula for `auto_pad`, which lets the padding go below zero"
    literal = FormatAnswer(
        "onnx_negative_padding", "onnx", source, partial(split, None), is_other_reading=True
    )
    reason = "`auto_pad` works out below zero, and ONNX's own implementations split that variously"
    other = partial(ToleratedAnswer, formats=("onnx",), reason=reason, is_other_reading=True)
    return operator.extended(
        format_answers=[literal],
        tolerated_answers=[
            other(f"negative_padding_{name}", compute=partial(split, offset))
            for name, offset in _OFFSETS.items()
        ],
        exemptions=[_IS_A_READING.of("same_padding_negative")],
    )


def _pads(case: Case, offset: int) -> tuple[int, ...]:
    """The end needs no cutting, since the number of windows is given."""
    pads: list[int] = []
    for axis in window_of(case):
        cut = max((offset - axis.overhang) // 2, 0) if axis.overhang < 0 else 0
        pads += [axis.before - cut, axis.after]
    return tuple(pads)
