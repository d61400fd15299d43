"""What real runtimes get wrong in a graph."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.dag import CallNode
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays, DType
from verif.ops import operator_named
from verif.ops.graphs.evaluation import dag_of, evaluated, invocations_of

_RMS_NORM = ("pow", "reduce_mean", "add", "sqrt", "div", "mul")
_LAYER_NORM = ("reduce_mean", "sub", *_RMS_NORM, "add")


def defects_of_nodes(case: Case, operands: Arrays) -> Iterator[Defect]:
    """With the graph's operands, also those that depend on the values which reach a node."""
    for node in dag_of(case).nodes:
        own = operator_named(node.case.op).defects_in(node.case)
        yield from (defect for defect in own if defect.elements is None)
    for call, values in invocations_of(case, operands) if operands else ():
        tensors = evaluated(call, values)
        for node, results in dag_of(call).with_results():
            given = node.case.but(values=dict(enumerate(tensors[at] for at in node.inputs)))
            for defect in operator_named(given.op).defects_in(given):
                if _meets(defect, given, tensors[results[0]]):
                    yield replace(defect, elements=None)


def _meets(defect: Defect, node: Case, result: Array) -> bool:
    """A defect of some elements covers the whole graph if its node has such an element."""
    if defect.elements is None:
        return True
    operand = node.operands[0].dtype.to_real(node.values[0])
    right = node.outputs[0].dtype.to_real(result)
    with np.errstate(all="ignore"):
        return bool(np.any(defect.elements(operand, right, right)))


def _chains(case: Case, *ops: str) -> list[list[CallNode]]:
    """The paths through nodes of these operators, each of which reads the one before."""
    nodes = list(dag_of(case).with_results())
    paths = [([node], results) for node, results in nodes if node.case.op == ops[0]]
    for op in ops[1:]:
        paths = [
            ([*path, node], results)
            for path, read in paths
            for node, results in nodes
            if node.case.op == op and not set(read).isdisjoint(node.inputs)
        ]
    return [path for path, _ in paths]


def _has_rms_norm_without_kept_axes(case: Case) -> bool:
    chains = _chains(case, *_RMS_NORM)
    return any(not mean.case.attributes.keep_dims for _, mean, *_ in chains)


def _has_layer_norm_of_another_power(case: Case) -> bool:
    dag, chains = dag_of(case), _chains(case, *_LAYER_NORM)
    exponents = (power.inputs[1] for _, _, power, *_ in chains)
    return any(at < dag.operand_count and dag.ranges[at] != (2, 2) for at in exponents)


def _has_layer_norm_of_mean_less_input(case: Case) -> bool:
    return any(sub.inputs[1] == mean.inputs[0] for mean, sub, *_ in _chains(case, *_LAYER_NORM))


def _multiplies_by_integer_reciprocal(case: Case) -> bool:
    dividends = (div.case.operands[0] for div, _ in _chains(case, "div", "mul"))
    return any(each.dtype is DType.I32 and each.constant and each.size == 1 for each in dividends)


DEFECTS = [
    Defect(
        "rms_norm_fusion_ignores_keepdims",
        "onnxruntime",
        "1.32",
        "an RMS norm that is written out is fused even if its ReduceMean drops the axis, "
        "and each row is then divided by its own mean in place of the broadcast one",
        _has_rms_norm_without_kept_axes,
    ),
    Defect(
        "layer_norm_fusion_ignores_exponent",
        "onnxruntime",
        "1.32",
        "a layer norm that is written out is fused whatever its Pow's exponent, as if that were 2",
        _has_layer_norm_of_another_power,
    ),
    Defect(
        "layer_norm_fusion_ignores_order",
        "onnxruntime",
        "1.32",
        "a layer norm that is written out is fused even if it has mean - x, and changes its sign",
        _has_layer_norm_of_mean_less_input,
    ),
    Defect(
        "integer_reciprocal_is_reassociated",
        "onnxruntime",
        "1.32",
        "(1 / x) * y becomes y / x in integers too, where the first quotient truncates",
        _multiplies_by_integer_reciprocal,
    ),
]
