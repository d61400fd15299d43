"""The order of a reduction's steps."""

from collections.abc import Callable, Sequence

from verif.shrink import attributes, nodes, shapes, values
from verif.shrink.search import Search

Step = Callable[[Search], None]

_STRUCTURE = (
    shapes.drop_invocations,
    nodes.remove_nodes,
    shapes.drop_operands,
    attributes.drop_dynamic_axes,
    attributes.reset_attributes,
    shapes.shorten_axes,
    attributes.lower_numbers,
    shapes.drop_axes,
    attributes.shorten_lists,
)
_DATA = (attributes.use_one_scale, values.simplify_operands)
_SMALL_ENOUGH = 32
"""Elements. A larger case is worth the runs that a wider search takes."""
_WIDE = 4


def reduce(search: Search) -> None:
    """Nodes and shapes come first: once the values are plain, fewer cuts would keep the failure."""
    while _advances(search, _STRUCTURE):
        pass
    if search.best.case.elements > _SMALL_ENOUGH:
        search.breadth = _WIDE
        while search.best.case.elements > _SMALL_ENOUGH and _advances(search, _STRUCTURE):
            pass
        search.breadth = 1
    while _advances(search, _DATA) and _advances(search, _STRUCTURE):
        pass
    values.simplify_elements(search)


def _advances(search: Search, steps: Sequence[Step]) -> bool:
    before = search.best
    for step in steps:
        step(search)
    return search.best is not before
