"""Graphs, on devices whose compiler has one bug."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.shrink.support import SEED, bench_for, loaded, refuse
from verif.check.examination import Terms
from verif.core.dtypes import DType
from verif.core.errors import Refusal
from verif.core.tensor import TensorSpec
from verif.generate.custom.entries import case_of_entry, entry_of
from verif.generate.plan import table_cases
from verif.ops import operator_named, typed
from verif.ops.graphs.builder import Builder
from verif.ops.graphs.evaluation import evaluated, invocations_of, nearest_values
from verif.run.device import PythonFunction
from verif.shrink.bench import built_in_memory
from verif.shrink.companions import integers
from verif.shrink.description import call_lines
from verif.shrink.draft import Change, Entry, Length, ListLength
from verif.shrink.graph_draft import GraphDraft
from verif.shrink.session import shrink
from verif.suite.case_file import CASE_FILE

TERMS = Terms("onnx")
ENDS = (-1.0, 1.0)


def block(dtype=DType.F32):
    graph = Builder(dtype)
    x = graph.input((1, 5, 6, 3), ENDS)
    weights = graph.constant((3, 3, 3, 3), ENDS if dtype.is_float else None)
    y = graph("conv2d", graph("relu", x), weights, kernel=(3, 3), padding="same")
    scaled = graph("mul", y, graph.constant((3,), (1.0, 2.0)))
    flat = graph("reshape", graph("add", scaled, x), shape=(30, 3))
    return graph.call(graph("relu6", flat), graph("abs", x))


def compiler(is_wrong):
    """`is_wrong` takes a node's operator, and those of the nodes that feed it."""

    def device(job):
        case = typed(job.case)
        if not case.dag:
            return run(case, job.operands, [])
        outputs = []
        for call, values in invocations_of(case, job.operands):
            makers = {at: n.case.op for n, results in call.dag.with_results() for at in results}
            feeding = iter([[makers.get(at) for at in node.inputs] for node in call.dag.nodes])
            tensors = evaluated(call, values, lambda *call, f=feeding: run(*call, next(f)))
            outputs += [tensors[tensor] for tensor in call.dag.outputs]
        return outputs

    def run(case, operands, feeding):
        results = nearest_values(case, operands)
        return [each + np.asarray(50, each.dtype) * is_wrong(case.op, feeding) for each in results]

    return device


def stored_of(call):
    return built_in_memory(SEED, ["onnx"], operator_named("graph").case_of(call))


def shrunk(device, call):
    return shrink(stored_of(call), bench_for(device, TERMS), ["onnx"], SEED, 60).best


def ops_of(trial):
    return trial.case.dag.ops


fuses_wrongly = compiler(lambda op, feeding: op == "mul" and "conv2d" in feeding)


@pytest.mark.parametrize("dtype", [DType.F32, DType.QI8])
def test_a_wrong_fusion_comes_down_to_its_two_nodes(dtype):
    best = shrunk(fuses_wrongly, block(dtype))
    assert ops_of(best) == ["conv2d", "mul"] and best.case.elements == 4
    lines = list(call_lines(best, with_values=False))
    assert any(line.startswith("value_1 = mul(value_0, constant_1): ") for line in lines)
    entry = entry_of("graph", best.case)
    for stated, values in zip(entry["inputs"], best.stored.operands(), strict=True):
        stated["values"] = values.tolist()
    rebuilt = built_in_memory(SEED, ["onnx"], case_of_entry(entry, Path(), SEED))
    assert rebuilt.contents | {CASE_FILE: b""} == best.stored.contents | {CASE_FILE: b""}


def test_the_script_gives_a_python_function_the_nodes(tmp_path, monkeypatch):
    (tmp_path / "wiring.py").write_text(
        "def run(job):\n"
        "    dag = job.case.dag\n"
        "    nodes = [(n.case.op, n.inputs, dict(n.case.attributes)) for n in dag.nodes]\n"
        "    return [nodes, dag.outputs, dag.nodes[1].case.operands[1].shape]"
    )
    monkeypatch.setattr(sys, "path", list(sys.path))
    stored = stored_of(block())
    trial = bench_for(refuse, TERMS).run(stored, stored.case)
    device = PythonFunction("wiring", "onnx", "wiring:run", str(tmp_path))
    nodes, outputs, shape = loaded(tmp_path, trial, device, TERMS)["run"]()
    assert nodes[3:5] == [("add", (5, 0), {}), ("reshape", (6,), {"shape": (30, 3)})]
    assert (outputs, shape) == ((8, 9), (3, 3, 3, 3))


def test_a_node_that_fails_alone_becomes_a_case_of_its_operator():
    best = shrunk(compiler(lambda op, feeding: op == "add"), block())
    assert (best.case.op, best.case.dag, best.case.elements) == ("add", None, 3)


def test_nodes_between_those_that_matter_are_bypassed_and_a_cut_passes_through_a_reshape():
    def device(job):
        dag = job.case.dag
        if dag and {"relu", "reshape"} <= set(dag.ops) and len(dag.outputs) == 1:
            raise Refusal("no")
        return compiler(lambda *_: False)(job)

    call = block()
    best = shrunk(device, call.but(dag=replace(call.dag, outputs=call.dag.outputs[:1])))
    assert ops_of(best) == ["relu", "reshape"] and best.case.elements == 2


def test_a_stale_shape_keeps_two_invocations_of_other_lengths():
    def device(job):
        first, *later = compiler(lambda *_: False)(job)
        return [first, *(np.resize(each, first.shape) for each in later)]

    graph = Builder(DType.F32)
    spec = TensorSpec(DType.F32, (5, 7), dynamic=(0,))
    call = graph.call(graph("abs", graph("relu", graph.input(spec, ENDS))))
    operands = (spec, spec, spec.reshaped((9, 7)))
    best = shrunk(device, call.but(operands=operands, invocations=3))
    assert len(ops_of(best)) == 1 and best.case.invocations == 2
    assert sorted(each.size for each in best.case.operands) == [1, 2]


def pattern(case_id):
    return next(case for case in table_cases("graph") if case.id == case_id)


def test_a_power_of_negative_numbers_is_cut_like_any_node():
    def device(job):
        if job.case.dag and {"sub", "pow"} <= set(job.case.dag.ops):
            raise Refusal("no")
        return compiler(lambda *_: False)(job)

    stored = built_in_memory(SEED, ["onnx"], pattern("graph_5x5x5_f32_layer_norm_exponent4"))
    assert shrink(stored, bench_for(device, TERMS), ["onnx"], SEED, 60).best.case.elements < 10


def test_a_list_that_was_cut_offers_no_entry_past_its_end():
    graph = Builder(DType.F32)
    call = graph.call(graph("transpose", graph.input((4, 4, 4, 4), ENDS), perm=(0, 2, 3, 1)))
    case = operator_named("graph").case_of(call.but(values={0: np.zeros((4, 4, 4, 4), "f4")}))
    draft = GraphDraft.of(case)
    changes = [Change(Length(0, 0), 2), Change(ListLength(("0.perm",)), 2)]
    assert not any(isinstance(place, Entry) for place in integers(draft, changes, 4))
