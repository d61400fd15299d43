"""Shapes that several families test, and arithmetic on shapes."""

from collections.abc import Iterable, Sequence

from verif.core.data import Stream
from verif.core.tensor import Shape

CLASSIC: tuple[Shape, ...] = (
    (1,),
    (64,),
    (14, 19),
    (13, 21, 3),
    (1, 8, 16),
    (1, 4, 4, 4),
    (1, 8, 4, 17),
    (1, 4, 8, 19),
    (1, 32, 32, 8),
    (1, 7, 7, 9),
    (3, 1, 1, 7),
)
"""Those of Arm's framework generator, up to rank 4. Their cases are tagged `classic`."""
CLASSIC_RANK_5: tuple[Shape, ...] = ((2, 2, 7, 7, 2), (1, 4, 8, 21, 17))

PAST_COUNTERS: Shape = (259, 257)
"""More than 2^8 rows and columns and 2^16 elements, with a tail past every vector width."""


def random_shape(stream: Stream, lowest_rank: int = 1, highest_rank: int = 4) -> Shape:
    """At most some thousands of elements."""
    rank = stream.integer(lowest_rank, highest_rank)
    longest = round(4096 ** (1 / max(rank, 2)))
    return tuple(stream.integer(1, longest) for _ in range(rank))


def broadcast(*shapes: Shape) -> Shape:
    """NumPy's rule. Where lengths clash, as in a refusal case, the larger one stands."""
    rank = max(map(len, shapes))
    columns = zip(*(with_rank(shape, rank) for shape in shapes), strict=True)
    return tuple(max(set(lengths) - {1}, default=1) for lengths in columns)


def broadcasts(*shapes: Shape) -> bool:
    whole = broadcast(*shapes)
    pairs = (zip(with_rank(shape, len(whole)), whole, strict=True) for shape in shapes)
    return all(own in (1, length) for pair in pairs for own, length in pair)


def with_rank(shape: Shape, rank: int) -> Shape:
    return (1,) * (rank - len(shape)) + shape


def counted_forward(axis: int, rank: int) -> int:
    """An axis out of range stays out of range."""
    return axis + rank if axis < 0 else axis


def with_length(shape: Shape, axis: int, length: int) -> Shape:
    return tuple(length if at == axis else n for at, n in enumerate(shape))


def with_new_axis(shape: Shape, axis: int) -> Shape:
    at = counted_forward(axis, len(shape) + 1)
    return (*shape[:at], 1, *shape[at:])


def padded_shape(shape: Shape, amounts: Iterable[Sequence[int]]) -> Shape:
    """`amounts` has, for each axis, the elements added before and after."""
    return tuple(length + sum(pair) for length, pair in zip(shape, amounts, strict=True))
