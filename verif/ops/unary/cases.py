"""Shapes for the first variant of a row, and values and scales for every variant."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

from verif.core.case import Case, case_id
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.arithmetic.quantization import quantized, scale_of
from verif.ops.kit.nodes.forms import types_of
from verif.ops.kit.shapes import CLASSIC, PAST_COUNTERS, random_shape
from verif.ops.kit.types import BOOL, F32, I32, QI16
from verif.ops.unary.row import Illegal, Unary
from verif.ops.unary.scales import Pair, all_scales, usual_scales
from verif.ops.unary.values import range_pattern, value_patterns

_SHAPES: tuple[Shape, ...] = ((), (0, 3), (7, 7), (3, 37), (2, 3, 1, 2, 5), (300, 2), (2, 300))
_DENSE = (37, 29)
# Each costs a megabyte.
_VARIANTS_WITH_EVERY_16_BIT_VALUE = 2
_SCALES_OF_FURTHER_VARIANTS = 3


def all_cases(row: Unary) -> Iterator[Case]:
    types = types_of(row.forms)
    for dtype in types:
        is_classic = (
            dtype in (F32, BOOL) or dtype.is_quantized or (dtype is I32 and F32 not in types)
        )
        yield from _shape_cases(row, dtype, CLASSIC if is_classic else ())
        for rank, attributes in enumerate(row.variants):
            yield from _value_cases(row, dtype, attributes, rank)
    for illegal in illegal_models(row):
        source, output = usual_scales(row, illegal.dtype, row.variants[0])
        legal = _case(row, (source, output), (2, 3), row.variants[0], "refusal", illegal.word)
        yield replace(
            legal,
            outputs=(illegal.output(legal.outputs[0]),),
            attributes={**legal.attributes, **illegal.attributes},
            rule=illegal.rule,
            advisory=illegal.advisory,
            demanded_by=("tosa",) if illegal.format == "tosa" else (),
            meant_for=(illegal.format,),
        )


def random_cases(row: Unary, stream: Stream) -> Iterator[Case]:
    shape = random_shape(stream)
    for dtype in types_of(row.forms):
        attributes = stream.choice(row.variants)
        word, pair = stream.choice(list(all_scales(row, dtype, attributes)))
        yield _case(row, pair, shape, attributes, "random", word, "random")


def illegal_models(row: Unary) -> list[Illegal]:
    types = {
        name: types_of([f for f in row.forms if f.format == name]) for name in ("tosa", "tflite")
    }
    other_shape = [
        Illegal(
            "transposed",
            "the output has the input's shape",
            dtype,
            "tosa",
            output=lambda legal: legal.reshaped(legal.shape[::-1]),
        )
        for dtype in types["tosa"][:1]
    ]
    zero_point = Illegal(
        "zeropoint",
        "a 16-bit tensor has no zero point",
        QI16,
        "tflite",
        output=_with_zero_point,
        advisory=True,
    )
    return [*other_shape, *[zero_point] * (QI16 in types["tflite"]), *row.illegal]


def _with_zero_point(spec: TensorSpec) -> TensorSpec:
    return quantized(spec.dtype, spec.shape, float(scale_of(spec)), 5)


def _shape_cases(row: Unary, dtype: DType, classic: tuple[Shape, ...]) -> Iterator[Case]:
    attributes = row.variants[0]
    pair = usual_scales(row, dtype, attributes)
    yield from (_case(row, pair, shape, attributes, "classic") for shape in classic)
    yield from (_case(row, pair, shape, attributes, "shapes") for shape in _SHAPES)
    if dtype.storage.itemsize != 2:  # Those types have this shape with every value.
        yield _case(row, pair, PAST_COUNTERS, attributes, "long")
    unknown = replace(pair[0], dynamic=(0,)), replace(pair[1], dynamic=(0,))
    yield _case(row, unknown, (5, 9), attributes, "dynamic", "dynamic")


def _value_cases(
    row: Unary, dtype: DType, attributes: Mapping[str, Any], rank: int
) -> Iterator[Case]:
    def filled(pair: Pair, pattern: str, shape: Shape, word: str = "") -> Case:
        tag = "exhaustive" if pattern == "every" else "values"
        return replace(_case(row, pair, shape, attributes, tag, word, pattern), data=pattern)

    usual = usual_scales(row, dtype, attributes)
    if dtype.storage.itemsize == 2 and rank < _VARIANTS_WITH_EVERY_16_BIT_VALUE:
        yield filled(usual, "every", PAST_COUNTERS)
    if dtype.is_quantized:
        scales = all_scales(row, dtype, attributes)
        for word, pair in islice(scales, _SCALES_OF_FURTHER_VARIANTS if rank > 1 else None):
            yield filled(pair, *range_pattern(dtype), word)
        return
    if dtype.storage.itemsize == 1 and dtype is not BOOL:
        yield filled(usual, *range_pattern(dtype))
    if dtype.is_float:
        yield filled(usual, "distinct", _DENSE)
    yield from (filled(usual, *pattern) for pattern in value_patterns(row, dtype))


def _case(
    row: Unary, pair: Pair, shape: Shape, attributes: Mapping[str, Any], tag: str, *words: str
) -> Case:
    source, output = (spec.reshaped(shape) for spec in pair)
    settings = [f"{name}{value}".replace("-", "m") for name, value in attributes.items()]
    return Case(
        case_id(row.name, shape, source.dtype, *settings, *words),
        row.name,
        source.dtype,
        (source,),
        (output,),
        attributes,
        (tag,),
    )
