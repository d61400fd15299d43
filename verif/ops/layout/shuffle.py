"""Moving blocks between the spatial axes and another axis: a reshape, a transpose and a reshape."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Fault
from verif.core.graph import Value
from verif.core.tensor import Shape
from verif.ops.kit.nodes.writer import Writer

BATCH = "n"


@dataclass(frozen=True)
class Shuffle:
    """Each word is an axis, and its letters are the factors of its index, outermost first.

    `n` is the batch and `c` the channel. `hwd` count blocks, and `ijk` count within a block.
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

    def moved(self, data: Array) -> Array:
        return data.reshape(self.factors).transpose(self.order).reshape(self.shape)

    def written(self, write: Writer, data: Value, shape: Shape) -> Value:
        """Only the batch's length may be unknown."""
        is_known = not data.spec.dynamic
        factored = write.reshape(data, self.factors, None if is_known else self.source.index(BATCH))
        moved = write.transposed(factored, self.order)
        return write.reshape(moved, shape, None if is_known else 0)


Mistake = Callable[[Shuffle], Shuffle]
MISTAKES: tuple[tuple[str, str, Mistake], ...] = (
    (
        "block_transposed",
        "a block's elements are taken column by column",
        lambda right: replace(right, packed=right.packed.replace("ij", "ji")),
    ),
    (
        "blocks_strided",
        "a block's elements are spread over the whole axis, instead of being neighbours",
        lambda right: replace(right, spatial=right.spatial.replace("hi", "ih").replace("wj", "jw")),
    ),
    (
        "elements_not_moved",
        "only the shape changes",
        lambda right: replace(right, packed=right.spatial, spatial=right.spatial),
    ),
)


def shuffle_faults(
    shuffle_of: Callable[[Case], Shuffle],
    move: Callable[[Case, Array, Shuffle], Array],
    *mistakes: tuple[str, str, Mistake],
) -> list[Fault]:
    """`move` is the operator with a given shuffle, which keeps the right one's shape."""

    def fault(name: str, text: str, mistake: Mistake) -> Fault:
        return Fault(
            name,
            text,
            lambda case, operands: [move(case, operands[0], mistake(shuffle_of(case)))],
            lambda case: mistake(shuffle_of(case)) != shuffle_of(case),
        )

    return [fault(*each) for each in (*MISTAKES, *mistakes)]
