"""What the two kinds of pooling share as operators."""

from collections.abc import Iterator
from typing import Any

from verif.core.call import Call
from verif.core.case import Case
from verif.core.defect import Defect
from verif.ops.kit.defects import litert_clamps_infinity
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.windows.auto_pad import with_negative_padding
from verif.ops.kit.windows.geometry import Sliding, leaves_unread, window_of
from verif.ops.kit.windows.layout import window_parameters
from verif.ops.pooling import calls, rules, values
from verif.ops.pooling.faults import shared_faults
from verif.ops.pooling.reference import Pool, Pooling

_FLAG_WORDS = {"ceil_mode": "ceil", "count_include_pad": "countpad", "is_global": "global"}


def pooling(name: str, right: Pooling, **fields: Any) -> Operator:
    """`fields` are the rest of an `Operator`'s."""
    operator = Operator(
        name=name,
        operands=[Operand("input")],
        infer=rules.infer,
        integer_parameters=window_parameters,
        calls=calls.table_calls,
        random_calls=calls.random_calls,
        fill=values.fill,
        words=_words,
        rules=rules.SHARED,
        faults=list(shared_faults(right)),
        defects=_DEFECTS,
        **fields,
    )
    return with_negative_padding(operator)


def _words(call: Call[Pool]) -> Iterator[str]:
    yield from call.attributes.words()
    for name, value in call.attributes.stated.items():
        if name in _FLAG_WORDS:
            yield f"{_FLAG_WORDS[name]}{int(value)}"
        elif name not in Sliding.fields():
            yield value if name == "activation" else name.removesuffix("_mode") + value


def _pads_past_kernel(case: Case[Pool]) -> bool:
    is_wide = any(max(axis.before, axis.after) >= axis.kernel for axis in window_of(case))
    return is_wide and case.attributes.is_dilated


_DEFECTS = (
    litert_clamps_infinity(lambda case: case.data in ("infinities", "bottomless")),
    Defect(
        "no_pooling_past_auto_pad",
        "onnxruntime-unoptimized",
        "1.32",
        "float pooling is refused where `auto_pad` works out to less than zero",
        lambda case: case.attributes.padding.startswith("same") and leaves_unread(case) > 0,
        "gap",
    ),
    Defect(
        "auto_pad_ignores_dilation",
        "onnxruntime-unoptimized",
        "1.32",
        "pooling works out `auto_pad` from the undilated kernel, so the output is too small",
        lambda case: case.attributes.padding == "same_lower" and case.attributes.is_dilated,
    ),
    Defect(
        "no_padding_past_undilated_kernel",
        "onnxruntime-unoptimized",
        "1.32",
        "padding as long as the kernel is refused, though dilation makes the window longer",
        _pads_past_kernel,
        "gap",
    ),
)
