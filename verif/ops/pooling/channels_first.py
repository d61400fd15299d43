"""`layout = "NCHW"`: a call is worked out as its channels-last twin, and the result moved back."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from verif.core.answer import Expected, Interval
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Fault, Implementation, only_formats
from verif.core.tensor import TensorSpec
from verif.ops.kit.elementwise_faults import layout_faults
from verif.ops.kit.faults import without
from verif.ops.kit.operator import Operator

C = TypeVar("C", bound=Call)
T = TypeVar("T")
_Inferring = Callable[[Call], Sequence[TensorSpec]]
_Answering = Callable[[Case, Arrays], Sequence[Expected] | None]
_NOT_FOR_IMAGES = "element_counter_of_16_bits scalar_refused rank_5_refused empty_tensor_refused"


def is_channels_first(call: Call) -> bool:
    return bool(call.attributes.layout == "NCHW")


def as_channels_last(call: C) -> C:
    if not is_channels_first(call):
        return call
    return _with_channels_moved(call, 1, -1).with_attributes(layout=None)


def as_channels_first(call: C) -> C:
    """Of a channels-last call."""
    return _with_channels_moved(call, -1, 1).with_attributes(layout="NCHW")


def walking_faults(correct: Implementation) -> list[Fault]:
    """Of going through tensors as they are stored."""
    return without(layout_faults(correct), _NOT_FOR_IMAGES)


def infer_in_either_layout(channels_last: _Inferring) -> _Inferring:
    def infer(call: Call) -> Sequence[TensorSpec]:
        outputs = channels_last(as_channels_last(call))
        return [_moved(spec, -1, 1) for spec in outputs] if is_channels_first(call) else outputs

    return infer


def in_either_layout(operator: Operator, correct: Implementation) -> Operator:
    """From an operator, and its right outputs, that know only channels-last tensors."""

    def calibrate(call: Call) -> Call:
        twin = operator.calibrate(as_channels_last(call))
        return as_channels_first(twin) if is_channels_first(call) else twin

    def fill(case: Case, stream: Stream) -> Arrays:
        return _restored(case, operator.fill(as_channels_last(case), stream))

    def meant_for(call: Call) -> Collection[str]:
        formats = operator.meant_for(as_channels_last(call))
        return {"onnx"}.intersection(formats) if is_channels_first(call) else formats

    def reference(case: Case, operands: Arrays) -> Sequence[Expected]:
        return _restored_answer(case, _on_twin(operator.reference)(case, operands))

    def layout_ignored(case: Case, operands: Arrays) -> Arrays:
        twin = as_channels_last(case)
        (pooled,) = correct(twin, [operands[0].reshape(twin.operands[0].shape)])
        return [pooled.reshape(case.outputs[0].shape)]

    faults = (replace(f, run=_running(f.run), applies=_asking(f.applies)) for f in operator.faults)
    ignored = Fault(
        "layout_ignored",
        "a channels-first tensor is read and written as if its channels came last",
        layout_ignored,
        is_channels_first,
        (only_formats(["onnx"], "only ONNX's models are channels-first"),),
    )
    return replace(
        operator,
        infer=infer_in_either_layout(operator.infer),
        calibrate=calibrate,
        check_values=_on_twin(operator.check_values),
        reference=reference,
        format_answers=[replace(a, compute=_answering(a.compute)) for a in operator.format_answers],
        tolerated_answers=[
            replace(a, compute=_answering(a.compute)) for a in operator.tolerated_answers
        ],
        integer_parameters=_asking(operator.integer_parameters),
        meant_for=meant_for,
        fill=fill,
        faults=[*faults, *walking_faults(_running(correct)), ignored],
        defects=[replace(defect, applies=_asking(defect.applies)) for defect in operator.defects],
    )


def _moved(spec: TensorSpec, source: int, target: int) -> TensorSpec:
    """A tensor without spatial axes stays as it is, for `infer` to reject."""
    rank = len(spec.shape)
    if rank < 3:
        return spec
    order = list(range(rank))
    order.insert(target % rank, order.pop(source))
    shape = tuple(spec.shape[axis] for axis in order)
    return replace(spec, shape=shape, dynamic=tuple(sorted(map(order.index, spec.dynamic))))


def _with_channels_moved(call: C, source: int, target: int) -> C:
    return call.but(
        operands=tuple(_moved(spec, source, target) for spec in call.operands),
        outputs=tuple(_moved(spec, source, target) for spec in call.outputs),
        values={
            position: np.moveaxis(values, source, target) if values.ndim > 2 else values
            for position, values in call.values.items()
        },
    )


def _asking(question: Callable[[Case], T]) -> Callable[[Case], T]:
    return lambda case: question(as_channels_last(case))


def _on_twin(step: Callable[[Case, Arrays], T]) -> Callable[[Case, Arrays], T]:
    def run(case: Case, operands: Arrays) -> T:
        if is_channels_first(case):
            operands = [np.moveaxis(values, 1, -1).copy() for values in operands]
        return step(as_channels_last(case), operands)

    return run


def _running(run: Implementation) -> Implementation:
    return lambda case, operands: _restored(case, _on_twin(run)(case, operands))


def _answering(compute: _Answering) -> _Answering:
    def answer(case: Case, operands: Arrays) -> Sequence[Expected] | None:
        outputs = _on_twin(compute)(case, operands)
        return None if outputs is None else _restored_answer(case, outputs)

    return answer


def _first(values: Array) -> Array:
    return np.moveaxis(values, -1, 1).copy()


def _restored(case: Case, arrays: Arrays) -> Arrays:
    return list(map(_first, arrays)) if is_channels_first(case) else arrays


def _restored_answer(case: Case, outputs: Sequence[Expected]) -> Sequence[Expected]:
    if not is_channels_first(case):
        return outputs
    return [
        Expected(_first(each.values), tuple(Interval(*map(_first, x)) for x in each.intervals))
        for each in outputs
    ]
