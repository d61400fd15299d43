"""Failing graphs: who is blamed, how they are grouped, and how the reports show them."""

import json
from xml.etree.ElementTree import fromstring

import numpy as np

from tests.diagnose.devices import diagnosis_of, right
from tests.support import write_outcome
from verif.check.judge import failure
from verif.core.errors import Refusal


def ops_of(stored):
    return [call.op for call in stored.calls]


def spoilt(stored):
    return [values + np.float32(1) for values in right(stored)]


def misfuses(stored):
    return spoilt(stored) if ops_of(stored) == ["abs", "relu"] else None


def test_graphs_are_grouped_by_the_pair_or_context_that_passing_graphs_lack(graph_samples):
    def device(stored):
        return misfuses(stored) if stored.case.inputs else spoilt(stored)

    folded, fused = diagnosis_of(graph_samples.values(), device).groups
    assert folded.rule == "every graph with all inputs constant"
    assert (fused.rule, fused.operators) == ("every graph with abs -> relu", ("abs", "relu"))
    for group in (folded, fused):
        assert group.title.endswith("though every operator passes alone")


def test_operators_that_were_not_run_alone_are_not_said_to_pass(graph_samples):
    cases = [stored for stored in graph_samples.values() if stored.op != "relu"]
    (group,) = diagnosis_of(cases, misfuses).groups
    assert "passes alone" not in str(group)
    assert group.details[0].startswith("relu did not run alone")


def test_a_graph_joins_the_operator_that_fails_alone(graph_samples):
    cases = [stored for stored in graph_samples.values() if stored.case.output_elements]
    for outcome in (spoilt, lambda _: Refusal("no"), lambda _: failure("crash", "crash: 11")):
        found = diagnosis_of(
            cases, lambda s, play=outcome: play(s) if "relu6" in ops_of(s) else None
        )
        (group,) = found.groups
        assert (group.operators, group.cases[0]) == (("relu6",), graph_samples["relu65"].id)
        assert group.details[-1].startswith("20 of the cases are graphs with relu6")


def test_a_failure_of_an_unlike_case_takes_no_blame(graph_samples):
    def device(stored):
        return [np.ones(1, np.float32)] if stored is graph_samples["abs0"] else misfuses(stored)

    fused, empty = diagnosis_of(graph_samples.values(), device).groups
    assert len(empty.cases) == 1
    assert fused.title.endswith("though every operator passes alone")


def test_a_failure_of_another_kind_takes_no_blame_and_is_no_pass(graph_samples):
    def device(stored):
        return Refusal("no") if stored is graph_samples["abs8"] else misfuses(stored)

    fused, refused = diagnosis_of(graph_samples.values(), device).groups
    assert len(refused.cases) == 1
    assert "passes alone" not in str(fused)
    assert fused.details[0].startswith("some like cases of abs fail alone")


def test_every_report_shows_the_nodes(cli, graph_samples, tmp_path):
    for stored in graph_samples.values():
        write_outcome(tmp_path / "results" / stored.id, misfuses(stored) or right(stored))
    paths = {kind: tmp_path / kind for kind in ("json", "junit", "html")}
    options = [word for kind, path in paths.items() for word in (f"--{kind}", path)]
    stored = graph_samples["abs_relu5"]
    done = cli("check", stored.root.parent, tmp_path / "results", *options)
    nodes = [
        "node 0: value_0 = abs(input_0: f32 2x5) -> f32 2x5",
        "node 1: output_0 = relu(value_0) -> f32 2x5",
    ]
    assert "1. [wrong values] abs, relu: wrong results, in graphs with abs -> relu" in done.out
    entries = json.loads(paths["json"].read_text())["cases"]
    assert next(entry for entry in entries if entry["id"] == stored.id)["nodes"] == nodes
    suite = fromstring(paths["junit"].read_text()).find("testsuite[@name='graph']")
    assert "abs -> relu" in suite.findtext("system-out")
    failed = suite.findtext(f"testcase[@name='{stored.id}']/failure")
    for text in (done.out, failed, paths["html"].read_text()):
        assert all(line in text for line in nodes)
    assert cli("diff", paths["json"], paths["json"]).status == 0
