"""The reader of a node that is written as the call is: most elementwise ones."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, get_origin

from verif.core.attributes import REQUIRED, stated_type
from verif.core.call import Call
from verif.core.rule import require
from verif.ops.kit.nodes.reading import FUSED_ACTIVATION, Reader, Reading


def plain_reader(
    format_name: str,
    op: str,
    /,
    *parameters: str,
    is_custom: bool = False,
    fixed: Mapping[str, Any] | None = None,
) -> Reader:
    """The node's inputs are the operands, and then constants for the named attributes.

    Its attributes have our names, or TFLite's spelling of them, and our defaults. Those in `fixed`
    must have the values there.
    """

    def read(node: Reading) -> Call:
        fields, count = node.kind.fields(), len(node.node.inputs) - len(parameters)
        stated: dict[str, Any] = {}
        for name, setting in (fixed or {}).items():
            node.only_if(node.attribute(name) == setting)
        for key in node.node.attributes:
            name = re.sub("[A-Z]", lambda letter: f"_{letter[0].lower()}", key)
            if key == FUSED_ACTIVATION and "activation" in fields:
                stated["activation"] = node.activation()
            elif name in fields:
                is_flag = stated_type(fields[name].type) is bool
                stated[name] = node.flag(key) if is_flag else node.attribute(key)
        for position, name in enumerate(parameters, count):
            is_list = get_origin(stated_type(fields[name].type)) is tuple
            stated[name] = node.integers(position) if is_list else node.integer(position)
        for name, field in fields.items():
            require(name in stated or field.default is not REQUIRED, f"it must state {name}")
        return node.call(node.kind, *_present(node, count), **stated)

    return Reader(format_name, op, read, is_custom)


def _present(node: Reading, count: int) -> Sequence[int]:
    """Optional operands can be left out only at the end."""
    while count > 1 and not node.has(count - 1):
        count -= 1
    return range(count)
