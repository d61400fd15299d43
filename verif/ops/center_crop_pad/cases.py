"""The cases that have a result."""

from collections.abc import Iterator
from itertools import product

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.grid import Row, pairwise
from verif.ops.center_crop_pad.refusals import refusal_cases
from verif.ops.center_crop_pad.window import Window, window_case
from verif.ops.kit.movement.family import TYPES, value_edges

# Tag: windows, each in every type. Each tag that can has one that only crops, because TFLite
# slices some types that it does not pad.
DIRECTED = {
    # An odd difference from an odd and from an even length tells (I - O) // 2 from I // 2 - O // 2,
    # and differences of 3 and 5 tell rounding down from rounding to even.
    "crop": [
        Window((8, 9, 7), (5, 4, 3)),
        Window((9, 10), (6, 5), shape_type=DType.I32),
        Window((3, 4, 5, 4, 6), (2, 2, 2, 3, 3)),
    ],
    "pad": [
        Window((5, 4, 3), (8, 9, 7)),
        Window((6, 5), (9, 10), shape_type=DType.I32),
        Window((2, 2, 2, 3, 3), (3, 4, 5, 4, 6)),
    ],
    "both": [
        Window((2, 8, 5, 3), (5, 8), (1, 2)),
        Window((3, 4, 7, 6), (4, 3, 4, 9)),
        Window((3, 4, 2, 6, 5), (2, 7, 4, 3, 6)),
        Window((4, 7, 3), (7, 4, 3)),  # As many elements as before.
        Window((41,), (30,), fed=True),
        Window((5, 8, 4), (7, 5), (-1, 1), DType.I32, fed=True),
    ],
    "axes": [
        Window((6, 7, 4), (7, 3), (2, 0)),
        Window((4, 7, 3, 6), (9, 4), (-1, -3)),
        Window((6, 5, 8), (3, 9, 4), (1, -3, 2)),
        Window((6, 3, 5), (9,), (0,)),
        Window((8, 5, 3), (5, 8), (-3, -2)),
        Window((2, 7, 3, 9), (4, 5), (-1, -3)),
        Window((9, 3, 5), (4,), (0,)),
    ],
    "unit": [
        Window((5, 7), (5, 7)),
        Window((6, 1, 17), (1, 4, 17)),
        Window((1, 1), (4, 5)),
        Window((4, 5), (1, 1)),
    ],
    "empty": [Window((4, 5), (0, 6)), Window((0, 5), (3, 4)), Window((4, 5), (0, 3))],
    "tails": [
        Window((3, 140), (2, 67)),
        Window((2, 67), (3, 140)),
        Window((5, 4, 129), (2, 7), (0, 1)),
        Window((4, 20), (3, 17)),
        Window((3, 31), (4, 33)),
    ],
    "long": [
        Window((821, 3), (300, 4)),
        Window((3, 300), (2, 821)),
        Window((131111,), (32,)),
        Window((32,), (131111,)),
        Window((65545,), (65540,)),
        Window((303, 4), (300, 2)),
        Window((2, 65541), (2, 65538)),
    ],
}
VALUE_EDGES = [Window((9, 6, 4), (8, 9), (0, 1)), Window((9, 10, 4), (8, 7), (0, 1))]

# Each row is one model, fed in turn what each of its windows describes.
SHARED_MODELS = [
    [Window(shape, (5, 6), dynamic=(0, 1)) for shape in ((8, 9), (2, 3), (10, 4))],
    [Window((batch, 7, 4, 3), (4, 7), (1, 2), dynamic=(0,)) for batch in (1, 3)],
    [Window((2, length, 5), (8, 6), (-1, 1), DType.I32, dynamic=(1,)) for length in (3, 11)],
    [Window((6, 7, 2), targets, (0, 1), fed=True) for targets in ((3, 10), (9, 2))],
    [
        Window(shape, targets, shape_type=DType.I32, fed=True, dynamic=(0, 1, 2))
        for shape, targets in (((4, 7, 3), (7, 4, 3)), ((9, 2, 6), (4, 3, 8)))
    ],
]

CHOICES = {
    "rank": (1, 2, 3, 4, 5),
    "change": ("crop", "pad", "both"),
    "odd": (False, True),
    "axes": ("omitted", "ascending", "negative", "reordered"),
    "shape_type": (DType.I32, DType.I64),
    "fed": (False, True),
}


def all_cases() -> Iterator[Case]:
    for dtype in TYPES:
        for tag, windows in DIRECTED.items():
            yield from (window_case(window, dtype, "directed", tag) for window in windows)
        for window in VALUE_EDGES:
            yield from value_edges(window_case(window, dtype, "directed"))
    for windows, dtype in product(SHARED_MODELS, TYPES):
        yield from (window_case(one, dtype, "directed") for one in windows)
    for row in pairwise(CHOICES, _is_possible):
        for dtype in (DType.F32, DType.I32, DType.BOOL, DType.QI8):
            yield window_case(_window_of(row), dtype, "pairwise")
    yield from refusal_cases()


def random_cases(stream: Stream) -> Iterator[Case]:
    rank = stream.integer(1, 5)
    longest = (200, 40, 16, 9, 6)[rank - 1]
    shape, targets = (tuple(stream.integer(1, longest) for _ in range(rank)) for _ in range(2))
    chosen = stream.permutation(rank)[: stream.integer(1, rank)]
    axes = tuple(int(axis) - stream.choice((0, rank)) for axis in chosen)
    shape_type, fed = stream.choice((DType.I32, DType.I64)), stream.choice((False, True))
    windows = [Window(shape, targets), Window(shape, targets[: len(axes)], axes, shape_type, fed)]
    return (window_case(window, dtype) for window, dtype in product(windows, TYPES))


def _is_possible(row: Row) -> bool:
    return bool(row["rank"] > 1 or (row["change"] != "both" and row["axes"] != "reordered"))


def _window_of(row: Row) -> Window:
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
    return Window(
        shape, targets, None if style == "omitted" else given, row["shape_type"], row["fed"]
    )
