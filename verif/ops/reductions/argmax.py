"""argmax: the index of each line's largest element."""

from functools import partial

from verif.core.fault import Exemption
from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.comparing import NanMode, tosa_nan_mode
from verif.ops.kit.nodes.forms import tosa
from verif.ops.kit.nodes.requantizing import quantized_tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import FP8, I8, I16, I32, I64, QI8, QU8, U8
from verif.ops.reductions.best_index import (
    INDEX_EXEMPTIONS,
    BestIndex,
    best_index,
    index_calls,
    index_faults,
    index_forms,
    index_readers,
    infer_indices,
)
from verif.ops.reductions.family import ALL_FLOATS
from verif.ops.reductions.lines import Reducing, reduced_shape
from verif.ops.reductions.nodes import tosa_axes, tosa_obstacle
from verif.ops.reductions.ordering import UP, picking
from verif.ops.reductions.ranking import ranked


class _WithNanMode(Reducing):
    nan_mode: NanMode = "propagate"
    """Whether a NaN beats or loses to every number. Only TOSA has such rules."""


# Released cases list the default of `nan_mode` before those of `BestIndex`.
class ArgMax(BestIndex, _WithNanMode):
    pass


def _tosa(write: Writer[ArgMax], data: Value) -> Value:
    case, result = write.case, TensorSpec(I32, reduced_shape(write.case, keep_dims=False))
    (axis,) = tosa_axes(case)
    found = write("ARGMAX", data, result=result, axis=axis, nan_mode=tosa_nan_mode(case))
    return write.reshaped(found, case.outputs[0].shape)


ARGMAX = picking(
    "argmax",
    partial(best_index, UP),
    UP,
    propagating=("tosa",),
    forms=(
        *index_forms("Max", ALL_FLOATS),
        tosa(_tosa, (*ALL_FLOATS, *FP8, I8, I16)).named("ARGMAX").unless(tosa_obstacle),
        quantized_tosa(lambda write, _, data: _tosa(write, data), (QI8, QU8)).unless(tosa_obstacle),
    ),
    attributes=ArgMax,
    parameters={"axis": (I32, I64)},
    readers=index_readers("Max"),
    response=ranked(lambda case: True),
    infer=infer_indices,
    further_calls=index_calls,
).extended(
    faults=index_faults(UP),
    exemptions=[
        *INDEX_EXEMPTIONS,
        Exemption("zero is the type's minimum", [U8]).of("starts_from_zero line_padded_with_zeros"),
    ],
)
