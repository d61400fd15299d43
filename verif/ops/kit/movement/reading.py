"""What the readers of operators that only move data share."""

from verif.core.rule import require
from verif.ops.kit.nodes.reading import Reading, Taken


def onnx_list(node: Reading, name: str, position: int, since: int) -> tuple[int, ...] | None:
    """Integers that were an attribute, and are an input from the opset `since`."""
    if node.opset >= since:
        return node.integers(position) if node.has(position) else None
    stated = node.attribute(name)
    return None if stated is None else tuple(stated)


def pairs(node: Reading, position: int) -> tuple[tuple[int, int], ...]:
    """TFLite's amounts before and after."""
    require(node.spec(position).shape[1:] == (2,), f"input {position} must be a list of pairs")
    numbers = node.integers(position)
    return tuple(zip(numbers[::2], numbers[1::2], strict=True))


def reals(node: Reading, position: int) -> tuple[float, ...]:
    """Empty if the node lacks the input."""
    if not node.has(position):
        return ()
    require(node.spec(position).dtype.is_float, f"input {position} must be floats")
    return node.numbers(position)


def scalar(taken: Taken) -> Taken:
    """Exporters often give a list of one value instead."""
    return taken.reshaped(()) if taken.spec.shape == (1,) else taken
