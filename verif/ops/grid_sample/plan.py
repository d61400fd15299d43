"""A case's attributes, with ONNX's defaults filled in and its mode names unified."""

from dataclasses import dataclass

from verif.core.case import Case

ONNX_ATTRIBUTES = ("mode", "padding_mode", "align_corners")


@dataclass(frozen=True)
class Axis:
    """One spatial axis of the image."""

    length: int
    align_corners: bool

    @property
    def span(self) -> int:
        """The distance in pixels from grid value -1 to grid value 1."""
        return self.length - self.align_corners

    @property
    def centre(self) -> float:
        """The coordinate of grid value 0."""
        return (self.length - 1) / 2


@dataclass(frozen=True)
class Plan:
    kernel: str
    """nearest, linear or cubic."""
    padding: str
    axes: tuple[Axis, ...]
    """Outermost first, which is the reverse of their order in the grid."""
    channels_last: bool


def plan_of(case: Case) -> Plan:
    attributes, shape = case.attributes, case.operands[0].shape
    channels_last = attributes["layout"].endswith("C")
    align_corners = bool(attributes.get("align_corners", 0))
    return Plan(
        kernel=attributes.get("mode", "linear").removeprefix("bi"),
        padding=attributes.get("padding_mode", "zeros"),
        axes=tuple(Axis(n, align_corners) for n in (shape[1:-1] if channels_last else shape[2:])),
        channels_last=channels_last,
    )


def mode_name(kernel: str, opset: int) -> str:
    return f"bi{kernel}" if opset < 20 and kernel != "nearest" else kernel
