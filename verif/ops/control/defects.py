"""What real runtimes get wrong in control flow."""

from verif.core.case import Case
from verif.ops.control.loops import While, changes_shapes
from verif.ops.kit.defects import in_both_literts


def _swaps(case: Case[While]) -> bool:
    """Whether a trip can return a carried input in a later place than its own."""
    stated = case.attributes
    rotates = stated.body == "rotate" and not (stated.first_body or stated.invariant)
    has_trip = stated.limit > 0 or case.invocations > 1 or 0 in case.values
    return rotates and has_trip and len(case.invocation().operands) > 2


WHILE_DEFECTS = (
    *in_both_literts(
        "swapped_values_overwritten",
        "WHILE copies a body's results over its inputs one by one, which spoils values that swap",
        lambda case: _swaps(case) and not changes_shapes(case),
    ),
    *in_both_literts(
        "swapped_values_freed",
        "WHILE resizes a tensor that the body has yet to return, and copies from its old memory",
        lambda case: _swaps(case) and changes_shapes(case),
        "unsafe",
    ),
)
