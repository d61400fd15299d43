"""The calls of split that are tested."""

from collections.abc import Iterator
from itertools import accumulate, chain, product
from typing import Any

from verif.core.call import REFUSAL, Call
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.grid import Row, pairwise
from verif.core.rule import Rule
from verif.core.tensor import Shape
from verif.ops.kit.calls import attribute_word, call_of, data_word, dynamic_word
from verif.ops.kit.movement.family import fed_tags, value_edges
from verif.ops.kit.operands import unknown_lengths
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import counted_forward, with_length
from verif.ops.kit.types import F32, I32, I64, QI8
from verif.ops.split import reference as rules
from verif.ops.split.reference import INFERRED, Split, part_lengths


def _cut(
    shape: Shape,
    axis: int | None = None,
    dynamic: tuple[int, ...] = (),
    fed: str | None = None,
    fed_type: DType = I32,
    opset: int = 18,
    **parts: Any,
) -> Call[Split]:
    call = call_of(Split, shape, axis=axis, **parts, opset=opset)
    return call.with_dynamic(*dynamic).at_run_time(fed_type, fed=fed)


# Tag: calls, each in every type.
_DIRECTED = {
    "count": [
        _cut((3, 12, 5), 1, count=3),
        _cut((6, 4, 10), count=2, opset=13),  # Every axis divides, so a wrong default runs.
        _cut((2, 3, 5, 8), -1, count=4, opset=13),
        _cut((3, 7), 1, count=1),
        _cut((5, 3, 7), -3, count=5),
        _cut((2, 3, 2, 3, 6), 4, count=3),
    ],
    "uneven": [
        _cut((3, 10, 2), 1, count=3),
        _cut((7, 9), count=4),
        _cut((2, 3, 4, 7), -1, count=2),
    ],
    "sizes": [
        _cut((2, 9, 3, 5), -3, sizes=(4, 2, 3)),
        _cut((2, 3, 4, 7, 5), 3, sizes=(2, INFERRED, 1), opset=13),
        _cut((5, 2, 3, 2, 3), -5, sizes=(INFERRED, 2)),
        _cut((1, 4, 1, 3), 1, sizes=(3, INFERRED)),
        _cut((2, 3, 4, 11), 3, sizes=(3, 8)),
        _cut((3, 5), 1, sizes=(5,)),
    ],
    "indices": [_cut((7, 12), 1, indices=(1, 4, 8))],
    "empty": [
        _cut((3, 5, 4), 1, sizes=(0, 2, 0, 3, 0)),
        _cut((6, 5), 0, indices=(0, 2, 2, 6), opset=13),
        _cut((0, 6), 1, count=2),
        _cut((3, 5), 1, sizes=(2, INFERRED, 3)),
    ],
    "tails": [
        _cut((2, 651), -1, sizes=(1, 7, 8, 9, 15, 16, 17, 31, 33, 63, 65, 129, 257)),
        _cut((3, 134), 1, count=2),
        _cut((2, 5, 67), 1, sizes=(2, 3)),
    ],
    "long": [
        _cut((300, 5), 1, sizes=(2, 3)),
        _cut((600, 2), 0, count=2),
        _cut((65560,), 0, sizes=(3, 65539, 18)),
        _cut((2, 65540), 0, count=2),
    ],
    "many": [_cut((3, 66), 1, count=33)],
}
_VALUE_EDGES = [_cut((4, 6, 5), 1, sizes=(1, 3, 2)), _cut((4, 6, 5), 1, count=2)]

# Each row is one model, fed in turn what each of its calls describes.
_SHARED_MODELS = [
    [_cut(s, 1, count=2, opset=13, dynamic=(0, 1)) for s in ((9, 4), (3, 10))],
    [_cut(s, 1, indices=(1, 4, 8), dynamic=(0, 1)) for s in ((7, 12), (2, 9))],
    [_cut(s, 0, count=3, dynamic=(0,)) for s in ((6, 5), (9, 5), (10, 5))],
    [_cut(s, -1, sizes=(2, 5), dynamic=(0,)) for s in ((1, 3, 7), (4, 3, 7))],
    [_cut(s, -2, sizes=(2, INFERRED, 1), opset=13, dynamic=(1,)) for s in ((2, 7, 3), (2, 12, 3))],
    [_cut(s, 1, count=2, dynamic=(0, 2)) for s in ((2, 4, 5), (3, 4, 1))],
    [
        _cut(shape, 1, sizes=sizes, fed="sizes", fed_type=I64, dynamic=(0, 1))
        for shape, sizes in (((3, 7), (1, 4, 2)), ((2, 11), (5, 0, 6)))
    ],
    [
        _cut(shape, indices=indices, fed="indices", dynamic=(0,))
        for shape, indices in (((8, 3), (2, 5)), ((11, 3), (1, 7)))
    ],
    [_cut((4, 6, 2), axis, count=2, fed="axis") for axis in (1, -1)],
]

_CHOICES = {
    "method": ("count", "sizes", "indices"),
    "rank": (1, 2, 3, 4, 5),
    "axis": (None, "first", "middle", "last"),
    "negative": (False, True),
    "opset": (13, 18),
    "fed_type": (None, I32, I64),
}

# A kernel may check these itself, so they come in every type.
REFUSALS_IN_EVERY_TYPE = {
    rules.AXIS_IN_RANGE: _cut((4, 6), 2, count=2),
    rules.DIVIDES: _cut((3,), 0, count=2, opset=13),
    rules.NO_EXCESS: _cut((3, 7), 1, sizes=(4, 4)),
    rules.NO_SHORTFALL: _cut((3, 7), 1, sizes=(2, 4), opset=13),
}
_REFUSALS = {
    rules.AXIS_IN_RANGE: [
        _cut((4, 6), -3, count=2, opset=13),
        _cut((6, 6), 2, sizes=(2, 4), opset=13),
        _cut((6, 6), -3, sizes=(2, 4)),
        _cut((4, 6), 2, count=2, fed="axis"),
    ],
    rules.HAS_AXIS: [_cut((), 0, count=2)],
    rules.DIVIDES: [
        _cut((3, 10), 1, count=3, opset=13),
        _cut((9, 5), 1, count=2, opset=13, dynamic=(0, 1)),
    ],
    rules.POSITIVE_COUNT: [_cut((4, 6), 1, count=count).with_outputs((4, 6)) for count in (0, -2)],
    rules.NO_EXCESS: [
        _cut((3, 7), 1, sizes=(3, 5), fed="sizes", opset=13),
        _cut((3, 6), 1, sizes=(2, 5), dynamic=(1,)),
    ],
    rules.NO_SHORTFALL: [
        _cut((3, 7), 1, sizes=(3, 3), fed="sizes"),
        _cut((3, 8), 1, sizes=(2, 5), dynamic=(1,)),
    ],
    rules.NO_NEGATIVE_SIZE: [_cut((3, 7), 1, sizes=(4, -2, 5), fed=f) for f in (None, "sizes")],
    rules.IN_ORDER: [_cut((3, 8), 1, indices=(5, 2), fed=fed) for fed in (None, "indices")],
    rules.ONE_INFERRED: [_cut((3, 7), 1, sizes=(INFERRED, 3, INFERRED))],
    rules.SIZE_PER_OUTPUT: [_cut((3, 7), 1, sizes=(2, 2, 3)).with_outputs((3, 7), (3, 7))],
    rules.NOT_BOTH: [_cut((3, 6), 1, count=2, sizes=(3, 3))],
    rules.NOT_NEITHER: [_cut((3, 6), 1).with_outputs((3, 6), (3, 6))],
    rules.LAST_PART: [_cut((4,), 0, count=3), _cut((5,), 0, count=4)],
}


def all_calls(operator: Operator) -> Iterator[Call]:
    for dtype in operator.types:
        for tag, calls in _DIRECTED.items():
            yield from (call.in_type(dtype).tagged("directed", tag) for call in calls)
        for call in _VALUE_EDGES:
            yield from value_edges(call.in_type(dtype).tagged("directed"))
        yield from (call.in_type(dtype).tagged("directed") for call in chain(*_SHARED_MODELS))
        for rule, call in REFUSALS_IN_EVERY_TYPE.items():
            yield _refusal(call, rule).in_type(dtype)
    for row, dtype in product(pairwise(_CHOICES, _is_possible), operator.types):
        if dtype in (F32, QI8) or (row["fed_type"] and row["rank"] == 3):
            yield _call_of_row(row).in_type(dtype).tagged("pairwise")
    for dtype in (F32, QI8):
        # More outputs than a byte counts.
        yield _cut((2, 260), 1, count=260).in_type(dtype).tagged("directed", "many")
        for rule, calls in _REFUSALS.items():
            yield from (_refusal(call, rule).in_type(dtype) for call in calls)


def random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    rank = stream.integer(1, 5)
    outer = tuple(stream.integer(1, 6) for _ in range(rank))
    axis = stream.integer(-rank, rank - 1)
    sizes = tuple(stream.integer(1, 9) for _ in range(stream.integer(2, 5)))

    def along(length: int, **parts: Any) -> Call[Split]:
        shape = with_length(outer, counted_forward(axis, rank), length)
        return _cut(shape, axis, opset=stream.choice((13, 18)), **parts)

    calls = [
        along(sizes[0] * len(sizes), count=len(sizes)),
        along(sum(sizes), sizes=sizes).at_run_time(fed=stream.choice((None, "sizes"))),
        along(sum(sizes), indices=tuple(accumulate(sizes[:-1]))),
    ]
    return (call.in_type(dtype) for call, dtype in product(calls, operator.types))


def words(call: Call[Split]) -> Iterator[str]:
    stated = call.attributes.stated
    yield from (attribute_word(name, value) for name, value in stated.items() if name != "fed")
    yield from (f"fed_{name}_{spec.dtype}" for name, spec in call.parameters.items())
    yield from (dynamic_word(call.operands[0].dynamic), data_word(call))


def _refusal(call: Call[Split], rule: Rule) -> Call[Split]:
    """Its outputs give no second reason to refuse: they have unknown lengths, except in TOSA."""
    split, shape = call.attributes, call.operands[0].shape
    if "tosa" in rule.formats:
        call = call.with_outputs(*((shape[0], abs(n)) for n in part_lengths(shape[1], split)))
    elif not call.outputs:
        call = call.with_outputs(*[shape] * (split.count or len(split.sizes or ())))
    outputs = unknown_lengths(call.outputs)
    return call.breaking(rule, outputs=outputs, tags=(REFUSAL, *fed_tags(call)))


def _is_possible(row: Row) -> bool:
    if row["axis"] is None and row["negative"]:
        return False
    if row["method"] == "count" and row["fed_type"]:
        return False
    return bool(row["rank"] >= {"middle": 3, "last": 2}.get(row["axis"], 1))


def _call_of_row(row: Row) -> Call[Split]:
    rank, method = row["rank"], row["method"]
    axis = {None: None, "first": 0, "middle": rank // 2, "last": rank - 1}[row["axis"]]
    return _cut(
        with_length((3, 2, 5, 4, 7)[:rank], axis or 0, 9),
        axis - rank if axis is not None and row["negative"] else axis,
        count=3 if method == "count" else None,
        sizes=(2, 4, 3) if method == "sizes" else None,
        indices=(1, 6) if method == "indices" else None,
        opset=row["opset"],
        fed=method if row["fed_type"] else None,
        fed_type=row["fed_type"] or I32,
    )
