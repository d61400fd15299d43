"""What tells one operator of the family from another."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from verif.core.answer import Computation
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Fault
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.core.defect import Defect
from verif.core.tensor import TensorSpec
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.nodes.forms import Form
from verif.ops.reductions.lines import Fold

Pattern = Callable[[Case, Stream], Array]
"""Gives the real values of the input's lines."""


class Kind(Enum):
    REDUCES = auto()
    """Has `axes` and `keep_dims`."""
    FINDS = auto()
    """Has `axis` and `keep_dims`."""
    NORMALIZES = auto()
    """Has `axis`, and keeps the shape."""


@dataclass(frozen=True)
class Reduction:
    name: str
    fold: Fold
    neutral: Callable[[DType], float]
    """The real value that leaves the result alone, and that a skipped element counts as."""
    forms: Sequence[Form]
    patterns: Mapping[str, Pattern]
    """By name: `distinct`, `needle`, and whatever the further cases use."""
    further_cases: Callable[["Reduction", DType], Iterable[Case]]
    kind: Kind = Kind.REDUCES
    calibrate: Callable[[Case], tuple[TensorSpec, TensorSpec]] | None = None
    """A quantized case's input and output, if they do not have the type's usual parameters."""
    error: Fold | None = None
    """How far off the result may be, when every step is rounded to the case's precision."""
    f16_steps_in: Sequence[str] = ()
    """The formats whose f16 operator rounds every step to f16."""
    error_to_nearest: Fold | None = None
    """Less than `error`, for TensorFlow's f16: its steps round to nearest, and some are exact."""
    is_exact_in_float32: Callable[[Case, Arrays], bool] = lambda case, operands: False
    """Whether a quantized ONNX model rounds nothing before its QuantizeLinear."""
    classic_types: Sequence[DType] = (DType.F32,)
    computation: Computation = Computation.EXACT
    answers: Sequence[FormatAnswer] = ()
    tolerated: Sequence[ToleratedAnswer] = ()
    defects: Sequence[Defect] = ()
    faults: Callable[["Reduction"], Iterable[Fault]] = lambda row: ()
    harmless: Sequence[Harmless] = ()
