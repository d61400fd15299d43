"""An intermediate that the node reads and a later one reads again, so it must stay intact."""

from collections.abc import Callable, Sequence
from functools import partial

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.rule import require
from verif.ops.graphs.builder import Builder, Tensor
from verif.ops.graphs.contexts.examples import Examples
from verif.ops.graphs.contexts.writing import (
    Inapplicable,
    first_lossless,
    has_lengths_from_data,
    operands_for,
)

_FINITE = (-8, 8)
_Maker = Callable[[Builder, Tensor], Tensor]
_Reader = Callable[[Builder, Tensor, Sequence[Tensor]], list[Tensor]]


def reread(examples: Examples) -> list[Call]:
    case = next((each for each in examples.every(examples.usual_type) if _rereadable(each)), None)
    if case is None:
        raise Inapplicable("none of its tensors is computed at run time")
    makers = [_reshaped] if has_lengths_from_data(case) else [_transposed, _reshaped]
    readers = (_joined, _selected, _afterwards)
    writers = [partial(_rereading, case, make, read) for make in makers for read in readers]
    return [first_lossless(case, writers)]


def _rereadable(case: Case) -> list[int]:
    """The positions of the largest run-time tensor, and of those like it. Indices come second."""
    live = [spec for spec in case.tensors if not spec.constant]
    largest = max(live, key=lambda spec: (spec.dtype is case.dtype, spec.size), default=None)
    return [at for at, spec in enumerate(case.tensors) if spec == largest]


def _rereading(case: Case, make: _Maker, read: _Reader) -> Call:
    graph = Builder(case.dtype)
    operands, positions = operands_for(graph, case), _rereadable(case)
    # A test for NaN draws NaNs, which no bound is carried through.
    is_test = len(operands) == 1 and case.dtype.is_float and case.outputs[0].dtype is DType.BOOL
    for at in positions:
        operands[at] = make(graph, graph.input(case.operands[at], _FINITE if is_test else None))
    first, *others = graph.add(case.op, case, operands)
    return graph.call(*read(graph, first, [operands[at] for at in positions]), *others)


def _transposed(graph: Builder, like: Tensor) -> Tensor:
    """A buffer of its own, which a reshaped input need not be. A vector is reversed."""
    require(like.shape, "a scalar has no axes")
    rank = len(like.shape)
    if rank == 1:
        require(like.spec.dtype.is_float, "a list of lengths or of indices must keep its order")
        return graph("reverse", like, axes=(0,))
    source = graph.input(like.spec.reshaped((like.shape[-1], *like.shape[:-1])), like.ends)
    return graph("transpose", source, perm=(*range(1, rank), 0))


def _reshaped(graph: Builder, like: Tensor) -> Tensor:
    source = graph.input(like.spec.reshaped((1, like.spec.size)), like.ends)
    return graph("reshape", source, shape=like.shape)


def _joined(graph: Builder, result: Tensor, operands: Sequence[Tensor]) -> list[Tensor]:
    """The result is no output of the model, whose buffer would be the caller's."""
    require(result.spec == operands[0].spec, "the result must be like the operands")
    return [graph("concat", result, *operands, axis=0)]


def _selected(graph: Builder, result: Tensor, operands: Sequence[Tensor]) -> list[Tensor]:
    """Each operand is chosen over an element of the result, by a condition that is always true."""
    dtype, rank = operands[0].spec.dtype, len(result.shape)
    require(not result.spec.dynamic, "the result must have a first element")
    element = graph("slice", result, begin=(0,) * rank, size=(1,) * rank) if rank else result
    element = graph("reshape", element, shape=(1,) * max(len(operands[0].shape), 1))
    true = graph.input(operands[0].shape, (1, 1), DType.BOOL)
    if element.spec.dtype is DType.BOOL is not dtype:  # TOSA cannot cast it to a float.
        true, element = graph("logical_or", true, element), graph.number(0, dtype=dtype)
    elif element.spec.dtype is not dtype:
        require(not result.spec.dtype.is_float, "a cast must not round")
        element = graph("cast", element, result=dtype)
    return [result, *(graph("select", true, each, element, dtype=dtype) for each in operands)]


def _afterwards(graph: Builder, result: Tensor, operands: Sequence[Tensor]) -> list[Tensor]:
    """Only the order of the model's nodes puts these readers last."""
    return [result, *(graph("reshape", each, shape=(-1,)) for each in operands)]
