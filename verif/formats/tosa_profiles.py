"""The profiles and extensions of TOSA 1.0 that a graph needs.

The specification has a table of supported types for each operator. Here the type decides, and the
operators that depart from that are listed.
"""

from verif.core.dtypes import DType
from verif.core.graph import Graph, Node

_INTEGER = "PRO-INT"
_INT16 = (_INTEGER, "EXT-INT16")
_BY_ROUNDING = {"DOUBLE_ROUND": "EXT-DOUBLEROUND", "INEXACT_ROUND": "EXT-INEXACTROUND"}
_EXTENDED_IN_I16 = {"ARGMAX", "AVG_POOL2D", "CLAMP", "CONCAT", "MAX_POOL2D", "RESIZE", "TABLE"}
_SHARED_IN_I32 = {"ADD", "INTDIV", "MUL", "SUB"}
_SHARED_IN_EVERY_INTEGER = {"IDENTITY", "LOGICAL_LEFT_SHIFT", "LOGICAL_RIGHT_SHIFT"}


def required_profiles(graph: Graph) -> list[str]:
    """Profiles first, then extensions. Empty if either profile will do."""
    needed = {name for node in graph.nodes if not node.custom for name in _of_node(node)}
    return sorted(needed, key=lambda name: (name.startswith("EXT"), name))


def _of_node(node: Node) -> tuple[str, ...]:
    first = node.inputs[1 if node.op == "SELECT" else 0]
    assert first is not None
    source, target = first.spec.dtype.plain, node.outputs[0].spec.dtype.plain
    needed = source.element.tosa_profiles + target.element.tosa_profiles
    if rounding := _BY_ROUNDING.get(node.attributes.get("rounding_mode", "")):
        return (_INTEGER, rounding, *needed)
    if node.op in ("FFT2D", "RFFT2D"):
        return (*needed, "EXT-FFT")
    if source is DType.I16 and node.op in _EXTENDED_IN_I16:
        return _INT16
    is_in_both_profiles = (
        source is target is DType.BOOL
        or (source is DType.I32 and node.op in _SHARED_IN_I32)
        or node.op in _SHARED_IN_EVERY_INTEGER
    )
    return needed if needed or is_in_both_profiles else (_INTEGER,)
