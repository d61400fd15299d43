"""What tells one binary operator from another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from verif.core.dtypes import Array
from verif.core.fault import Fault
from verif.core.operator import Defect, FormatAnswer
from verif.ops.arithmetic.bounds import Accuracy, no_error
from verif.ops.nodes.forms import Form


@dataclass(frozen=True)
class Binary:
    name: str
    function: Callable[[Array, Array], Array]
    forms: Sequence[Form]
    accuracy: Accuracy = no_error
    answers: Sequence[FormatAnswer] = ()
    defects: Sequence[Defect] = ()
    faults: Sequence[Fault] = ()
