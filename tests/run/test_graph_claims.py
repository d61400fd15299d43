"""What a device file that speaks of operators means for graphs."""

import json
import shutil

import numpy as np
import pytest

from tests.diagnose.devices import right
from tests.support import forge, read_json
from verif.check.device_toml import parse_device_file
from verif.check.examination import Terms, examine
from verif.check.judge import Status, failure
from verif.core.errors import Refusal
from verif.run.capabilities import propose

FORK_OPERATORS = "[capabilities.operators]\nreshape = {}\nadd = {}\nnegate = {}\n"
WAIVER = "[[waivers]]\nreason = 'known'\n"
CRASH = failure("crash", "crash: signal 11")


def verdicts(cases, device, text=""):
    terms = Terms("onnx", declared=parse_device_file(text.encode()))
    return examine(list(cases), lambda stored: device(stored) or right(stored), terms).verdicts


def off(stored, output, by):
    values = right(stored)
    values[output].flat[0] += np.float32(by)
    return values


@pytest.mark.parametrize(
    ("name", "text", "gap"),
    [
        ("fork", FORK_OPERATORS + "relu6 = {}", None),
        ("fork", FORK_OPERATORS, "node 3 (relu6): operator relu6 is not supported"),
        ("fork", "capabilities.max_rank = 4", "node 0 (reshape): 5 is past max_rank = 4"),
        ("fork", "capabilities.graphs = false", "node 0 (reshape): a graph is not supported"),
        ("relu5", "capabilities.graphs = false", None),
        (
            "fork",
            FORK_OPERATORS + "relu6.graphs = false",
            "node 3 (relu6): a graph is not supported",
        ),
        (
            "fork",
            FORK_OPERATORS + "relu6 = {}\ngraph.max_rank = 1",
            "2 is past max_rank = 1",
        ),
        (
            "fork",
            "capabilities.attributes.activation = ['relu']",
            "node 1 (add): activation = none is not supported",
        ),
        ("mixed", "capabilities.types = ['f32']", "node 1 (abs): type f16 is not supported"),
        (
            "mixed",
            "[[limits]]\noperators = ['abs']\nfor_types = ['f32']\nsupported = false",
            None,
        ),
        (
            "fork",
            "[[limits]]\nfilter = '^relu6_2x6'\nsupported = false\nreason = 'why'",
            "node 3 (relu6): this form of relu6 is not supported (why)",
        ),
        ("fork", "[[limits]]\noperators = ['add']\nfilter = 'fork'\nsupported = false", None),
        (
            "fork",
            "[[limits]]\nfilter = 'fork'\nsupported = false",
            "this form of graph is not supported",
        ),
        (
            "growing",
            "capabilities.max_dimension = 8",
            "node 0 (negate): 9 is past max_dimension = 8",
        ),
        (
            "growing",
            "capabilities.invocations = false",
            "node 0 (negate): several invocations of one loaded model is not supported",
        ),
    ],
)
def test_capabilities_apply_to_each_node(graph_samples, name, text, gap):
    assert parse_device_file(text.encode()).gap(graph_samples[name]) == gap


@pytest.mark.parametrize(
    ("terms", "outcome", "status"),
    [
        ("op = 'relu6'", (1, 0.5), Status.WAIVED),
        ("filter = '^relu6_'\nmax_error = inf", (1, 0.5), Status.WAIVED),
        ("op = 'relu6'\ncause = 'crash'", CRASH, Status.WAIVED),
        ("op = 'relu6'", CRASH, Status.FAIL),
        ("op = 'relu6'\ncause = 'crash'", (1, 0.5), Status.FAIL),
        ("op = 'relu6'", (0, 0.5), Status.FAIL),
        ("op = 'relu6'\nmax_error = 4", (1, 0.5), Status.FAIL),
        ("op = 'relu6'\ntypes = ['qi8']", (1, 0.5), Status.FAIL),
        ("op = 'relu'", (1, 0.5), Status.FAIL),
        ("op = 'relu6'", None, Status.PASS),
        ("types = ['f32']", None, Status.PASS),
        ("op = 'graph'", None, Status.FAIL),
        ("cases = ['graph_2x6_f32_fork']", None, Status.FAIL),
    ],
)
def test_a_waiver_reaches_only_what_its_node_can_spoil(graph_samples, terms, outcome, status):
    stored = graph_samples["fork"]
    played = off(stored, *outcome) if isinstance(outcome, tuple) else outcome
    ((_, verdict),) = verdicts([stored], lambda _: played, WAIVER + terms)
    assert verdict.status is status


@pytest.mark.parametrize(
    ("op", "output", "error", "status"),
    [
        ("relu6", 1, 0.005, Status.TOLERATED),
        ("relu6", 1, 0.02, Status.FAIL),
        ("relu6", 0, 0.005, Status.FAIL),
        ("relu", 1, 0.005, Status.FAIL),
    ],
)
def test_a_tolerance_passes_to_the_outputs_after_its_node(graph_samples, op, output, error, status):
    text = f"[[tolerances]]\nreason = 'a table'\nop = '{op}'\nabsolute = 0.01"
    ((_, verdict),) = verdicts([graph_samples["fork"]], lambda s: off(s, output, error), text)
    assert verdict.status is status


def proposed(cases, device):
    proposal = propose(verdicts(cases.values(), device), "onnx", ())
    tables = [{key: each[key] for key in each.keys() - {"reason"}} for each in proposal.tables]
    return tables, proposal.refusals_left


def lacks_relu6(stored):
    return Refusal("no") if any(call.op == "relu6" for call in stored.calls) else None


def test_a_lacking_operator_accounts_for_its_graphs(graph_samples):
    def folds(stored):
        return lacks_relu6(stored) if stored.case.inputs else None

    for device in (lacks_relu6, folds):
        assert proposed(graph_samples, device) == (
            [{"operators": ["relu6"], "supported": False}],
            0,
        )


def test_no_proposed_limit_hides_a_wrong_graph(graph_samples):
    wrong = graph_samples["fork"]
    judged = verdicts(graph_samples.values(), lambda s: CRASH if s is wrong else lacks_relu6(s))
    assert wrong.id not in propose(judged, "onnx", ()).excluded


def test_a_harness_without_graphs_gets_one_limit_and_a_refused_pair_none(graph_samples):
    tables, left = proposed(graph_samples, lambda s: Refusal("no") if s.is_graph else None)
    assert (tables, left) == ([{"operators": ["graph"], "graphs": False}], 0)
    refuses_pair = proposed(graph_samples, lambda s: Refusal("no") if "abs_relu6" in s.id else None)
    assert refuses_pair == ([], 4)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda graph: graph["nodes"].reverse(), "before it is made"),
        (lambda graph: graph["outputs"].reverse(), "outputs are not those"),
        (lambda graph: graph["outputs"].pop(), "outputs are not those"),
        (lambda graph: graph.update(outputs=["value_2", "input_0"]), "outputs are not those"),
        (lambda graph: graph["nodes"][1]["outputs"][0].update(name="value_0"), "two tensors"),
        (lambda graph: graph["nodes"][0].update(op="graph"), "itself a graph"),
        (None, "contradicts itself or the manifest"),
    ],
)
def test_a_graph_that_contradicts_itself(cli, graph_samples, tmp_path, change, complaint):
    stored = graph_samples["fork"]
    folder = shutil.copytree(stored.root, tmp_path / "graph")
    document = read_json(folder / stored.id / "case.json")
    change(document["graph"]) if change else document.pop("graph")
    forge(folder, "case.json", json.dumps(document).encode(), stored.id)
    (tmp_path / "results").mkdir()
    done = cli("check", folder, tmp_path / "results", "--filter", "fork")
    done.assert_error(2, complaint)
    assert f"{stored.id}/case.json" in done.err
