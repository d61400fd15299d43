"""One case for each of RESCALE's ERROR_IFs, and LiteRT's rule."""

from collections.abc import Iterator
from typing import Any

from verif.core.case import Case
from verif.ops.conversions.rescale.cases import ENDS, quantized_case, tosa_case
from verif.ops.kit.cases import with_attributes
from verif.ops.kit.rules import Rule
from verif.ops.kit.types import QI16

_OF_TOSA: tuple[tuple[str, str, str, str, dict[str, Any]], ...] = (
    (
        "input_zero_point",
        "a wide signed input has no zero point",
        "i16",
        "i8",
        {"input_zero_point": 5},
    ),
    (
        "output_zero_point",
        "a wide signed output has no zero point",
        "i8",
        "i32",
        {"output_zero_point": 5},
    ),
    (
        "u16_input_zero_point",
        "a u16 input's zero point is 0 or 32768",
        "u16",
        "i8",
        {"input_zero_point": 5},
    ),
    (
        "u16_output_zero_point",
        "a u16 output's zero point is 0 or 32768",
        "i8",
        "u16",
        {"output_zero_point": 5},
    ),
    ("scale32_of_i48", "a 48-bit input needs a 16-bit multiplier", "i48", "i8", {"scale32": True}),
    (
        "double_scale16",
        "double rounding needs a 32-bit multiplier",
        "i32",
        "i8",
        {"rounding": "double"},
    ),
    ("both_unsigned", "at most one end is unsigned", "u8", "u8", {}),
    ("unsigned_to_i32", "an unsigned input has no 32-bit output", "u8", "i32", {}),
    ("i32_to_unsigned", "a 32-bit input has no unsigned output", "i32", "u8", {}),
    ("i48_to_unsigned", "a 48-bit input has no unsigned output", "i48", "u8", {}),
    ("u48_input", "a 48-bit input is signed", "i48", "i8", {"input_unsigned": True}),
    ("u32_input", "a 32-bit input is signed", "i32", "i8", {"input_unsigned": True}),
    ("u32_output", "a 32-bit output is signed", "i8", "i32", {"output_unsigned": True}),
    ("scalar_per_channel", "a scalar has no channels", "i8", "i8", {"per_channel": True}),
)
_TOSA_RULES = [Rule(word, text, ("tosa",), (ENDS[end].dtype,)) for word, text, end, *_ in _OF_TOSA]
_LITERT_RULE = Rule(
    "qi16_zero_point", "16-bit values have no zero point", ("tflite", "tosa"), (QI16,)
)
RULES = (*_TOSA_RULES, _LITERT_RULE)


def refusal_cases() -> Iterator[Case]:
    for rule, (_, _, source, output, changes) in zip(_TOSA_RULES, _OF_TOSA, strict=True):
        shape = () if "per_channel" in changes else (2, 3)
        case = tosa_case("", source, output, "scale16", shape)
        yield rule.broken_by(with_attributes(case, **changes))
    yield _LITERT_RULE.broken_by(quantized_case("", QI16, QI16, (2, 3), zero_points=(5, 5)))
