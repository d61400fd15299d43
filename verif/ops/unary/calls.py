"""The shapes, scales and refusals that every unary operator is tested with, and open scales."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.rule import IllegalCall, Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.arithmetic.quantization import (
    has_16_bit_zero_point,
    quantized,
    scale_of,
    spanning,
    with_power_of_two,
)
from verif.ops.kit.arithmetic.steps import load
from verif.ops.kit.nodes.forms import Form
from verif.ops.kit.operands import or_else
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import CLASSIC, PAST_COUNTERS, random_shape
from verif.ops.kit.types import BF16, BOOL, F32, I8, I32, QI16, width
from verif.ops.unary.accuracy import keywords
from verif.ops.unary.kernels import Kernels
from verif.ops.unary.values import Domain

Spoil = Callable[[Call], Call]
Pair = tuple[TensorSpec, TensorSpec]
"""The input and the output, without shapes."""
_NO_ZERO_POINT = Rule(
    "a 16-bit tensor has no zero point", ("tflite",), advisory=True, word="zeropoint", types=[QI16]
)
# Between these, a scale, its reciprocal and the range of a type are far from the ends of float32.
_FINEST, _COARSEST = 2.0**-64, 2.0**64
_SHAPES: tuple[Shape, ...] = ((), (0, 3), (7, 7), (3, 37), (2, 3, 1, 2, 5), (300, 2), (2, 300))
_BRIEF_SCALES = ("", "roomy", "saturating")
_LEAN_SHAPES: tuple[Shape, ...] = ((), (0, 3), (2, 3, 1, 2, 19))
_LEAN_SCALES = ("", "saturating", "ties", "coarse", "fine", "lowzero")
_SAME_SHAPE = Rule(
    "the output has the input's shape",
    ("tosa",),
    word="transposed",
    fault="transposed_accepted",
    binds_only_models=True,
)


class Variants(NamedTuple):
    usual: Attributes
    """These get the shapes and refusals, and all the values and scales."""
    thorough: Sequence[Attributes] = ()
    """All the values and scales. In a lean table, special values in every type, not only f32."""
    brief: Sequence[Attributes] = ()
    """Three pairs of scales, and no case with every 16-bit value, which costs a megabyte."""


@dataclass(frozen=True)
class Scales:
    domain: Domain
    kernels: Kernels

    def table(self, dtype: DType, attributes: Attributes) -> dict[str, Pair]:
        """By a word for the id. Pairs that the kernels make equal to the usual one are left out."""
        if not dtype.is_quantized:
            return {"": (TensorSpec(dtype, ()),) * 2}
        pairs = {
            word: (source, self.kernels.output(source, wanted))
            for word, (source, wanted) in self._wanted(dtype, attributes).items()
        }
        return {word: pair for word, pair in pairs.items() if not word or pair != pairs[""]}

    def calibrate(self, call: Call) -> Call:
        if not call.dtype.is_quantized:
            return call
        source = or_else(call.operands[0], spanning(call.dtype, (), *self._span))
        (output,) = call.outputs
        _NO_ZERO_POINT.require(not has_16_bit_zero_point(source, output))
        if self.domain.is_positive:
            require(source.stored_zero < call.dtype.highest, "some input must be positive")
        if not output.quantization:
            wanted = spanning(call.dtype, (), *self._results(source, call.attributes))
            output = or_else(output, self.kernels.output(source, wanted))
        is_moderate = all(_FINEST <= scale_of(spec) <= _COARSEST for spec in (source, output))
        require(is_moderate, "a scale must lie from 2^-64 to 2^64")
        call = call.but(operands=(source,), outputs=(output,))
        self.kernels.require_scales(call)
        return call

    @property
    def _span(self) -> tuple[float, float]:
        """Off centre, so that the zero point is not the middle of the type."""
        low, high = self.domain.span
        return low * 0.83, high * 0.97

    def _wanted(self, dtype: DType, attributes: Attributes) -> dict[str, Pair]:
        def calibrated(low: float, high: float) -> Pair:
            source = spanning(dtype, (), low, high)
            return source, spanning(dtype, (), *self._results(source, attributes))

        low, high = self._span
        usual, output = calibrated(low, high)
        least, most = self._results(usual, attributes)
        extent = most - least
        pairs = {
            "": (usual, output),
            "roomy": (usual, spanning(dtype, (), least - 0.31 * extent, most + 0.23 * extent)),
            "saturating": (usual, spanning(dtype, (), 0.17 * least, 0.17 * most)),
            "faint": (usual, spanning(dtype, (), 61 * least, 61 * most)),
            "same": (usual, usual),
            "fine": calibrated(low / 5.3, high / 5.3),
            "coarse": calibrated(low * 2.9, high * 2.9),
            "ties": (with_power_of_two(usual, 1), with_power_of_two(output, 2)),
        }
        if dtype is QI16:
            pairs["ties2"] = with_power_of_two(usual, 2), with_power_of_two(output, 1)
            if least < 0:  # Without a zero point, the larger side alone sets the scale.
                pairs["floored"] = usual, spanning(dtype, (), 0.43 * least, 0)
        elif low:
            pairs |= {"lowzero": calibrated(0, high), "highzero": calibrated(low, 0)}
        return pairs

    def _results(self, source: TensorSpec, attributes: Attributes) -> tuple[float, float]:
        """The least and the greatest, as calibration on 256 inputs would find them."""
        low, high = int(source.dtype.lowest), int(source.dtype.highest)
        x = load(source, np.arange(low, high + 1, (high - low) // 255))
        x = x[x > 0] if self.domain.is_positive else x
        with np.errstate(all="ignore"):
            results = self.domain.function(x, **keywords(attributes)).clip(-_COARSEST, _COARSEST)
        return float(results.min()), float(results.max()) if results.any() else 1.0


@dataclass(frozen=True)
class Tables:
    domain: Domain
    scales: Scales
    variants: Variants
    refusals: Mapping[Rule, Spoil]
    check: Callable[[Call], None]
    is_lean: bool

    def calls(self, operator: Operator) -> Iterator[Call]:
        usual, thorough, brief = self.variants
        main_type = F32 if F32 in operator.types else I32
        for dtype in operator.types:
            if self.is_lean or dtype is BF16:
                yield from self._lean_calls(dtype)
                continue
            yield from self._shapes(dtype, dtype in (main_type, BOOL) or dtype.is_quantized)
            for attributes in (usual, *thorough, *brief):
                yield from self._values(dtype, attributes, attributes in brief)
        for rule, spoil in self.refusals.items():
            for dtype in rule.types:
                legal = _call(self.scales.table(dtype, usual)[""], (2, 3), usual, "")
                yield spoil(legal.but(label=attribute_words(legal))).breaking(rule)

    def random_calls(self, operator: Operator, stream: Stream) -> Iterator[Call]:
        shape = random_shape(stream)
        for dtype in operator.types:
            if dtype is BF16 and not self.is_lean:
                continue  # A draw for it would change the ids that a seed gives the other types.
            attributes = stream.choice(self._legal_variants(dtype))
            word, pair = stream.choice(list(self.scales.table(dtype, attributes).items()))
            yield _call(pair, shape, attributes, "random", word, "random")

    def _legal_variants(self, dtype: DType) -> list[Attributes]:
        def is_legal(attributes: Attributes) -> bool:
            try:
                self.check(Call(dtype, (TensorSpec(dtype, ()),), attributes))
            except IllegalCall:
                return False
            return True

        usual, thorough, brief = self.variants
        return [usual, *filter(is_legal, (*thorough, *brief))]

    def _lean_calls(self, dtype: DType) -> Iterator[Call]:
        usual, *others = self._legal_variants(dtype)
        pairs, patterns = self.scales.table(dtype, usual), self.domain.shapes(dtype)
        yield from lean_layouts(pairs[""], usual, is_long=width(dtype) != 16)
        for data, shape in patterns.items():
            if dtype is BF16 and data not in ("every", "spots"):
                continue
            tag = "exhaustive" if data == "every" else "values"
            for word in [""] if shape == PAST_COUNTERS else filter(pairs.get, _LEAN_SCALES):
                yield _call(pairs[word], shape, usual, tag, word, data).but(data=data)
        for attributes in others:
            pair = self.scales.table(dtype, attributes)[""]
            yield _call(pair, (7, 37), attributes, "values")
            if dtype is F32 or attributes in self.variants.thorough:
                for data in filter(
                    patterns.get, ("spots", "infinities") if dtype.is_float else ["edges"]
                ):
                    yield _call(pair, patterns[data], attributes, "values", data).but(data=data)

    def _shapes(self, dtype: DType, is_classic: bool) -> Iterator[Call]:
        usual = self.variants.usual
        pair = self.scales.table(dtype, usual)[""]
        if is_classic:
            yield from (_call(pair, shape, usual, "classic") for shape in CLASSIC)
        yield from (_call(pair, shape, usual, "shapes") for shape in _SHAPES)
        if width(dtype) != 16:  # Those types have this shape with every value.
            yield _call(pair, PAST_COUNTERS, usual, "long")
        yield _call(pair, (5, 9), usual, "dynamic", "dynamic").with_dynamic(0)

    def _values(self, dtype: DType, attributes: Attributes, is_brief: bool) -> Iterator[Call]:
        pairs = self.scales.table(dtype, attributes)
        scaled = [word for word in pairs if word in _BRIEF_SCALES or not is_brief]
        for data, shape in self.domain.shapes(dtype).items():
            tag = "exhaustive" if data == "every" else "values"
            is_large = shape == PAST_COUNTERS
            if not (is_large and is_brief):
                for word in [""] if is_large else scaled:
                    yield _call(pairs[word], shape, attributes, tag, word, data).but(data=data)


def lean_layouts(pair: Pair, attributes: Attributes, is_long: bool = True) -> Iterator[Call]:
    """The fewest that show every fault of layout. A case with every 16-bit value is long too."""
    yield from (_call(pair, shape, attributes, "shapes") for shape in _LEAN_SHAPES)
    yield _call(pair, (5, 9), attributes, "dynamic", "dynamic").with_dynamic(0)
    if is_long:
        yield _call(pair, PAST_COUNTERS, attributes, "long")


def attribute_words(call: Call) -> tuple[str, ...]:
    stated = call.attributes.stated.items()
    return tuple(f"{name}{value}".replace("-", "m") for name, value in stated)


def common_refusals(forms: Sequence[Form]) -> dict[Rule, Spoil]:
    cells = {(form.format, dtype) for form in forms for dtype in form.types}
    refusals: dict[Rule, Spoil] = {}
    if dtype := next((each for each in (F32, I8, BOOL) if ("tosa", each) in cells), None):
        refusals[replace(_SAME_SHAPE, types=[dtype])] = lambda call: call.with_outputs((3, 2))
    if ("tflite", QI16) in cells:
        refusals[_NO_ZERO_POINT] = partial(misquantized, offset=5)
    return refusals


def misquantized(call: Call, factor: float = 1, offset: int = 0) -> Call:
    """With the output's scale multiplied, or its zero point moved."""
    (spec,) = call.outputs
    scale, zero_point = factor * float(scale_of(spec)), spec.stored_zero + offset
    return call.but(outputs=(quantized(spec.dtype, spec.shape, scale, zero_point),))


def _call(pair: Pair, shape: Shape, attributes: Attributes, tag: str, *label: str) -> Call:
    source, output = (spec.reshaped(shape) for spec in pair)
    return Call(source.dtype, (source,), attributes, (output,), label=label, tags=(tag,))
