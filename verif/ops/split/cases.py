"""The cases that have a result."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, product

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.grid import Row, pairwise
from verif.ops.kit.movement.edges import TYPES, value_edges
from verif.ops.split.cut import Cut, split_case
from verif.ops.split.reference import INFERRED, resolve_axis
from verif.ops.split.refusals import refusal_cases

# Tag: cuts, each in every type.
DIRECTED = {
    "count": [
        Cut((3, 12, 5), 1, count=3),
        Cut((6, 4, 10), count=2, opset=13),  # Every axis divides, so a wrong default runs.
        Cut((2, 3, 5, 8), -1, count=4, opset=13),
        Cut((3, 7), 1, count=1),
        Cut((5, 3, 7), -3, count=5),
        Cut((2, 3, 2, 3, 6), 4, count=3),
    ],
    "uneven": [Cut((3, 10, 2), 1, count=3), Cut((7, 9), count=4), Cut((2, 3, 4, 7), -1, count=2)],
    "sizes": [
        Cut((2, 9, 3, 5), -3, sizes=(4, 2, 3)),
        Cut((2, 3, 4, 7, 5), 3, sizes=(2, INFERRED, 1), opset=13),
        Cut((5, 2, 3, 2, 3), -5, sizes=(INFERRED, 2)),
        Cut((1, 4, 1, 3), 1, sizes=(3, INFERRED)),
        Cut((2, 3, 4, 11), 3, sizes=(3, 8)),
        Cut((3, 5), 1, sizes=(5,)),
    ],
    "indices": [Cut((7, 12), 1, indices=(1, 4, 8))],
    "empty": [
        Cut((3, 5, 4), 1, sizes=(0, 2, 0, 3, 0)),
        Cut((6, 5), 0, indices=(0, 2, 2, 6), opset=13),
        Cut((0, 6), 1, count=2),
        Cut((3, 5), 1, sizes=(2, INFERRED, 3)),
    ],
    "tails": [
        Cut((2, 651), -1, sizes=(1, 7, 8, 9, 15, 16, 17, 31, 33, 63, 65, 129, 257)),
        Cut((3, 134), 1, count=2),
        Cut((2, 5, 67), 1, sizes=(2, 3)),
    ],
    "long": [
        Cut((300, 5), 1, sizes=(2, 3)),
        Cut((600, 2), 0, count=2),
        Cut((65560,), 0, sizes=(3, 65539, 18)),
        Cut((2, 65540), 0, count=2),
    ],
    "many": [Cut((3, 66), 1, count=33)],
}
MORE_OUTPUTS_THAN_A_BYTE_COUNTS = Cut((2, 260), 1, count=260)
VALUE_EDGES = [Cut((4, 6, 5), 1, sizes=(1, 3, 2)), Cut((4, 6, 5), 1, count=2)]

# Each row is one model, fed in turn what each of its cuts describes.
SHARED_MODELS = [
    [Cut(s, 1, count=2, opset=13, dynamic=(0, 1)) for s in ((9, 4), (3, 10))],
    [Cut(s, 1, indices=(1, 4, 8), dynamic=(0, 1)) for s in ((7, 12), (2, 9))],
    [Cut(s, 0, count=3, dynamic=(0,)) for s in ((6, 5), (9, 5), (10, 5))],
    [Cut(s, -1, sizes=(2, 5), dynamic=(0,)) for s in ((1, 3, 7), (4, 3, 7))],
    [Cut(s, -2, sizes=(2, INFERRED, 1), opset=13, dynamic=(1,)) for s in ((2, 7, 3), (2, 12, 3))],
    [Cut(s, 1, count=2, dynamic=(0, 2)) for s in ((2, 4, 5), (3, 4, 1))],
    [
        Cut(shape, 1, sizes=sizes, fed="sizes", fed_type=DType.I64, dynamic=(0, 1))
        for shape, sizes in (((3, 7), (1, 4, 2)), ((2, 11), (5, 0, 6)))
    ],
    [
        Cut(shape, indices=indices, fed="indices", dynamic=(0,))
        for shape, indices in (((8, 3), (2, 5)), ((11, 3), (1, 7)))
    ],
    [Cut((4, 6, 2), axis, count=2, fed="axis") for axis in (1, -1)],
]

CHOICES = {
    "method": ("count", "sizes", "indices"),
    "rank": (1, 2, 3, 4, 5),
    "axis": (None, "first", "middle", "last"),
    "negative": (False, True),
    "opset": (13, 18),
    "fed_type": (None, DType.I32, DType.I64),
}


def all_cases() -> Iterator[Case]:
    for dtype in TYPES:
        for tag, cuts in DIRECTED.items():
            yield from (split_case(cut, dtype, "directed", tag) for cut in cuts)
        for cut in VALUE_EDGES:
            yield from value_edges(split_case(cut, dtype, "directed"))
    for dtype in (DType.F32, DType.QI8):
        yield split_case(MORE_OUTPUTS_THAN_A_BYTE_COUNTS, dtype, "directed", "many")
    for cuts, dtype in product(SHARED_MODELS, TYPES):
        yield from (split_case(cut, dtype, "directed") for cut in cuts)
    rows = pairwise(CHOICES, _is_possible)
    for cut, dtype in product(dict.fromkeys(map(_cut_of, rows)), TYPES):
        if dtype in (DType.F32, DType.QI8) or (cut.fed and len(cut.shape) == 3):
            yield split_case(cut, dtype, "pairwise")
    yield from refusal_cases()


def random_cases(stream: Stream) -> Iterator[Case]:
    rank = stream.integer(1, 5)
    outer = [stream.integer(1, 6) for _ in range(rank)]
    axis = stream.integer(-rank, rank - 1)
    sizes = tuple(stream.integer(1, 9) for _ in range(stream.integer(2, 5)))

    def along(length: int) -> Cut:
        shape = list(outer)
        shape[axis] = length
        return Cut(tuple(shape), axis, opset=stream.choice((13, 18)))

    cuts = [
        replace(along(sizes[0] * len(sizes)), count=len(sizes)),
        replace(along(sum(sizes)), sizes=sizes, fed=stream.choice((None, "sizes"))),
        replace(along(sum(sizes)), indices=tuple(accumulate(sizes[:-1]))),
    ]
    return (split_case(cut, dtype) for cut, dtype in product(cuts, TYPES))


def _is_possible(row: Row) -> bool:
    if row["axis"] is None and row["negative"]:
        return False
    if row["method"] == "count" and row["fed_type"]:
        return False
    return bool(row["rank"] >= {"middle": 3, "last": 2}.get(row["axis"], 1))


def _cut_of(row: Row) -> Cut:
    rank, method = row["rank"], row["method"]
    axis = {None: None, "first": 0, "middle": rank // 2, "last": rank - 1}[row["axis"]]
    if axis is not None and row["negative"]:
        axis -= rank
    shape = [3, 2, 5, 4, 7][:rank]
    shape[resolve_axis(axis, rank)] = 9
    return Cut(
        tuple(shape),
        axis,
        count=3 if method == "count" else None,
        sizes=(2, 4, 3) if method == "sizes" else None,
        indices=(1, 6) if method == "indices" else None,
        opset=row["opset"],
        fed=method if row["fed_type"] else None,
        fed_type=row["fed_type"] or DType.I32,
    )
