"""A graph's inputs and constants, drawn until every node has a result and a bound."""

from contextlib import suppress

import numpy as np

from verif.core.answer import Computation
from verif.core.case import Case
from verif.core.dag import Dag, Range
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.rule import IllegalCall
from verif.core.tensor import TensorSpec
from verif.ops import operator_named
from verif.ops.graphs.answers import require_bounds
from verif.ops.graphs.evaluation import computation_of, dag_of
from verif.ops.graphs.inference import with_inferred_nodes
from verif.ops.kit.arithmetic.steps import store

SAMPLE_SEED = 0
"""Gives the data on which a graph is calibrated and, if it is random, composed."""
_ATTEMPTS = 16


def fill(case: Case, stream: Stream) -> Arrays:
    """The sample is the last resort, so no seed can leave a built-in graph without data."""
    for _ in range(_ATTEMPTS):
        operands = drawn(case, stream.integer(1, 2**62))
        with suppress(IllegalCall):
            require_bounds(case, operands)
            return operands
    return drawn(case, SAMPLE_SEED)


def drawn(case: Case, seed: int) -> Arrays:
    """The values of every invocation. They depend on nothing but the seed and the nodes."""
    values = dict(case.values)
    for turn, positions in enumerate(case.by_invocation(range(len(case.operands)))):
        call = with_inferred_nodes(case.invocation(turn))
        for tensor, position in enumerate(positions):
            if position not in values:
                spec = call.operands[tensor]
                values[position] = drawn_operand(dag_of(call), tensor, spec, seed + turn)
    return [values[position] for position in range(len(case.operands))]


def drawn_operand(dag: Dag, tensor: int, spec: TensorSpec, seed: int) -> Array:
    if ends := dag.ranges[tensor]:
        return _from_range(spec, ends, Stream(seed, f"operand {tensor}"))
    place, position = _role(dag, tensor)
    case = dag.nodes[place].case.but(id=f"node {place}")
    return operator_named(case.op).operand_values(case, seed)[position].reshape(spec.shape)


def _role(dag: Dag, tensor: int) -> tuple[int, int]:
    """The first node that takes the tensor, and as which operand.

    It looks past a node that only rearranges, since the next one may need particular values.
    """
    place = dag.readers(tensor)[0]
    node, results = list(dag.with_results())[place]
    sources, targets = node.case.operands, node.case.outputs
    rearranges = len(sources) == len(targets) == 1 and sources[0].size == targets[0].size
    moves = sources[0].dtype is targets[0].dtype and computation_of(node.case) is Computation.MOVED
    if rearranges and moves and dag.readers(results[0]):
        return _role(dag, results[0])
    return place, node.inputs.index(tensor)


def _from_range(spec: TensorSpec, ends: Range, stream: Stream) -> Array:
    """One real from each equal part of the range, so that even a few reach near both ends."""
    if spec.dtype.is_float or spec.quantization:
        (low, high), parts = ends, stream.permutation(spec.size) + stream.uniform(spec.size)
        real = low + (high - low) * parts / max(spec.size, 1)
    else:
        real = stream.integers(spec.size, *map(int, ends))
    return np.asarray(store(spec, real.reshape(spec.shape)))
