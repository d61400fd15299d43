"""Images, kernels and paddings."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import cycle, product

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.tensor import Shape, shape_name
from verif.ops.dot_products.arrangements import spread_taps
from verif.ops.dot_products.cases import Problems, layer_refusals, varied
from verif.ops.dot_products.problem import Problem, Values, case_of
from verif.ops.kit.cases import with_attributes
from verif.ops.kit.rules import breaking
from verif.ops.kit.shapes import CLASSIC, CLASSIC_RANK_5, PAST_COUNTERS
from verif.ops.kit.types import F32, QI8, QI16, QU8
from verif.ops.kit.windows.geometry import (
    OUTSIDE,
    Axis,
    Padding,
    window_attributes,
    window_over,
    window_words,
)

Setting = tuple[Shape, Shape, Shape, Shape, Padding]
"""The image's lengths, the kernel, the strides, the dilations and the padding."""

_PLANES: tuple[Setting, ...] = (
    ((1, 1), (1, 1), (1, 1), (1, 1), "valid"),
    ((1, 9), (1, 3), (1, 2), (1, 1), "same"),
    ((9, 1), (4, 1), (2, 1), (1, 1), "valid"),
    ((2, 3), (5, 5), (1, 1), (1, 1), "same"),
    ((4, 5), (4, 5), (1, 1), (1, 1), "valid"),
    ((6, 6), (3, 3), (1, 1), (1, 1), "same"),
    ((6, 6), (3, 3), (2, 2), (1, 1), "same"),
    ((7, 7), (3, 3), (2, 2), (1, 1), "same"),
    ((8, 6), (3, 3), (2, 2), (1, 1), "valid"),
    ((6, 8), (2, 2), (2, 2), (1, 1), "valid"),
    ((5, 6), (2, 4), (1, 1), (1, 1), "same"),
    ((8, 9), (3, 4), (2, 3), (1, 1), "same"),
    ((8, 9), (3, 4), (2, 3), (1, 1), "same_lower"),
    ((5, 4), (2, 2), (1, 1), (1, 1), "same_lower"),
    ((8, 12), (1, 2), (4, 4), (1, 1), "same"),
    ((11, 17), (2, 3), (5, 7), (1, 1), "valid"),
    ((5, 7), (3, 2), (1, 1), (1, 1), (2, 0, 1, 1)),
    ((7, 6), (3, 3), (2, 2), (1, 1), (1, 1, 1, 1)),
    ((6, 7), (2, 3), (3, 2), (1, 1), (0, 1, 2, 0)),
    ((10, 12), (9, 11), (1, 1), (1, 1), "same"),
    ((7, 8), (3, 2), (1, 1), (2, 3), "same"),
    ((9, 7), (3, 3), (2, 2), (2, 1), "valid"),
    ((8, 10), (2, 3), (2, 2), (3, 2), "same"),
    ((6, 5), (2, 2), (1, 2), (1, 4), (0, 1, 3, 2)),
    ((5, 5), (2, 2), (1, 1), (2, 2), "same_lower"),
    ((3, 21), (1, 3), (1, 1), (1, 18), "same"),
    ((2, 35), (2, 17), (1, 17), (1, 1), "valid"),
)
_DEPTHS: tuple[tuple[int, int, int, int, tuple[int, int]], ...] = (
    (1, 1, 1, 1, (0, 0)),
    (4, 3, 1, 1, (1, 2)),
    (5, 2, 2, 1, (1, 0)),
    (6, 3, 3, 1, (0, 1)),
)
"""What a third axis adds to a setting, with its pads if those are explicit."""
_CHANNELS = ((3, 2), (2, 4), (1, 3), (4, 4), (5, 1), (2, 6), (3, 3))
_CLASSIC_KERNELS = {2: ((1, 1), (3, 3), (5, 5)), 3: ((1, 1, 1), (2, 3, 3), (3, 5, 5))}
_CLASSIC_SIZES = (5000, 10000)
"""Each of Arm's shapes and kernels has one of its settings, and one more below each size."""


@dataclass(frozen=True)
class Convolutions:
    op: str
    rank: int = 2
    depthwise: bool = False
    transposed: bool = False

    def problems(self) -> Problems:
        types = (F32, QI8, QU8, QI16) if self.rank == 2 else (F32, QI8, QU8)
        makers = self._directed, self._sample, self._plain_sums, self._drawn, self._refusals
        return Problems(self._classic, types, *makers)

    def problem(self, setting: Setting, channels: tuple[int, int], batch: int = 1) -> Problem:
        """`channels` are the input's, and the output's or the depth multiplier.

        The window slides over the setting's image, which is a transposed convolution's output.
        """
        lengths, kernel, strides, dilations, padding = setting
        attributes = window_attributes(kernel, strides, padding, dilations)
        window = window_over(lengths, attributes)
        source, target = lengths, tuple(axis.places for axis in window)
        words = window_words(attributes)
        depth, width = channels
        weights, taps = (width, *kernel, depth), Axis.taps
        if self.depthwise:
            attributes["depth_multiplier"] = width
            depth, width = 1, math.prod(channels)
            weights = (1, *kernel, width)
        if self.transposed:
            attributes["output_size"] = lengths
            source, target, taps = target, source, spread_taps  # type: ignore[assignment]
        read = math.prod(float((taps(axis) != OUTSIDE).sum()) for axis in window)
        return Problem(
            self.op,
            (batch, *source, channels[0]),
            weights,
            (batch, *target, width),
            depth * read / max(math.prod(target), 1),
            (f"to{shape_name((*lengths, width)) if self.transposed else width}", *words),
            attributes,
            channel_axis=3 if self.depthwise else 0,
        )

    def _plain(
        self, plane: Shape, kernel: Shape, padding: str = "same", stride: int = 1
    ) -> Setting:
        """In three dimensions, one plane deep."""
        outer, ones = (1,) * (self.rank - 2), (1,) * self.rank
        return (*outer, *plane), (*outer, *kernel), (*outer, stride, stride), ones, padding

    def _classic(self) -> Iterator[Problem]:
        shapes = [shape for shape in (*CLASSIC, *CLASSIC_RANK_5) if len(shape) == self.rank + 2]
        steps = list(product((1, 2), repeat=self.rank))
        dilations = steps[:1] if self.transposed or self.rank == 3 else steps
        strides = (steps[0], steps[-1]) if self.depthwise else steps
        choices = list(product(strides, dilations, ("same", "valid")))
        turns = cycle(choices[i] for i in Stream(0, self.op).permutation(len(choices)))
        found: list[Problem] = []
        for (batch, *image, depth), kernel in product(shapes, _CLASSIC_KERNELS[self.rank]):
            channels = depth, 2 if self.depthwise else 2 * depth
            per_output = math.prod(kernel) * (1 if self.depthwise else depth)
            size = depth * (per_output + math.prod(image) * (4 if self.transposed else 1))
            wanted = len(found) + 1 + sum(size < limit for limit in _CLASSIC_SIZES)
            while len(found) < wanted:
                stride, dilation, padding = next(turns)
                lengths = tuple(image)
                if self.transposed:
                    lengths = tuple(
                        n * s if padding == "same" else (n - 1) * s + k
                        for n, s, k in zip(image, stride, kernel, strict=True)
                    )
                problem = self.problem(
                    (lengths, kernel, stride, dilation, padding), channels, batch
                )
                if min(problem.output) > 0:
                    found.append(problem)
        return varied(found)

    def _directed(self) -> Iterator[Problem]:
        settings = _PLANES if self.rank == 2 else _volumes()
        batches = cycle((1, 2))
        yield from varied(map(self.problem, settings, cycle(_CHANNELS), batches))
        small = self._plain((3, 4), (2, 2))
        wide = (19, 1) if self.depthwise else (19, 21)
        yield self.problem(small, wide)
        # The layers for which devices have kernels of their own.
        whole_vectors = (16, 1) if self.depthwise else (8, 16)
        for side, stride in product((1, 3), (1, 2)):
            yield self.problem(self._plain((5, 6), (side, side), stride=stride), whole_vectors)
        yield self.problem(self._plain((1, 2), (1, 2)), (259, 1) if self.depthwise else (2, 259))
        yield self.problem(self._plain((2, 2), (1, 1)), (2, 17) if self.depthwise else (67, 3))
        yield replace(self.problem(small, (3, 2), batch=3), fed=True)
        yield self.problem(small, (3, 2), batch=0)
        yield self.problem(self._plain(PAST_COUNTERS, (2, 3), stride=1 + self.transposed), (1, 1))
        if not self.transposed:  # Its models state the output's shape as a constant.
            yield replace(self.problem(small, (3, 2), batch=3), dynamic=True)
            # The outermost windows read only padding.
            lengths, kernel, strides, dilations, _ = small
            pads = (0, 0) * (self.rank - 2) + (3, 2, 4, 2)
            yield self.problem((lengths, kernel, strides, dilations, pads), (2, 2))

    def _sample(self) -> Problem:
        setting = self._plain((7, 8), (3, 3), stride=1 + self.transposed)
        return self.problem(setting, (3, 2) if self.depthwise else (3, 6), batch=2)

    def _plain_sums(self, terms: int, rows: int, channels: int) -> Problem:
        side = math.isqrt(terms)
        if self.depthwise:
            whole_image = self._plain((side, side), (side, side), "valid")
            return self.problem(whole_image, (channels, 1), rows)
        return self.problem(self._plain((1, 1), (1, 1), "valid"), (terms, channels), rows)

    def _drawn(self, stream: Stream) -> Problem:
        def draw(low: int, high: int) -> Shape:
            return tuple(stream.integers(self.rank, low, high).tolist())

        kernel, strides = draw(1, 4), draw(1, 3)
        dilations = draw(1, stream.choice((1, 1, 3)))
        spares = draw(0, 24 // self.rank)
        lengths = tuple(k * d + n for k, d, n in zip(kernel, dilations, spares, strict=True))
        pads = tuple(stream.integer(0, k - 1) for k in kernel for _ in range(2))
        paddings: tuple[Padding, ...] = ("same", "valid", "same_lower", pads)
        setting = lengths, kernel, strides, dilations, stream.choice(paddings)
        channels = stream.integer(1, 12), stream.integer(1, 3 if self.depthwise else 12)
        return self.problem(setting, channels, stream.integer(1, 3))

    def _refusals(self, dtype: DType) -> Iterator[Case]:
        """One placement, so that the declared shapes fit whatever the strides are."""
        single = self.problem(self._plain((2, 2), (2, 2), "valid"), (3, 4))
        yield from layer_refusals(single, dtype, is_dense_convolution=not self.depthwise)
        valid = case_of(single, dtype, "refusal")
        stating = ("tf", "tflite", "tosa")
        zeros = (0,) * self.rank
        stalled = with_attributes(valid, strides=zeros)
        yield breaking(stalled, "a stride must be at least 1", "stride0", meant_for=stating)
        if dtype is QI16:
            values = Values(zero_points=(2**15 + 5, None, None))
            case = case_of(single, dtype, "refusal", values)
            yield breaking(
                case, "16-bit values have no zero point", "zeropoint", meant_for=stating[1:]
            )
        if not self.transposed:
            packed = with_attributes(valid, dilations=zeros)
            yield breaking(packed, "a dilation must be at least 1", "dilation0", meant_for=stating)
            cut = (*self._plain((2, 3), (2, 2))[:4], (0,) * (2 * self.rank - 2) + (-1, 0))
            case = case_of(self.problem(cut, (3, 4)), dtype, "refusal")
            yield breaking(case, "padding must not be negative", "negative")
            ragged = self.problem(self._plain((5, 5), (2, 2), "valid", stride=2), (3, 4))
            rule = "the last window must end exactly where the padded input does"
            yield breaking(case_of(ragged, dtype, "refusal"), rule, "inexact", meant_for=("tosa",))


def _volumes() -> tuple[Setting, ...]:
    """Each plane with a third axis, which takes each position in turn."""
    settings: list[Setting] = []
    for index, (plane, depth) in enumerate(zip(_PLANES, cycle(_DEPTHS))):
        at, padding = index % 3, plane[4]
        lengths, kernel, strides, dilations = (
            (*pair[:at], extra, *pair[at:])
            for pair, extra in zip(plane[:4], depth[:4], strict=True)
        )
        if not isinstance(padding, str):
            padding = (*padding[: 2 * at], *depth[4], *padding[2 * at :])
        settings.append((lengths, kernel, strides, dilations, padding))
    return tuple(settings)
