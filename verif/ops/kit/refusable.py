"""Rules whose refusal cases need only one type."""

from typing import Any

from verif.core.rule import Rule
from verif.ops.kit.types import F32


def refusable(text: str, fault: str, formats: tuple[str, ...] = ("onnx",), **more: Any) -> Rule:
    """A rule on shapes or attributes. No type changes those, so f32 alone tests it."""
    return Rule(text, formats, fault=fault, types=(F32,), **more)
