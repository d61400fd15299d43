"""A short table of channels-first calls, for any number of spatial axes."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from verif.core.call import USUAL_DATA, Call
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.operator import Operator
from verif.ops.kit.windows.geometry import Padding, padded_by
from verif.ops.pooling.channels_first import as_channels_first
from verif.ops.pooling.reference import NO_CROPPING, Average, usual_tensor


class Row(NamedTuple):
    """For three spatial axes. A call with fewer has the last ones."""

    tag: str
    lengths: Shape
    kernel: Shape
    strides: Shape = (1, 1, 1)
    padding: Padding = "valid"
    dilations: Shape | None = None
    batch: int = 1
    channels: int = 2
    data: str = USUAL_DATA

    def call(self, operator: Operator, dtype: DType, axes: int, **others: Any) -> Call:
        """With channels last."""
        padding = self.padding if isinstance(self.padding, str) else self.padding[-2 * axes :]
        pool = operator.attribute_classes[0](
            kernel=self.kernel[-axes:],
            strides=self.strides[-axes:],
            dilations=self.dilations and self.dilations[-axes:],
            **padded_by(padding),
            **others,
        )
        image = TensorSpec(dtype, (self.batch, *self.lengths[-axes:], self.channels))
        call = Call(dtype, (image,), pool, data=self.data, tags=(self.tag,))
        return call if self.data == USUAL_DATA else call.variant(self.data)


SAME = Row("window", (4, 7, 38), (2, 2, 3), (1, 3, 2), "same", batch=2, channels=3)
PADDED = Row("padding", (4, 6, 17), (2, 3, 10), (2, 1, 5), (1, 0, 2, 1, 5, 3), channels=5)
_SAME_LOWER = Row("padding", (4, 5, 6), (2, 3, 4), padding="same_lower")
_OVERHANGING = Row("ceil_mode", (4, 6, 6), (3, 3, 3), (2, 2, 2), (1, 1, 1, 1, 1, 1))
_DROPPING = Row("ceil_mode", (4, 6, 5), (1, 1, 2), (2, 2, 2), (0, 0, 0, 0, 1, 1))
_DILATED = Row("dilation", (5, 8, 9), (2, 3, 2), (1, 1, 2), (0, 1, 1, 1, 1, 0), (2, 2, 3))
_DILATED_SAME = Row("dilation", (4, 6, 7), (2, 2, 3), (1, 1, 2), "same", (1, 2, 2))
WHOLE = Row("global", (3, 5, 7), (3, 5, 7), batch=2, channels=9)
SMALL = Row("window", (3, 4, 11), (2, 2, 2), padding="same", channels=6)
LONG = (
    Row("window", (1, 2, 300), (1, 2, 3), padding="same", channels=1),
    Row("window", (2, 2, 3), (2, 2, 2), channels=259),
)
NAMED_PADDINGS = (
    Row("window", (3, 10, 11), (2, 3, 10), padding="same"),
    Row("window", (2, 8, 17), (1, 2, 1), (1, 5, 6), "same"),
    Row("window", (5, 8, 11), (2, 2, 3), (2, 3, 2)),
)
"""For the formats that have only `same` and `valid`."""


def window_calls(operator: Operator, axes: int) -> Iterator[Call]:
    for dtype in operator.types:
        for call in _windows(operator, dtype, axes):
            yield as_channels_first(call).tagged("nchw")


def table_calls(operator: Operator, axes: int) -> Iterator[Call]:
    yield from window_calls(operator, axes)
    for dtype in operator.types:
        for row in (*LONG, SMALL._replace(tag="signs", data="bands")):
            yield as_channels_first(row.call(operator, dtype, axes)).tagged("nchw")
        yield SAME.call(operator, dtype, axes)
        yield as_channels_first(_cropping(operator, dtype, axes))


def random_calls(operator: Operator, stream: Stream, axes: int) -> Iterator[Call]:
    def drawn(low: int, high: int) -> Shape:
        return tuple(stream.integer(low, high) for _ in range(3))

    lengths, kernel, strides = drawn(4, 9), drawn(1, 4), drawn(1, 3)
    pads = tuple(stream.integer(0, length - 1) for length in kernel for _ in range(2))
    row = Row("random", lengths, kernel, strides, pads, channels=stream.integer(1, 9))
    for dtype in operator.types:
        yield as_channels_first(row.call(operator, dtype, axes)).variant("random")


def _windows(operator: Operator, dtype: DType, axes: int) -> Iterator[Call]:
    for row in (SAME, PADDED, _SAME_LOWER, _DILATED, _DILATED_SAME):
        yield row.call(operator, dtype, axes)
    yield _DROPPING.call(operator, dtype, axes, ceil_mode=True)
    counted = {"count_include_pad": True} if operator.attributes is Average else {}
    yield _OVERHANGING.call(operator, dtype, axes, ceil_mode=True, **counted)
    yield WHOLE.call(operator, dtype, axes, is_global=True)
    unknown = SMALL._replace(tag="dynamic", batch=3).call(operator, dtype, axes)
    yield unknown.with_dynamic(0).variant("dynamic")


def _cropping(operator: Operator, dtype: DType, axes: int) -> Call:
    row = Row("", (2, 2, 3), (2, 2, 2), padding=(0, 0, 0, 0, -1, 0))
    call = row.call(operator, dtype, axes)
    image = usual_tensor(dtype, call.operands[0].shape)
    output = image.reshaped((1, *(1,) * axes, row.channels))
    return call.breaking(NO_CROPPING, operands=(image,), outputs=(output,))
