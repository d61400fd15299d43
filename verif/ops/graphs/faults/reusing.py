"""Memory, results and shapes that are used again when they must not be."""

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Fault
from verif.ops.graphs.evaluation import dag_of, evaluated, invocations_of
from verif.ops.graphs.faults.sites import Site, node_results, rewriting, sites_of, zeros
from verif.ops.kit.faults import not_in_tosa


def _can_work_in_place(site: Site) -> bool:
    source = site.case.operands[0]
    is_alike = (source.dtype, source.size) == (site.output.dtype, site.output.size)
    return is_alike and site.producer() is not None


def _in_place(site: Site, tensors: list[Array]) -> Arrays:
    results = site.run(tensors)
    tensors[site.inputs[0]] = results[0].reshape(site.case.operands[0].shape)
    return results


def _is_read_again(site: Site) -> bool:
    return _can_work_in_place(site) and site.dag.readers(site.inputs[0])[-1] > site.place


def _repeats(site: Site) -> list[int]:
    """The positions of the inputs that the node has already taken."""
    return [at for at, tensor in enumerate(site.inputs) if tensor in site.inputs[:at]]


def _repeats_unbound(site: Site, tensors: Arrays) -> Arrays:
    return site.run(tensors, {at: zeros(site.case.operands[at]) for at in _repeats(site)})


def _is_unused(site: Site, index: int) -> bool:
    return site.results[index] not in site.dag.outputs and not site.dag.readers(site.results[index])


def _moved_up(site: Site, tensors: Arrays) -> Arrays:
    first, *_ = results = site.run(tensors)
    pairs = zip(site.case.outputs[1:], results, strict=False)
    return [
        first,
        *(np.resize(each, spec.shape).astype(spec.dtype.storage) for spec, each in pairs),
    ]


def _twin(site: Site) -> Site | None:
    """An earlier node that differs in nothing but its attributes."""

    def is_twin(other: Site) -> bool:
        is_alike = (other.op, other.case.outputs) == (site.op, site.case.outputs)
        is_earlier = other.place < site.place and other.inputs == site.inputs
        return is_alike and is_earlier and other.case.attributes != site.case.attributes

    return next(filter(is_twin, sites_of(site.dag)), None)


def _twins_results(site: Site, tensors: Arrays) -> Arrays:
    twin = _twin(site)
    assert twin is not None
    return [tensors[tensor] for tensor in twin.results]


def _outputs(call: Case, operands: Arrays) -> list[Array]:
    tensors = evaluated(call, operands, node_results)
    return [tensors[tensor] for tensor in dag_of(call).outputs]


def _first_result_kept(case: Case, operands: Arrays) -> Arrays:
    return _outputs(*next(invocations_of(case, operands))) * case.invocations


def _first_lengths_kept(case: Case, operands: Arrays) -> Arrays:
    """Later invocations compute on as many elements as the first had, in its layout."""
    (first, given), *later = invocations_of(case, operands)
    outputs = _outputs(first, given)
    for call, values in later:
        stale = [
            np.resize(each, spec.shape) for spec, each in zip(first.operands, values, strict=True)
        ]
        pairs = zip(call.outputs, _outputs(first, stale), strict=True)
        outputs += [np.resize(each, spec.shape) for spec, each in pairs]
    return outputs


def _has_other_lengths(case: Case) -> bool:
    return any(specs != case.in_turns(case.inputs)[0] for specs in case.in_turns(case.inputs))


FAULTS = [
    rewriting(
        "input_overwritten",
        "a node works in place on a tensor that a later node reads",
        _is_read_again,
        _in_place,
    ),
    rewriting(
        "output_overwritten",
        "a node is fused with the one before it, whose result is an output too",
        lambda site: _can_work_in_place(site) and site.inputs[0] in site.dag.outputs,
        _in_place,
    ),
    rewriting(
        "repeated_input_unbound",
        "a tensor that a node takes twice is bound only the first time",
        _repeats,
        _repeats_unbound,
    ),
    rewriting(
        "unused_output_skipped",
        "where a node's first output is unused, the others move up by one",
        lambda site: len(site.results) > 1 and _is_unused(site, 0),
        _moved_up,
    ),
    rewriting(
        "unlike_nodes_merged",
        "two nodes of one operator and input are computed once, though their attributes differ",
        _twin,
        _twins_results,
    ),
    Fault(
        "stale_result",
        "a later invocation gives the first one's results",
        _first_result_kept,
        lambda case: case.invocations > 1 and not _has_other_lengths(case),
    ),
    Fault(
        "stale_shape",
        "a later invocation keeps the lengths of the first",
        _first_lengths_kept,
        _has_other_lengths,
        not_in_tosa("unknown lengths"),
    ),
]
