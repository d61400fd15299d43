"""Moving blocks between the spatial axes and another axis: a reshape, a transpose and a reshape."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Fault
from verif.core.formats import OUTSIDE_TOSA
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Shape
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import ELEMENT_LIMIT

WHOLE_BLOCKS = Rule(
    "the input is not a whole number of blocks", OUTSIDE_TOSA, fault="divisibility_unchecked"
)


@dataclass(frozen=True)
class Shuffle:
    """Each word is an axis, and its letters are the factors of its index, outermost first.

    `n` is the batch and `c` the channel. `hwde` count blocks, and `ijkl` count within a block.
    """

    spatial: str
    """The side that has the blocks in its spatial axes, such as `n hi wj c`."""
    packed: str
    lengths: Mapping[str, int]
    packs: bool
    """Whether it goes from the spatial side to the packed one."""

    @property
    def source(self) -> str:
        return (self.spatial if self.packs else self.packed).replace(" ", "")

    @property
    def target(self) -> list[str]:
        return (self.packed if self.packs else self.spatial).split()

    @property
    def factors(self) -> Shape:
        return tuple(self.lengths[letter] for letter in self.source)

    @property
    def order(self) -> tuple[int, ...]:
        return tuple(map(self.source.index, "".join(self.target)))

    @property
    def shape(self) -> Shape:
        return tuple(math.prod(self.lengths[letter] for letter in word) for word in self.target)

    def require_within_limits(self) -> None:
        """Those on the input and output leave the blocks of an empty tensor unbounded."""
        size = math.prod(filter(None, self.factors))
        require(size <= ELEMENT_LIMIT, f"the blocks may have at most {ELEMENT_LIMIT:,} elements")

    def moved(self, data: Array, shape: Shape) -> Array:
        return data.reshape(self.factors).transpose(self.order).reshape(shape)

    def written(self, write: Writer, data: Value, shape: Shape) -> Value:
        """For a case without the obstacle `needs_lengths`."""
        is_known = not data.spec.dynamic
        factored = write.reshape(data, self.factors, None if is_known else self.source.index("n"))
        moved = write.transposed(factored, self.order)
        return write.reshape(moved, shape, None if is_known else 0)


ShuffleOf = Callable[[Call], Shuffle]


def needs_lengths(case: Case) -> str | None:
    """A reshape works out one length, and only if the others are not 0."""
    data = case.operands[0]
    if set(data.dynamic) - {0} or (data.dynamic and 0 in data.shape[1:]):
        return "the composition needs every length but the batch's"
    return None


def shuffle_faults(
    shuffle_of: ShuffleOf,
    move: Callable[[Case, Array, Shuffle], Array],
    *own: tuple[str, str, Callable[[Shuffle], Shuffle]],
) -> list[Fault]:
    """`move` is the operator with a given shuffle. Each fault turns the right one into another."""

    def fault(name: str, text: str, wrong: Callable[[Shuffle], Shuffle]) -> Fault:
        return Fault(
            name,
            text,
            lambda case, operands: [move(case, operands[0], wrong(shuffle_of(case)))],
            lambda case: wrong(shuffle_of(case)) != shuffle_of(case),
        )

    return [
        fault(
            "block_transposed",
            "a block's elements are taken column by column",
            lambda right: replace(right, packed=right.packed.replace("ij", "ji")),
        ),
        fault(
            "blocks_strided",
            "a block's elements are spread over the whole axis, instead of being neighbours",
            lambda s: replace(s, spatial=s.spatial.replace("hi", "ih").replace("wj", "jw")),
        ),
        fault(
            "elements_not_moved",
            "only the shape changes",
            lambda right: replace(right, packed=right.spatial),
        ),
        *(fault(*each) for each in own),
    ]
