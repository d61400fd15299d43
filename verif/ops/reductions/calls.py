"""The shapes and axes that every operator of the family is tested on, and the shared rules."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from verif.core.call import USUAL_DATA, Call
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.formats import FORMATS
from verif.core.rule import Rule
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.arithmetic.quantization import QUANTIZED
from verif.ops.kit.calls import data_word, dynamic_word, numbers_word
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import CLASSIC, random_shape
from verif.ops.kit.types import BOOL, F32, I32, I64, QI8, QI16, QU8
from verif.ops.reductions.lines import Axes, Reduce, Reducing

AXIS_IN_RANGE = Rule("an axis lies from -rank to rank - 1", fault="axis_unchecked")
AXIS_NOT_EMPTY = Rule("the axis is not empty", ("tf", "tflite"), demanded_by=())
PRESCRIBED_SCALE = Rule(
    "the output has the scale and zero point that TFLite prescribes",
    ("tflite",),
    demanded_by=(),
    fault="quantization_unchecked",
    types=QUANTIZED,
)
Table = Callable[[Operator, DType], Iterable[Call]]
LONG = 2**16 + 7
_FIRST_CLASSIC_TURN = {F32: 0, I32: 5, BOOL: 9, QI8: 10, QU8: 11, QI16: 12}
"""So that the types get different axes. Released ids depend on these."""


def call_along(
    operator: Operator,
    dtype: DType,
    shape: Shape,
    axes: Axes | None,
    tag: str = "",
    data: str = USUAL_DATA,
    *,
    keep: bool = False,
    **further: Any,
) -> Call:
    """In the operator's own attributes. Axes of None are left out, which means all."""
    (kind,) = operator.attribute_classes
    stated: dict[str, Any] = {"axes": axes}
    if axes and not issubclass(kind, Reduce):
        stated = {"axis": axes[0]}
    if issubclass(kind, Reducing):
        stated["keep_dims"] = keep
    source, tags = TensorSpec(dtype, shape), (tag,) if tag else ()
    return Call(dtype, (source,), kind(**stated, **further), data=data, tags=tags)


def all_calls(classic_types: Collection[DType], own: Table, operator: Operator) -> Iterator[Call]:
    for dtype in operator.types:
        if dtype.is_encoded or dtype is I64:  # bf16, fp8 and i64 have the short table.
            yield from _lean_in(dtype, own, operator)
            yield call_along(operator, dtype, (263, 2, 3), (-1,), "axes")
            if _takes(operator, Reduce):
                yield call_along(operator, dtype, (2, 3), None, "axes", keep=True)
            continue
        if dtype in classic_types:
            yield from _classic(operator, dtype)
        yield from _directed(operator, dtype, dtype in classic_types)
        yield from own(operator, dtype)
        yield from _bad_axes(operator, dtype)


def lean_calls(own: Table, operator: Operator) -> Iterator[Call]:
    """In each type, just enough calls to catch the family's faults."""
    for dtype in operator.types:
        yield from _lean_in(dtype, own, operator)


def _lean_in(dtype: DType, own: Table, operator: Operator) -> Iterator[Call]:
    yield from _lean(operator, dtype)
    yield from own(operator, dtype)
    yield from _axes_out_of_range(operator, dtype, FORMATS)


def random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    rank = len(shape)
    count = stream.integer(1, rank) if _takes(operator, Reduce) else 1
    axes = tuple(int(a) - rank * stream.integer(0, 1) for a in stream.permutation(rank)[:count])
    keep = stream.choice((False, True))
    return (call_along(operator, t, shape, axes, "random", keep=keep) for t in operator.types)


def words(call: Call) -> Iterator[str]:
    for name, setting in call.attributes.stated.items():
        word = name.replace("_dims", "").replace("_", "")
        if isinstance(setting, tuple):
            yield word + (numbers_word(setting) or "none")
        elif setting is True and name != "keep_dims":
            yield word
        elif isinstance(setting, str):
            yield word + setting
        else:
            yield f"{word}{setting:.4g}".replace("-", "m")
    yield dynamic_word(call.operands[0].dynamic)
    yield data_word(call)


def _takes(operator: Operator, kind: type) -> bool:
    return issubclass(operator.attribute_classes[0], kind)


def _classic(operator: Operator, dtype: DType) -> Iterator[Call]:
    """Arm's shapes, with axes and `keep_dims` in rotation."""
    for start, shape in enumerate(CLASSIC, _FIRST_CLASSIC_TURN[dtype]):
        rank = len(shape)
        choices: list[Axes | None] = [(axis,) for axis in range(-rank, rank)]
        if _takes(operator, Reduce):
            choices += [tuple(range(rank)), None]
        elif not _takes(operator, Reducing):
            choices = [(-1,)]
        for turn in range(start, start + min(len(choices), 3 if dtype in (F32, BOOL) else 1)):
            axes = choices[turn % len(choices)]
            yield call_along(operator, dtype, shape, axes, "classic", keep=turn % 2 == 1)


def _directed(operator: Operator, dtype: DType, is_classic: bool) -> Iterator[Call]:
    call, reduces = partial(call_along, operator, dtype), _takes(operator, Reducing)
    yield call((6, 6, 6), (0,), "axes")
    yield call((3, 5, 4, 6), (-3,), "axes", keep=True)
    yield call((7, 1, 5), (1,), "axes")
    yield call((2, 3, 2, 5, 3), (3,), "axes", keep=True)
    yield call((263, 2, 3), (-1,), "axes")
    for shape, axis in (((38, 37), 1), ((19, 21), 0), ((3, 301), 1), ((LONG,), 0)):
        yield call(shape, (axis,), "needle", "needle")
    if dtype in (F32, QI8, BOOL) and reduces:
        yield call((2, LONG), (0,), "long")
    yield call((0, 3), (1,), "empty")
    yield call((5, 4, 9), (-1,), "dynamic", keep=True).with_dynamic(0, 2)
    yield call((4, 5, 6), (0 if reduces else -1,), "defaults", keep=True, omit_defaults=True)
    if not _takes(operator, Reduce):
        return
    yield call((2, 5, 3, 19), (1, 2), "axes", keep=True)
    yield call((2, 3, 4, 3, 5), (-1, 0, 2), "axes")
    yield call((3, 4, 5), None, "axes", keep=True)
    yield call((4, 5, 6), (2, -3), "fed").at_run_time(fed=True)
    yield call((5, 7), (), "axes")
    yield call((), None, "axes")
    if is_classic:
        yield call((4, 5, 6), (1,), "defaults", omit_defaults=True)
        yield call((3, 4, 5, 2), (2, 1), "axes", opset=18)
        yield call((3, 4), None, "axes", keep=True, opset=18)


def _lean(operator: Operator, dtype: DType) -> Iterator[Call]:
    call, takes_list = partial(call_along, operator, dtype), _takes(operator, Reduce)
    usual_axis = 0 if _takes(operator, Reducing) else -1
    yield call((19, 21), (0,), "needle", "needle")
    yield call((LONG,), (0,), "needle", "needle")
    yield call((263, 2, 3), (-1,), "dynamic", keep=True).with_dynamic(0, 2)
    yield call((2, 3, 4, 3, 5), (-1, 0, 2) if takes_list else (-4,), "axes")
    yield call((0, 3), (1,), "empty")
    yield call((4, 5, 19), (usual_axis,), "defaults", keep=True, omit_defaults=True)
    if operator.parameters:
        yield call((4, 5, 6), (-2,), "fed").at_run_time(fed=True)
    if takes_list:
        yield call((3, 4, 5), None, "axes", keep=True)
        yield call((5, 7), (), "axes")
    if dtype is F32:
        yield call((7, 1, 5), (1,), "axes")
        yield call((6, 6, 6), (-3,), "axes")
    if dtype is F32 and takes_list:
        yield call((), None, "axes")
        yield call((3, 4, 5, 2), (2, 1), "axes", opset=18)


def _range_rule(operator: Operator, dtype: DType) -> Rule:
    is_in_tosa = any(form.format == "tosa" and dtype in form.types for form in operator.forms)
    return AXIS_IN_RANGE if is_in_tosa else replace(AXIS_IN_RANGE, demanded_by=())


def _bad_axes(operator: Operator, dtype: DType) -> Iterator[Call]:
    call, rule = partial(call_along, operator, dtype, keep=True), _range_rule(operator, dtype)
    formats = FORMATS
    if not _takes(operator, Reducing):  # TensorFlow and TFLite always take the last axis.
        formats = ("onnx", "tosa")
        legal = operator.completed(call((1,), (-1,)))
        scalar = legal.with_operand(0, shape=())
        yield scalar.breaking(rule, outputs=(legal.outputs[0].reshaped(()),))
    yield from _axes_out_of_range(operator, dtype, formats)


def _axes_out_of_range(
    operator: Operator, dtype: DType, formats: tuple[str, ...]
) -> Iterator[Call]:
    call, rule = partial(call_along, operator, dtype, keep=True), _range_rule(operator, dtype)
    for axis in (2, -3) if dtype in (F32, BOOL) else (2,):
        legal = operator.completed(call((3, 4), (axis % 2,)))
        yield legal.breaking(rule, attributes=call((3, 4), (axis,)).attributes, meant_for=formats)
