"""Images, kernels and paddings."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import cycle, product
from typing import Any, NamedTuple

from verif.core.call import Call
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.tensor import Shape
from verif.ops.dot_products import convolution, family
from verif.ops.dot_products.convolution import Convolution, Depthwise, Transposed
from verif.ops.dot_products.family import Row, Tables
from verif.ops.dot_products.integer_sums import TosaZeroPoints
from verif.ops.dot_products.typed_calls import USUAL, in_type
from verif.ops.kit.calls import call_of
from verif.ops.kit.shapes import CLASSIC, CLASSIC_RANK_5, PAST_COUNTERS
from verif.ops.kit.types import F32, I8, QI8, QI16, QU8
from verif.ops.kit.windows import rules
from verif.ops.kit.windows.geometry import Padding, leaves_unread, padded_by, window_over


class Layer(NamedTuple):
    image: Shape
    """What the window slides over. A transposed convolution has those lengths in its output."""
    width: int
    """The output's channels, or the depth multiplier."""
    kernel: Shape
    strides: Shape
    padding: Padding = "same"
    options: str = USUAL
    dilations: Shape | None = None
    groups: int | None = None


_LINES = (
    Layer((1, 1, 3), 2, (1,), (1,), "valid", ""),
    Layer((2, 3, 4), 4, (5,), (1,), "same", "relu_n1_to_1 perchannel"),
    Layer((2, 8, 3), 2, (3,), (2,), "valid", "bias relu perchannel"),
    Layer((1, 9, 2), 6, (4,), (3,), "same_lower", "relu6"),
    Layer((1, 19, 3), 2, (2,), (7,), "same", "bias"),
    Layer((2, 12, 2), 3, (11,), (1,), (5, 2), "bias perchannel"),
    Layer((1, 10, 2), 4, (3,), (2,), "same", "bias perchannel", (3,)),
)
_PLANES = (
    Layer((1, 1, 1, 3), 2, (1, 1), (1, 1), "valid", ""),
    Layer((2, 1, 9, 2), 4, (1, 3), (1, 2), "same", "bias perchannel"),
    Layer((1, 9, 1, 1), 3, (4, 1), (2, 1), "valid", "bias relu perchannel"),
    Layer((2, 2, 3, 4), 4, (5, 5), (1, 1), "same", "relu_n1_to_1 perchannel"),
    Layer((1, 4, 5, 5), 1, (4, 5), (1, 1), "valid", "bias relu6"),
    Layer((2, 6, 6, 2), 6, (3, 3), (1, 1), "same", "bias perchannel"),
    Layer((1, 6, 6, 3), 3, (3, 3), (2, 2), "same", "perchannel"),
    Layer((2, 7, 7, 3), 2, (3, 3), (2, 2), "same", "bias relu perchannel"),
    Layer((1, 8, 6, 2), 4, (3, 3), (2, 2), "valid", "bias relu_n1_to_1"),
    Layer((2, 6, 8, 1), 3, (2, 2), (2, 2), "valid", "relu6 perchannel"),
    Layer((1, 5, 6, 4), 4, (2, 4), (1, 1), "same", "bias perchannel"),
    Layer((2, 8, 9, 5), 1, (3, 4), (2, 3), "same", "bias perchannel"),
    Layer((1, 8, 9, 2), 6, (3, 4), (2, 3), "same_lower", "relu"),
    Layer((2, 5, 4, 3), 3, (2, 2), (1, 1), "same_lower", "bias relu_n1_to_1 perchannel"),
    Layer((1, 8, 12, 3), 2, (1, 2), (4, 4), "same", "bias relu6 perchannel"),
    Layer((2, 11, 17, 2), 4, (2, 3), (5, 7), "valid", "perchannel"),
    Layer((1, 5, 7, 1), 3, (3, 2), (1, 1), (2, 0, 1, 1), "bias"),
    Layer((2, 7, 6, 4), 4, (3, 3), (2, 2), (1, 1, 1, 1), "bias relu perchannel"),
    Layer((1, 6, 7, 5), 1, (2, 3), (3, 2), (0, 1, 2, 0), "relu_n1_to_1 perchannel"),
    Layer((2, 10, 12, 2), 6, (9, 11), (1, 1), "same", "bias relu6 perchannel"),
    Layer((1, 7, 8, 3), 3, (3, 2), (1, 1), "same", "bias", (2, 3)),
    Layer((2, 9, 7, 3), 2, (3, 3), (2, 2), "valid", "perchannel", (2, 1)),
    Layer((1, 8, 10, 2), 4, (2, 3), (2, 2), "same", "bias relu perchannel", (3, 2)),
    Layer((2, 6, 5, 1), 3, (2, 2), (1, 2), (0, 1, 3, 2), "bias relu_n1_to_1 perchannel", (1, 4)),
    Layer((1, 5, 5, 4), 4, (2, 2), (1, 1), "same_lower", "relu6", (2, 2)),
    Layer((2, 3, 21, 5), 1, (1, 3), (1, 1), "same", "bias perchannel", (1, 18)),
    Layer((1, 2, 35, 2), 6, (2, 17), (1, 17), "valid", "bias perchannel"),
)
_VOLUMES = (
    Layer((1, 1, 1, 1, 3), 2, (1, 1, 1), (1, 1, 1), "valid", ""),
    Layer((2, 1, 4, 9, 2), 4, (1, 3, 3), (1, 1, 2), "same", "bias perchannel"),
    Layer((1, 9, 1, 5, 1), 3, (4, 1, 2), (2, 1, 2), "valid", "bias relu perchannel"),
    Layer((2, 6, 2, 3, 4), 4, (3, 5, 5), (3, 1, 1), "same", "relu_n1_to_1 perchannel"),
    Layer((1, 4, 1, 5, 5), 1, (4, 1, 5), (1, 1, 1), "valid", "bias relu6"),
    Layer((2, 6, 6, 4, 2), 6, (3, 3, 3), (1, 1, 1), "same", "bias perchannel"),
    Layer((1, 5, 6, 6, 3), 3, (2, 3, 3), (2, 2, 2), "same", "perchannel"),
    Layer((2, 7, 6, 7, 3), 2, (3, 3, 3), (2, 3, 2), "same", "bias relu perchannel"),
    Layer((1, 8, 6, 1, 2), 4, (3, 3, 1), (2, 2, 1), "valid", "bias relu_n1_to_1"),
    Layer((2, 4, 6, 8, 1), 3, (3, 2, 2), (1, 2, 2), "valid", "relu6 perchannel"),
    Layer((1, 5, 5, 6, 4), 4, (2, 2, 4), (1, 2, 1), "same", "bias perchannel"),
    Layer((2, 8, 9, 6, 5), 1, (3, 4, 3), (2, 3, 3), "same", "bias perchannel"),
    Layer((1, 1, 8, 9, 2), 6, (1, 3, 4), (1, 2, 3), "same_lower", "relu"),
    Layer((2, 5, 4, 4, 3), 3, (2, 3, 2), (1, 1, 1), "same_lower", "bias relu_n1_to_1 perchannel"),
    Layer((1, 8, 12, 5, 3), 2, (1, 2, 2), (4, 4, 2), "same", "bias relu6 perchannel"),
    Layer((2, 6, 11, 17, 2), 4, (3, 2, 3), (3, 5, 7), "valid", "perchannel"),
    Layer((1, 5, 1, 7, 1), 3, (3, 1, 2), (1, 1, 1), (2, 0, 0, 0, 1, 1), "bias"),
    Layer((2, 7, 6, 4, 4), 4, (3, 3, 3), (2, 2, 1), (1, 1, 1, 1, 1, 2), "bias relu perchannel"),
    Layer((1, 5, 6, 7, 5), 1, (2, 2, 3), (2, 3, 2), (1, 0, 0, 1, 2, 0), "relu_n1_to_1 perchannel"),
    Layer((2, 10, 6, 12, 2), 6, (9, 3, 11), (1, 3, 1), "same", "bias relu6 perchannel"),
    Layer((1, 7, 8, 1, 3), 3, (3, 2, 1), (1, 1, 1), "same", "bias", (2, 3, 1)),
    Layer((2, 4, 9, 7, 3), 2, (3, 3, 3), (1, 2, 2), "valid", "perchannel", (1, 2, 1)),
    Layer((1, 8, 5, 10, 2), 4, (2, 2, 3), (2, 2, 2), "same", "bias relu perchannel", (3, 1, 2)),
    Layer(
        (2, 6, 5, 6, 1),
        3,
        (2, 2, 3),
        (1, 2, 3),
        (0, 1, 3, 2, 0, 1),
        "bias relu_n1_to_1 perchannel",
        (1, 4, 1),
    ),
    Layer((1, 1, 5, 5, 4), 4, (1, 2, 2), (1, 1, 1), "same_lower", "relu6", (1, 2, 2)),
    Layer((2, 3, 4, 21, 5), 1, (1, 3, 3), (1, 1, 1), "same", "bias perchannel", (1, 1, 18)),
    Layer((1, 2, 35, 5, 2), 6, (2, 17, 2), (1, 17, 2), "valid", "bias perchannel"),
)
_CLASSIC_KERNELS = {2: ((1, 1), (3, 3), (5, 5)), 3: ((1, 1, 1), (2, 3, 3), (3, 5, 5))}
_CLASSIC_SIZES = (5000, 10000)
"""Each of Arm's shapes and kernels has one of its settings, and one more below each size."""
_CLASSIC_ACTIVATIONS = ("none", "none", "relu", "relu_n1_to_1", "relu6")


def _suits_tosa_only(call: Call[Convolution]) -> bool:
    """Whether TOSA needs no SLICE, or the call tests a long stride or a padding below zero."""
    sliding = call.attributes
    is_wanted = sliding.padding == "same" or max(sliding.strides) > 4
    return sliding.is_transposed or is_wanted or leaves_unread(call) <= 0


@dataclass(frozen=True)
class Convolutions:
    op: str
    kind: type[Convolution]
    rank: int = 2

    @property
    def depthwise(self) -> bool:
        return self.kind is Depthwise

    @property
    def transposed(self) -> bool:
        return issubclass(self.kind, Transposed)

    @property
    def is_in_tosa(self) -> bool:
        return issubclass(self.kind, TosaZeroPoints)

    @property
    def nibble_types(self) -> list[DType]:
        """Those with 4-bit weights in TOSA's own operator or in TFLite's."""
        is_in_tflite = self.rank == 2 and not self.transposed
        return (
            [I8] * self.is_in_tosa
            + [QI8] * is_in_tflite
            + [QI16] * (is_in_tflite and not self.depthwise)
        )

    def tables(self) -> Tables:
        return Tables(
            classic=self._classic if self.is_in_tosa else tuple,
            classic_types=(F32, QI8, QU8, QI16) if self.rank == 2 else (F32, QI8, QU8),
            directed=lambda: ((self.call(each), each.options) for each in self._directed()),
            sample=self.sample,
            plain_sums=self.plain_sums,
            drawn=self._drawn,
            refusals=self._refusals,
            nibble_types=self.nibble_types,
            suits_tosa_only=_suits_tosa_only,
        )

    def call(self, layer: Layer) -> Call:
        batch, channels, lengths = layer.image[0], layer.image[-1], layer.image[1:-1]
        stated: dict[str, Any] = {
            "kernel": layer.kernel,
            "strides": layer.strides,
            "dilations": layer.dilations or (1,) * self.rank,
            **padded_by(layer.padding),
            "depth_multiplier": layer.width if self.depthwise else None,
            "groups": layer.groups,
            "output_size": lengths if self.transposed else None,
        }
        window = self.kind(**stated)
        weights = window.weights_shape(channels, layer.width)
        places = [axis.places for axis in window_over(lengths, window)]
        source, target = (places, lengths) if self.transposed else (lengths, places)
        call = call_of(self.kind, (batch, *source, channels), weights, **stated)
        return call.with_outputs((batch, *target, weights[window.channel_axis or 0]))

    def plain(
        self, image: Shape, width: int, kernel: Shape, padding: str = "same", stride: int = 1
    ) -> Layer:
        """In three dimensions, one plane deep. In one, row after row."""
        if self.rank == 1:
            line = (image[0], math.prod(image[1:-1]), image[-1])
            return Layer(line, width, (math.prod(kernel),), (stride,), padding)
        outer = (1,) * (self.rank - 2)
        deep = (image[0], *outer, *image[1:])
        return Layer(deep, width, (*outer, *kernel), (*outer, stride, stride), padding)

    def _classic(self) -> Iterator[Row]:
        """Arm's shapes and kernels, which never change, take the other settings in turn."""
        shapes = [shape for shape in (*CLASSIC, *CLASSIC_RANK_5) if len(shape) == self.rank + 2]
        steps = list(product((1, 2), repeat=self.rank))
        dilations = steps[:1] if self.transposed or self.rank == 3 else steps
        strides = (steps[0], steps[-1]) if self.depthwise else steps
        choices = list(product(strides, dilations, ("same", "valid")))
        turns = cycle(choices[i] for i in Stream(0, self.op).permutation(len(choices)))
        found = 0
        for (batch, *image, depth), kernel in product(shapes, _CLASSIC_KERNELS[self.rank]):
            per_output = math.prod(kernel) * (1 if self.depthwise else depth)
            size = depth * (per_output + math.prod(image) * (4 if self.transposed else 1))
            wanted = found + 1 + sum(size < limit for limit in _CLASSIC_SIZES)
            while found < wanted:
                stride, dilation, padding = next(turns)
                lengths = image
                if self.transposed:
                    lengths = [
                        n * s if padding == "same" else (n - 1) * s + k
                        for n, s, k in zip(image, stride, kernel, strict=True)
                    ]
                width = 2 if self.depthwise else 2 * depth
                layer = Layer(
                    (batch, *lengths, depth), width, kernel, stride, padding, "", dilation
                )
                if min((call := self.call(layer)).outputs[0].shape) > 0:
                    options = "bias " * (found % 3 > 0) + "perchannel " * (found % 4 > 0)
                    yield call, options + _CLASSIC_ACTIVATIONS[found % 5]
                    found += 1

    def _directed(self) -> Iterator[Layer]:
        yield from {1: _LINES, 2: _PLANES, 3: _VOLUMES}[self.rank]
        dense = not self.depthwise
        yield self.plain((1, 3, 4, 19), 21 if dense else 1, (2, 2))
        # The layers for which devices have kernels of their own.
        channels, width = (8, 16) if dense else (16, 1)
        for side, stride in product((1, 3), (1, 2)) if self.rank > 1 else ():
            yield self.plain((1, 5, 6, channels), width, (side, side), stride=stride)
        yield self.plain((1, 1, 2, 2 if dense else 259), 259 if dense else 1, (1, 2))
        yield self.plain((1, 2, 2, 67 if dense else 2), 3 if dense else 17, (1, 1))
        small = self.plain((3, 3, 4, 3), 2, (2, 2))
        yield small._replace(options=f"{USUAL} fed")
        yield self.plain((0, 3, 4, 3), 2, (2, 2))
        yield self.plain((1, *PAST_COUNTERS, 1), 1, (2, 3), stride=1 + self.transposed)
        if not self.transposed:  # Its models state the output's shape as a constant.
            yield small._replace(options=f"{USUAL} dynamic")
            # The outermost windows read only padding.
            pads = (0, 0) * (self.rank - 2) + (3, 2, 4, 2) if self.rank > 1 else (5, 4)
            yield self.plain((1, 3, 4, 2), 2, (2, 2))._replace(padding=pads)

    def sample(self) -> Call:
        width = 2 if self.depthwise else 6
        return self.call(self.plain((2, 7, 8, 3), width, (3, 3), stride=1 + self.transposed))

    def plain_sums(self, terms: int, rows: int, channels: int) -> Call:
        side = math.isqrt(terms)
        if self.depthwise:
            return self.call(self.plain((rows, side, side, channels), 1, (side, side), "valid"))
        return self.call(self.plain((rows, 1, 1, terms), channels, (1, 1), "valid"))

    def _drawn(self, stream: Stream) -> Row:
        def draw(low: int, high: int) -> Shape:
            return tuple(stream.integers(self.rank, low, high).tolist())

        kernel, strides = draw(1, 4), draw(1, 3)
        dilations = draw(1, stream.choice((1, 1, 3)))
        spares = draw(0, 24 // self.rank)
        lengths = tuple(k * d + n for k, d, n in zip(kernel, dilations, spares, strict=True))
        pads = tuple(stream.integer(0, k - 1) for k in kernel for _ in range(2))
        paddings: tuple[Padding, ...] = ("same", "valid", "same_lower", pads)
        padding = stream.choice(paddings)
        channels, width = stream.integer(1, 12), stream.integer(1, 3 if self.depthwise else 12)
        image = (stream.integer(1, 3), *lengths, channels)
        return self.call(Layer(image, width, kernel, strides, padding, "", dilations)), ""

    def _refusals(self, dtype: DType) -> Iterator[Call]:
        """One placement, so that the declared shapes fit whatever the strides are."""
        single = self.call(self.plain((1, 2, 2, 3), 4, (2, 2), "valid"))
        # TensorFlow documents an error for `convolution` and `conv2d_transpose`.
        demanding = ("tosa",) if self.depthwise else ("tf", "tosa")
        channels_match = replace(family.CHANNELS_MATCH, demanded_by=demanding)
        yield from family.layer_refusals(single, dtype, channels_match)
        valid, zeros = in_type(dtype, single), (0,) * self.rank
        yield valid.with_attributes(strides=zeros).breaking(rules.POSITIVE_STRIDE)
        if dtype is QI16:
            shifted = in_type(dtype, single, zero_points=(2**15 + 5, None, None))
            yield shifted.breaking(convolution.SYMMETRIC_16_BITS)
        if not self.transposed:
            yield valid.with_attributes(dilations=zeros).breaking(rules.POSITIVE_DILATION)
            pads = (0, 0) * (self.rank - 1) + (-1, 0)
            cut = self.plain((1, 2, 3, 3), 4, (2, 2))._replace(padding=pads)
            yield in_type(dtype, self.call(cut)).breaking(rules.NO_CROPPING)
            ragged = self.plain((1, 5, 5, 3), 4, (2, 2), "valid", stride=2)
            yield in_type(dtype, self.call(ragged)).breaking(convolution.ENDS_EXACTLY)
