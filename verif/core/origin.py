"""Where in a user's model a case comes from."""

from typing import NamedTuple


class Origin(NamedTuple):
    """One node of the model."""

    position: int
    """In the file's list of nodes, from 0."""
    op: str
    """The format's name for its operator."""
    name: str = ""
    """The node's own, or else that of its first output."""
    is_attached: bool = False
    """Whether it only quantizes, dequantizes or rectifies for the layer's main node."""

    def __str__(self) -> str:
        return f"node {self.position} ({', '.join(filter(None, [self.op, self.name]))})"
