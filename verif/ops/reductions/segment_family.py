"""What makes a way to combine slices an operator: its models, data and tables."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.answer import Computation
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays, DType
from verif.core.graph import Value
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.arithmetic.response import MULTIPLYING, RISING
from verif.ops.kit.arithmetic.steps import Arithmetic, load, store
from verif.ops.kit.calls import call_of, usual_words
from verif.ops.kit.nodes.forms import Form, tf, tflite
from verif.ops.kit.nodes.lengths import parameter
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.palettes import edge_values
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import F32, I32, I64
from verif.ops.reductions.family import ALL_FLOATS
from verif.ops.reductions.segment_faults import segment_faults
from verif.ops.reductions.segments import (
    ID_IN_RANGE,
    IDS_MATCH_DATA,
    IDS_SORTED,
    Combination,
    Segments,
    UnsortedSegments,
    as_rows,
    check_ids,
    infer,
    is_sorted,
)

SlicePattern = Callable[[Case, Stream, Array], Array]
"""From each slice's place in its segment, as a column, to real values with a row for each slice."""


def _tf_form(op: str) -> Form:
    def recipe(write: Writer, data: Value, ids: Value) -> Value:
        node = partial(write, op, data, ids, result=write.case.outputs[0], Tindices=ids.spec.dtype)
        if is_sorted(write.case):
            return node()
        count = parameter(write, "num_segments")
        return node(count, Tnumsegments=count.spec.dtype)

    return tf(recipe, (*ALL_FLOATS, I32)).named(op)


def _tflite_form(op: str, builtin: str) -> Form:
    def recipe(write: Writer, *operands: Value) -> Value:
        count = [] if is_sorted(write.case) else [parameter(write, "num_segments")]
        output = write.case.outputs[0]
        return write(builtin, *operands, *count, result=output, options=f"{op}Options")

    return tflite(recipe, {F32: 1, I32: 1}).named(builtin).unless(_tflite_obstacle)


def _read_sorted(node: Reading) -> Call:
    """The last id gives the output's length. Seeded ids get about two slices to a segment."""
    ids = node.take(1)
    known = node.sample.get(1, ids.data)
    count = (ids.spec.size + 1) // 2 if known is None else int(known.max(initial=-1)) + 1
    return node.call(Segments, 0, ids, num_segments=count)


def _read_unsorted(node: Reading) -> Call:
    return node.call(UnsortedSegments, 0, 1, num_segments=node.integer(2))


def _tflite_obstacle(case: Case[Segments]) -> str | None:
    ids = case.tensors[1]
    if ids.dtype is I64:
        return "TFLite's ids are i32"
    named = len(np.unique(case.values[1])) if 1 in case.values else ids.size
    has_gaps = is_sorted(case) and named < case.attributes.num_segments
    return "TFLite's sorted ids start at 0 and skip no segment" if has_gaps else None


def _sorted_ids(case: Case[Segments], stream: Stream) -> Array:
    """They skip a segment only if there are too few of them."""
    size, count = case.tensors[1].size, case.attributes.num_segments
    each = [*stream.permutation(max(count - 1, 0)), *stream.integers(size, 0, max(count - 1, 0))]
    ids = np.sort([count - 1, *each][:size]).astype(np.int64)
    return ids[::-1] if case.rule == IDS_SORTED else ids


def _unsorted_ids(case: Case[Segments], stream: Stream) -> Array:
    size, count = case.tensors[1].size, case.attributes.num_segments
    if case.data == "dropped" or not count:
        # Some segments stay empty, and the most negative id is as good as -1.
        negatives = [-1, -2, -count - 1, int(I32.lowest)]
        return np.resize([*negatives, *range(1, count - 1, 2)], size)[stream.permutation(size)]
    ids = (count - 1 - stream.permutation(size)) % count
    if case.rule == ID_IN_RANGE:
        ids[-1] = count
    return np.asarray(ids)


def _places(ids: Array) -> Array:
    order = np.argsort(ids, kind="stable")
    places = np.empty(ids.size, np.int64)
    places[order] = np.arange(ids.size) - np.searchsorted(ids[order], ids[order])
    return places[:, None]


def _fill(patterns: Mapping[str, SlicePattern], case: Case, stream: Stream) -> Arrays:
    data, spec = case.tensors
    if case.rule == IDS_MATCH_DATA:
        return [np.zeros(each.shape, each.dtype.storage) for each in case.tensors]
    draw = _sorted_ids if is_sorted(case) else _unsorted_ids
    ids = case.values[1].ravel() if 1 in case.values else draw(case, stream)
    reals = patterns[case.data](case, stream, _places(ids))
    return [store(data, reals.reshape(data.shape)), store(spec, ids.reshape(spec.shape))]


def _first_of_each(values: Callable[[DType], Array], others: SlicePattern) -> SlicePattern:
    def draw(case: Case, stream: Stream, places: Array) -> Array:
        rows = others(case, stream, places)
        return np.where(places == 0, np.resize(values(case.dtype), rows.shape), rows)

    return draw


def _constant(value: Callable[[DType], float]) -> SlicePattern:
    def draw(case: Case, stream: Stream, places: Array) -> Array:
        return as_rows(case, np.full(case.tensors[0].shape, value(case.dtype)))

    return draw


def _patterns(how: Combination, usual: SlicePattern, has_nan: bool) -> dict[str, SlicePattern]:
    specials = np.array([np.inf, 1.5, -np.inf, 2.0, *[np.nan] * has_nan])
    return {
        USUAL_DATA: usual,
        "dropped": usual,
        "extremes": _first_of_each(
            lambda dtype: load(TensorSpec(dtype, ()), edge_values(dtype)), _constant(how.of_nothing)
        ),
        "special": _first_of_each(lambda dtype: specials, usual),
    }


def _call(
    operator: Operator,
    dtype: DType,
    shape: Shape,
    count: int,
    tag: str,
    ids: TensorSpec | None = None,
    data: str = USUAL_DATA,
) -> Call:
    (kind,) = operator.attribute_classes
    call = call_of(kind, shape, ids or TensorSpec(I32, shape[:1]), num_segments=count)
    return call.in_type(dtype).but(data=data).tagged(tag)


def _words(call: Call) -> Iterator[str]:
    yield from usual_words(call)
    yield "ids64" if call.tensors[1].dtype is I64 else ""


def _calls(operator: Operator) -> Iterator[Call]:
    takes_any_order = operator.attributes is UnsortedSegments
    for dtype in operator.types:
        call = partial(_call, operator, dtype)
        yield call((13, 19), 4, "directed").with_operand(0, dynamic=(1,))
        yield call((7, 2, 1, 3, 2), 3, "directed", TensorSpec(I32, (7,), constant=True))
        yield call((600, 2), 263, "long")
        yield call((3, 259), 2, "long")
        yield call((3, 5), 8, "gaps")
        yield call((4, 0), 2, "empty")
        yield call((2, 48), 1, "extremes", data="extremes")
        if dtype.is_float:
            yield call((10, 5), 5, "special", data="special")
        legal = operator.completed(call((6, 2), 3, "directed"))
        yield legal.breaking(ID_IN_RANGE if takes_any_order else IDS_SORTED)
        if takes_any_order:
            yield call((18, 3), 6, "dropped", data="dropped")
            yield call((3, 4, 5), 5, "fed", TensorSpec(I32, (3, 4))).at_run_time(fed=True)
    call = partial(_call, operator, F32)
    yield call((9,), 4, "directed")
    yield call((5, 5), 5, "special", data="special")
    yield call((300, 3), 1, "long")
    yield call((9, 3), 4, "index_type", TensorSpec(I64, (9,)))
    yield call((0, 3), 2 * takes_any_order, "empty")
    legal = operator.completed(call((6, 2), 3, "directed"))
    yield legal.with_operand(1, shape=(5,)).breaking(IDS_MATCH_DATA)
    if takes_any_order:
        yield call((4, 3), 0, "dropped", data="dropped")
        yield call((4, 5), 3, "directed", TensorSpec(I32, (4, 5)))
        yield call((5, 2), 3, "fed").at_run_time(I64, fed=True)


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    count = stream.integer(1, shape[0] + 2)
    return (_call(operator, dtype, shape, count, "random") for dtype in operator.types)


def segment_reduction(
    name: str,
    op: str,
    how: Combination,
    usual: SlicePattern,
    check_data: Callable[[Case, Array, Array], None],
) -> Operator:
    """`op` is TensorFlow's name. `check_data` gets the data's real values, and valid ids."""
    takes_any_order, right = op.startswith("Unsorted"), Arithmetic(how)

    def check_values(case: Case, operands: Arrays) -> None:
        check_ids(case, operands)
        check_data(case, load(case.operands[0], operands[0]), operands[1])

    has_nan = how.combine in (np.add, np.multiply)
    return Operator(
        name=name,
        operands=[Operand("data"), Operand("segment_ids", (I32, I64))],
        attributes=UnsortedSegments if takes_any_order else Segments,
        parameters={"num_segments": (I32, I64)} if takes_any_order else {},
        infer=infer,
        check_values=check_values,
        reference=right.reference,
        computation=Computation.EXACT,
        response=replace(
            MULTIPLYING if how.combine is np.multiply else RISING,
            terms=lambda case: case.operands[1].size,
        ),
        forms=[_tf_form(op), _tflite_form(op, name.upper())],
        readers=[
            Reader("tflite", name.upper(), _read_unsorted if takes_any_order else _read_sorted)
        ],
        calls=_calls,
        random_calls=_random_calls,
        fill=partial(_fill, _patterns(how, usual, has_nan)),
        words=_words,
        rules=[ID_IN_RANGE if takes_any_order else IDS_SORTED],
        faults=list(segment_faults(how, takes_any_order)),
    )
