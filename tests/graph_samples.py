"""A few small graphs, and cases of their operators alone. No built-in graph is among them."""

from tests.support import InProcess
from verif.core.dag import GRAPH
from verif.core.dtypes import DType
from verif.core.selection import Selection
from verif.core.tensor import TensorSpec
from verif.generate.pipeline import generate
from verif.generate.plan import Request
from verif.ops import operator_named
from verif.ops.graphs.builder import Builder
from verif.suite.read import open_suite

UNARY = ("relu", "negate", "abs", "relu6")
ENDS = (-4.0, 8.0)


def _chain(first, second, length, constant=False):
    graph = Builder(DType.F32)
    x = (graph.constant if constant else graph.input)((2, length), ENDS)
    return graph.call(graph(second, graph(first, x)))


def _fork():
    """Only output 1 depends on relu6. The sum has more axes than any input or output."""
    graph = Builder(DType.F32)
    x = graph.input((2, 6), ENDS)
    deep = graph("reshape", x, shape=(1, 1, 2, 2, 3))
    flat = graph("reshape", graph("add", deep, deep), shape=(12,))
    return graph.call(flat, graph("negate", graph("relu6", x)))


def _mixed():
    graph = Builder(DType.F32)
    half = graph("cast", graph.given([[1, 2], [3, 4]], constant=False), result=DType.F16)
    return graph.call(graph("cast", graph("abs", half), result=DType.F32))


def _growing():
    graph = Builder(DType.F32)
    x = graph.input(TensorSpec(DType.F32, (2, 3), dynamic=(0,)), ENDS)
    return graph.call(graph("abs", graph("negate", x))).invoked(2).with_operand(1, shape=(9, 3))


def stored_samples(folder):
    """By name: `relu_abs5` is relu and then abs on 2x5, and `relu5` is relu alone."""
    graphs = {"fork": _fork(), "mixed": _mixed(), "growing": _growing()}
    for first in UNARY:
        graphs[f"folded_{first}"] = _chain(first, "negate", 5, constant=True)
        for second in (each for each in UNARY if each != first):
            graphs |= {f"{first}_{second}{n}": _chain(first, second, n) for n in (5, 6, 7)}
    cases = {
        name: operator_named(GRAPH).case_of(call.but(label=(name,)))
        for name, call in graphs.items()
    }
    for op in UNARY:
        for length in (0, 5, 8):
            graph = Builder(DType.F32)
            cases[f"{op}{length}"] = (
                graph.call(graph(op, graph.input((2, length)))).dag.nodes[0].case
            )
    request = Request(Selection((GRAPH, *UNARY), ("onnx",)), witnessed=False)
    generate(request, list(cases.values()), folder, InProcess())
    by_id = {stored.id: stored for stored in open_suite(folder).select()}
    return {name: by_id[case.id] for name, case in cases.items()}
