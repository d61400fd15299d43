"""Every operator in the surroundings that a model of it alone never has (see docs/graphs.md)."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress

from verif.core.call import Call
from verif.core.dag import GRAPH
from verif.ops import family_of, operator_named, operator_names
from verif.ops.graphs.contexts.constant import constant
from verif.ops.graphs.contexts.examples import Examples
from verif.ops.graphs.contexts.invoked import invoked
from verif.ops.graphs.contexts.reread import reread
from verif.ops.graphs.contexts.shared import shared
from verif.ops.graphs.contexts.unused import unused
from verif.ops.graphs.contexts.writing import Inapplicable

CONTEXT = "context"
CONTEXTS: Mapping[str, Callable[[Examples], Sequence[Call]]] = {
    "constant": constant,
    "shared": shared,
    "reread": reread,
    "unused": unused,
    "invoked": invoked,
}
"""Each gives an operator's graphs, or raises `Inapplicable`."""


def subjects() -> list[str]:
    """A plug-in must not change the release's suite."""
    return [name for name in operator_names() if name != GRAPH and family_of(name)]


def context_calls() -> Iterator[Call]:
    for name in subjects():
        examples = Examples(operator_named(name))
        for word, context in CONTEXTS.items():
            with suppress(Inapplicable):
                for call in context(examples):
                    yield call.but(label=(name, word, *call.label), tags=(CONTEXT,))
