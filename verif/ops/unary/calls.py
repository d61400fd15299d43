"""The shapes, values and scales that every unary operator is tested with."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.rule import Rule
from verif.core.tensor import Shape
from verif.ops.kit.arithmetic.quantization import quantized, scale_of
from verif.ops.kit.nodes.forms import Form, types_of
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import CLASSIC, PAST_COUNTERS, random_shape
from verif.ops.kit.types import BOOL, F32, I8, I32, QI16, width
from verif.ops.unary.scales import NO_ZERO_POINT, Pair, Scales
from verif.ops.unary.values import Domain

Spoil = Callable[[Call], Call]
_SHAPES: tuple[Shape, ...] = ((), (0, 3), (7, 7), (3, 37), (2, 3, 1, 2, 5), (300, 2), (2, 300))
_BRIEF_SCALES = ("", "roomy", "saturating")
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
    """All the values and scales."""
    brief: Sequence[Attributes] = ()
    """Three pairs of scales, and no case with every 16-bit value, which costs a megabyte."""


@dataclass(frozen=True)
class Tables:
    domain: Domain
    scales: Scales
    variants: Variants
    refusals: Mapping[Rule, Spoil]

    def calls(self, operator: Operator) -> Iterator[Call]:
        usual, thorough, brief = self.variants
        main_type = F32 if F32 in operator.types else I32
        for dtype in operator.types:
            yield from self._shapes(dtype, dtype in (main_type, BOOL) or dtype.is_quantized)
            for attributes in (usual, *thorough, *brief):
                yield from self._values(dtype, attributes, attributes in brief)
        for rule, spoil in self.refusals.items():
            for dtype in rule.types:
                legal = _call(self.scales.table(dtype, usual)[""], (2, 3), usual, "")
                yield spoil(legal.but(label=attribute_words(legal))).breaking(rule)

    def random_calls(self, operator: Operator, stream: Stream) -> Iterator[Call]:
        shape = random_shape(stream)
        usual, thorough, brief = self.variants
        for dtype in operator.types:
            attributes = stream.choice((usual, *thorough, *brief))
            word, pair = stream.choice(list(self.scales.table(dtype, attributes).items()))
            yield _call(pair, shape, attributes, "random", word, "random")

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


def attribute_words(call: Call) -> tuple[str, ...]:
    stated = call.attributes.stated.items()
    return tuple(f"{name}{value}".replace("-", "m") for name, value in stated)


def common_refusals(forms: Sequence[Form]) -> dict[Rule, Spoil]:
    in_tosa, in_tflite = (
        types_of([form for form in forms if form.format == name]) for name in ("tosa", "tflite")
    )
    refusals: dict[Rule, Spoil] = {}
    if dtype := next((each for each in (F32, I8, BOOL) if each in in_tosa), None):
        refusals[replace(_SAME_SHAPE, types=[dtype])] = lambda call: call.with_outputs((3, 2))
    if QI16 in in_tflite:
        refusals[NO_ZERO_POINT] = _with_zero_point
    return refusals


def _with_zero_point(call: Call) -> Call:
    (spec,) = call.outputs
    return call.but(outputs=(quantized(spec.dtype, spec.shape, float(scale_of(spec)), 5),))


def _call(pair: Pair, shape: Shape, attributes: Attributes, tag: str, *label: str) -> Call:
    source, output = (spec.reshaped(shape) for spec in pair)
    return Call(source.dtype, (source,), attributes, (output,), label=label, tags=(tag,))
