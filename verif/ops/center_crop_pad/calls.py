"""The calls of center_crop_pad that are tested."""

from collections.abc import Iterator
from itertools import chain, product

from verif.core.call import REFUSAL, Call
from verif.core.case import NONCANONICAL
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.grid import Row, pairwise
from verif.core.rule import Rule
from verif.core.tensor import Shape, shape_name
from verif.ops.center_crop_pad import reference as rules
from verif.ops.center_crop_pad.reference import CenterCropPad, is_static
from verif.ops.kit.calls import call_of, data_word, dynamic_word, numbers_word
from verif.ops.kit.movement.family import fed_tags, value_edges
from verif.ops.kit.operands import unknown_lengths
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BOOL, F32, I32, I64, QI8


def _call(
    shape: Shape,
    targets: Shape,
    axes: tuple[int, ...] | None = None,
    shape_type: DType = I64,
    fed: bool = False,
    dynamic: tuple[int, ...] = (),
) -> Call[CenterCropPad]:
    call = call_of(CenterCropPad, shape, shape=targets, shape_type=shape_type.value, axes=axes)
    return call.with_dynamic(*dynamic).at_run_time(shape_type, fed="shape" if fed else None)


# Tag: calls, each in every type. Each tag that can has one that only crops, because TFLite
# slices some types that it does not pad.
_DIRECTED = {
    # An odd difference from an odd and from an even length tells (I - O) // 2 from I // 2 - O // 2,
    # and differences of 3 and 5 tell rounding down from rounding to even.
    "crop": [
        _call((8, 9, 7), (5, 4, 3)),
        _call((9, 10), (6, 5), shape_type=I32),
        _call((3, 4, 5, 4, 6), (2, 2, 2, 3, 3)),
    ],
    "pad": [
        _call((5, 4, 3), (8, 9, 7)),
        _call((6, 5), (9, 10), shape_type=I32),
        _call((2, 2, 2, 3, 3), (3, 4, 5, 4, 6)),
    ],
    "both": [
        _call((2, 8, 5, 3), (5, 8), (1, 2)),
        _call((3, 4, 7, 6), (4, 3, 4, 9)),
        _call((3, 4, 2, 6, 5), (2, 7, 4, 3, 6)),
        _call((4, 7, 3), (7, 4, 3)),  # As many elements as before.
        _call((41,), (30,), fed=True),
        _call((5, 8, 4), (7, 5), (-1, 1), I32, fed=True),
    ],
    "axes": [
        _call((6, 7, 4), (7, 3), (2, 0)),
        _call((4, 7, 3, 6), (9, 4), (-1, -3)),
        _call((6, 5, 8), (3, 9, 4), (1, -3, 2)),
        _call((6, 3, 5), (9,), (0,)),
        _call((8, 5, 3), (5, 8), (-3, -2)),
        _call((2, 7, 3, 9), (4, 5), (-1, -3)),
        _call((9, 3, 5), (4,), (0,)),
    ],
    "unit": [
        _call((5, 7), (5, 7)),
        _call((6, 1, 17), (1, 4, 17)),
        _call((1, 1), (4, 5)),
        _call((4, 5), (1, 1)),
    ],
    "empty": [_call((4, 5), (0, 6)), _call((0, 5), (3, 4)), _call((4, 5), (0, 3))],
    "tails": [
        _call((3, 140), (2, 67)),
        _call((2, 67), (3, 140)),
        _call((5, 4, 129), (2, 7), (0, 1)),
        _call((4, 20), (3, 17)),
        _call((3, 31), (4, 33)),
    ],
    "long": [
        _call((821, 3), (300, 4)),
        _call((3, 300), (2, 821)),
        _call((131111,), (32,)),
        _call((32,), (131111,)),
        _call((65545,), (65540,)),
        _call((303, 4), (300, 2)),
        _call((2, 65541), (2, 65538)),
    ],
}
_VALUE_EDGES = [_call((9, 6, 4), (8, 9), (0, 1)), _call((9, 10, 4), (8, 7), (0, 1))]

# Each row is one model, fed in turn what each of its calls describes.
_SHARED_MODELS = [
    [_call(shape, (5, 6), dynamic=(0, 1)) for shape in ((8, 9), (2, 3), (10, 4))],
    [_call((batch, 7, 4, 3), (4, 7), (1, 2), dynamic=(0,)) for batch in (1, 3)],
    [_call((2, length, 5), (8, 6), (-1, 1), I32, dynamic=(1,)) for length in (3, 11)],
    [_call((6, 7, 2), targets, (0, 1), fed=True) for targets in ((3, 10), (9, 2))],
    [
        _call(shape, targets, shape_type=I32, fed=True, dynamic=(0, 1, 2))
        for shape, targets in (((4, 7, 3), (7, 4, 3)), ((9, 2, 6), (4, 3, 8)))
    ],
]

_CHOICES = {
    "rank": (1, 2, 3, 4, 5),
    "change": ("crop", "pad", "both"),
    "odd": (False, True),
    "axes": ("omitted", "ascending", "negative", "reordered"),
    "shape_type": (I32, I64),
    "fed": (False, True),
}

# A kernel may check these itself, so they come in every type.
_REFUSALS_IN_EVERY_TYPE = {
    rules.AXES_IN_RANGE: _call((4, 6), (3,), (2,)),
    rules.LENGTH_FOR_EACH_GIVEN_AXIS: _call((4, 6, 3), (3, 7, 2), (0, 1)),
}
REFUSALS = {
    rules.AXES_IN_RANGE: [_call((4, 6), (3,), (-3,)), _call((4, 6, 3), (3, 7), (0, 3), fed=True)],
    rules.LENGTH_FOR_EACH_GIVEN_AXIS: [
        _call((4, 6, 3), (3,), (0, 1)),
        _call((4, 6, 3), (3, 7, 2), (0, 1), fed=True),
        _call((4, 6, 3), (3,), (0, 1), fed=True),
    ],
    rules.LENGTH_FOR_EVERY_AXIS: [
        _call((4, 6, 3), (3, 7)),
        _call((4, 6), (3, 7, 2)),
        _call((4, 6, 3), (3, 7), fed=True),
    ],
    rules.INTEGER_SHAPE: [_call((4, 6), (3, 7), shape_type=F32)],
    rules.NO_REPEATED_AXIS: [_call((4, 6), (3, 3), (1, 1)), _call((4, 6), (3, 8), (1, -1))],
    rules.NO_NEGATIVE_LENGTH: [_call((4, 6), (3, -2)), _call((4, 6), (-1, 7), fed=True)],
    rules.SHAPE_OF_RANK_1: [_call((4, 6), (3, 7), fed=True).with_operand(1, shape=(1, 2))],
}


def all_calls(operator: Operator) -> Iterator[Call]:
    for dtype in operator.types:
        for tag, calls in _DIRECTED.items():
            yield from (call.in_type(dtype).tagged("directed", tag) for call in calls)
        for call in _VALUE_EDGES:
            yield from value_edges(call.in_type(dtype).tagged("directed"))
        yield from (call.in_type(dtype).tagged("directed") for call in chain(*_SHARED_MODELS))
        for rule, call in _REFUSALS_IN_EVERY_TYPE.items():
            yield _refusal(call.in_type(dtype), rule)
    for row, dtype in product(pairwise(_CHOICES, _is_possible), (F32, I32, BOOL, QI8)):
        yield _call_of_row(row).in_type(dtype).tagged("pairwise")
    for rule, calls in REFUSALS.items():
        yield from (_refusal(call, rule) for call in calls)


def random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    rank = stream.integer(1, 5)
    longest = (200, 40, 16, 9, 6)[rank - 1]
    shape, targets = (tuple(stream.integer(1, longest) for _ in range(rank)) for _ in range(2))
    chosen = stream.permutation(rank)[: stream.integer(1, rank)]
    axes = tuple(int(axis) - stream.choice((0, rank)) for axis in chosen)
    shape_type, fed = stream.choice((I32, I64)), stream.choice((False, True))
    calls = [_call(shape, targets), _call(shape, targets[: len(axes)], axes, shape_type, fed)]
    return (call.in_type(dtype) for call, dtype in product(calls, operator.types))


def words(call: Call[CenterCropPad]) -> Iterator[str]:
    stated = call.attributes
    yield f"to{shape_name(stated.shape).replace('-', 'm')}"
    yield "" if stated.axes is None else f"axes{numbers_word(stated.axes)}"
    yield f"{'fed' if stated.fed else 'constant'}_{stated.shape_type}"
    yield from (dynamic_word(call.operands[0].dynamic), data_word(call))


def tags(call: Call[CenterCropPad]) -> list[str]:
    if is_static(call):  # A converter drops a node that changes nothing.
        return [NONCANONICAL] * (call.outputs[0].shape == call.operands[0].shape)
    return fed_tags(call)


def _refusal(call: Call[CenterCropPad], rule: Rule) -> Call[CenterCropPad]:
    """An output of unknown lengths gives no second reason to refuse."""
    return call.breaking(
        rule, outputs=unknown_lengths(call.tensors), tags=(REFUSAL, *fed_tags(call))
    )


def _is_possible(row: Row) -> bool:
    return bool(row["rank"] > 1 or (row["change"] != "both" and row["axes"] != "reordered"))


def _call_of_row(row: Row) -> Call:
    rank, style = row["rank"], row["axes"]
    shape = (7, 6, 4, 5, 8)[:rank]
    # From rank 3 on, explicit axes leave some out, and are not the last two.
    axes = list(range(rank)) if style == "omitted" or rank < 3 else [0, rank - 1]
    if style == "reordered":
        axes.reverse()
    signs = {"crop": (-1, -1), "pad": (1, 1), "both": (-1, 1)}[row["change"]]
    targets = tuple(
        shape[axis] + signs[position % 2] * (3 if row["odd"] else 2)
        for position, axis in enumerate(axes)
    )
    given = tuple(axis - rank if style == "negative" else axis for axis in axes)
    return _call(
        shape, targets, None if style == "omitted" else given, row["shape_type"], row["fed"]
    )
