"""The shapes and axes that every operator of the family is tested on."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from verif.core.case import NONCANONICAL, RUNTIME_PARAMETERS, Case, case_id
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.formats import FORMATS
from verif.core.tensor import Shape, tensor
from verif.ops.kit.calls import dynamic_word, numbers_word
from verif.ops.kit.nodes.forms import types_of
from verif.ops.kit.rules import breaking
from verif.ops.kit.shapes import CLASSIC, random_shape
from verif.ops.kit.types import BOOL, F32, I32, QI8
from verif.ops.reductions.lines import output_shape, reduced_axes
from verif.ops.reductions.row import Kind, Reduction

Axes = tuple[int, ...] | None
"""None leaves them out, which means all."""

SCALE_RULE = "the output has the scale and zero point that TFLite prescribes"
LONG = 2**16 + 7
_ONE_AXIS: tuple[tuple[Shape, Axes], ...] = (
    ((6, 6, 6), (0,)),
    ((3, 5, 4, 6), (-3,)),
    ((7, 1, 5), (1,)),
    ((2, 3, 2, 5, 3), (3,)),
    ((263, 2, 3), (-1,)),
)
_SEVERAL_AXES: tuple[tuple[Shape, Axes], ...] = (
    ((2, 5, 3, 19), (1, 2)),
    ((2, 3, 4, 3, 5), (-1, 0, 2)),
    ((3, 4, 5), None),
)
_NEEDLES: tuple[tuple[Shape, Axes], ...] = (
    ((38, 37), (1,)),
    ((19, 21), (0,)),
    ((3, 301), (1,)),
    ((LONG,), (0,)),
)


def case_of(
    row: Reduction,
    dtype: DType,
    shape: Shape,
    axes: Axes,
    tag: str,
    data: str = "distinct",
    *,
    keep: bool = False,
    dynamic: tuple[int, ...] = (),
    meant_for: tuple[str, ...] = FORMATS,
    **further: Any,
) -> Case:
    attributes: dict[str, Any] = {}
    if axes is not None:
        attributes |= {"axes": axes} if row.kind is Kind.REDUCES else {"axis": axes[0]}
    if row.kind is not Kind.NORMALIZES:
        attributes["keep_dims"] = keep
    attributes |= further
    result = output_shape(attributes, shape)
    unknown = tuple(range(len(result))) if dynamic or further.get("fed") else ()
    fed = [tensor(I32, (len(axes or ()),) if row.kind is Kind.REDUCES else ())]
    words = (_word(*pair) for pair in attributes.items())
    case = Case(
        case_id(
            row.name, shape, dtype, *words, dynamic_word(dynamic), data.removeprefix("distinct")
        ),
        row.name,
        dtype,
        (tensor(dtype, shape, dynamic=dynamic), *(fed if further.get("fed") else ())),
        (tensor(I32 if row.kind is Kind.FINDS else dtype, result, dynamic=unknown),),
        attributes,
        (tag, *_form_tags(attributes, len(shape))),
        data,
        meant_for=meant_for,
    )
    if not (dtype.is_quantized and row.calibrate):
        return case
    source, output = row.calibrate(case)
    return replace(
        case,
        operands=(replace(source, dynamic=dynamic), *case.operands[1:]),
        outputs=(replace(output, dynamic=unknown),),
    )


def all_cases(row: Reduction) -> Iterator[Case]:
    for dtype in types_of(row.forms):
        if dtype in row.classic_types:
            yield from _classic(row, dtype)
        yield from _directed(row, dtype)
        yield from row.further_cases(row, dtype)
        yield from _bad_axes(row, dtype)


def random_cases(row: Reduction, stream: Stream) -> Iterator[Case]:
    shape = random_shape(stream)
    rank = len(shape)
    count = stream.integer(1, rank) if row.kind is Kind.REDUCES else 1
    axes = tuple(int(a) - rank * stream.integer(0, 1) for a in stream.permutation(rank)[:count])
    keep = stream.choice((False, True))
    return (case_of(row, t, shape, axes, "random", keep=keep) for t in types_of(row.forms))


def _classic(row: Reduction, dtype: DType) -> Iterator[Case]:
    """Arm's shapes, with axes and `keep_dims` in rotation."""
    for index, shape in enumerate(CLASSIC):
        rank = len(shape)
        choices: list[Axes] = [(axis,) for axis in range(-rank, rank)]
        if row.kind is Kind.REDUCES:
            choices += [tuple(range(rank)), None]
        elif row.kind is Kind.NORMALIZES:
            choices = [(-1,)]
        start = index + list(DType).index(dtype)
        for turn in range(start, start + min(len(choices), 3 if dtype in (F32, BOOL) else 1)):
            axes = choices[turn % len(choices)]
            yield case_of(row, dtype, shape, axes, "classic", keep=turn % 2 == 1)


def _directed(row: Reduction, dtype: DType) -> Iterator[Case]:
    layouts = _ONE_AXIS + (_SEVERAL_AXES if row.kind is Kind.REDUCES else ())
    for turn, (shape, axes) in enumerate(layouts):
        yield case_of(row, dtype, shape, axes, "axes", keep=turn % 2 == 1)
    for shape, axes in _NEEDLES:
        yield case_of(row, dtype, shape, axes, "needle", "needle")
    if dtype in (F32, QI8, BOOL) and row.kind is not Kind.NORMALIZES:
        yield case_of(row, dtype, (2, LONG), (0,), "long")
    yield case_of(row, dtype, (0, 3), (1,), "empty")
    yield case_of(row, dtype, (5, 4, 9), (-1,), "dynamic", dynamic=(0, 2), keep=True)
    default = (-1,) if row.kind is Kind.NORMALIZES else (0,)
    yield case_of(row, dtype, (4, 5, 6), default, "defaults", keep=True, omit_defaults=True)
    if row.kind is Kind.FINDS:
        yield case_of(row, dtype, (4, 5, 6), (-2,), "fed", fed=True)
    if row.kind is Kind.REDUCES:
        yield case_of(row, dtype, (4, 5, 6), (2, -3), "fed", fed=True)
        yield case_of(row, dtype, (5, 7), (), "axes")
        yield case_of(row, dtype, (), None, "axes")
    if row.kind is Kind.REDUCES and dtype in row.classic_types:
        yield case_of(row, dtype, (4, 5, 6), (1,), "defaults", omit_defaults=True)
        yield case_of(row, dtype, (3, 4, 5, 2), (2, 1), "axes", opset=18)
        yield case_of(row, dtype, (3, 4), None, "axes", keep=True, opset=18)


def _bad_axes(row: Reduction, dtype: DType) -> Iterator[Case]:
    is_in_tosa = any(form.format == "tosa" and dtype in form.types for form in row.forms)
    rule = "an axis lies from -rank to rank - 1"
    illegal = partial(breaking, rule=rule, demanded_by=("tosa",) if is_in_tosa else ())
    if row.kind is Kind.NORMALIZES:  # TensorFlow and TFLite always take the last axis.
        yield illegal(case_of(row, dtype, (), (-1,), ""))
    formats = ("onnx", "tosa") if row.kind is Kind.NORMALIZES else FORMATS
    for axis in (2, -3) if dtype in (F32, BOOL) else (2,):
        yield illegal(case_of(row, dtype, (3, 4), (axis,), "", keep=True, meant_for=formats))


def _form_tags(attributes: Mapping[str, Any], rank: int) -> Iterator[str]:
    if attributes.get("fed"):
        yield RUNTIME_PARAMETERS
    if not reduced_axes(attributes, rank):
        yield NONCANONICAL


def _word(name: str, setting: Any) -> str:
    name = name.replace("_dims", "").replace("_", "")
    if isinstance(setting, tuple):
        return name + (numbers_word(setting) or "none")
    if setting is True and name != "keep":
        return name
    if isinstance(setting, str):
        return name + setting
    return name + f"{setting:.4g}".replace("-", "m")
