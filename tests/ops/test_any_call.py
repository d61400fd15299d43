"""Any legal call of any operator becomes a case, and an illegal one names its rule."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.ops.support import cases_of
from tools.vary_calls import problem_with, varied_entries
from verif.core.dag import GRAPH
from verif.core.data import DATA_SETS
from verif.core.formats import FORMATS
from verif.core.rule import IllegalCall
from verif.core.toml_text import table_text
from verif.formats.tosa_rows import all_nodes
from verif.generate.build import build_case
from verif.generate.custom.cases_file import read_cases_file
from verif.generate.custom.entries import case_of_entry, entry_of
from verif.ops import operator_named, operator_names
from verif.suite.case_file import CASE_FILE, case_files, operand_entries

every_operator = pytest.mark.parametrize("op", operator_names())


def sample_of(op):
    """A small legal case of each type, pattern, attribute and way to bind the operands."""
    chosen = {}
    legal = (case for case in cases_of(op).values() if not case.rule and case.elements < 5000)
    for case in sorted(legal, key=lambda case: (case.elements < 30, case.elements)):
        if any(spec.dynamic and not spec.shape for spec in case.operands):
            continue  # pad and one_hot released scalars with dynamic axes, which no user may state.
        binding = tuple((spec.constant, bool(spec.dynamic)) for spec in case.operands[:4])
        for trait in (case.dtype, case.data, binding, case.meant_for, *case.attributes.stated):
            chosen.setdefault(trait, case)
    return {case.id: case for case in chosen.values()}.values()


def files_of(case, formats):
    built = build_case(case, 3, formats)
    return case_files(case, built.operands, built.answers, built.models, {})


def entry_from(document):
    def only(table, *keys):
        return {key: table[key] for key in keys if key in table}

    def of_one_invocation(key):
        return document[key][: len(document[key]) // document.get("invocations", 1)]

    tensor = ("shape", "dtype", "quantization")
    shapes = [each["shape"] for each in document["inputs"]]
    document = document | {key: of_one_invocation(key) for key in ("inputs", "outputs")}
    entry = only(document, "id", "op", "dtype", "attributes", "data", "tags", "invocations") | {
        "inputs": [
            only(each, *tensor, "dynamic") | {"constant": "position" in each}
            for each in operand_entries(document)
        ],
        "outputs": [only(each, *tensor) for each in document["outputs"]],
    }
    if not (graph := document.get("graph")):
        return entry
    for stated, each in zip(entry["inputs"], operand_entries(document), strict=True):
        stated["name"] = each["name"]
        if ends := graph.get("ranges", {}).get(each["name"]):
            stated["range"] = ends
        if "invocations" in document and not stated["constant"]:
            turns = shapes[document["inputs"].index(each) :: len(document["inputs"])]
            stated["later_shapes"] = turns[1:]
    nodes = [
        only(node, "op", "dtype", "attributes", "data", "inputs")
        | {"outputs": [only(each, "name", *tensor) for each in node["outputs"]]}
        for node in graph["nodes"]
    ]
    del entry["attributes"], entry["data"]
    return entry | {"nodes": nodes, "outputs": graph["outputs"]}


def give_values(entry, case, operands, positions):
    """To the inputs at those positions, in every invocation."""
    turns = list(zip(*case.by_invocation(operands), strict=True))
    for at in positions:
        spec, stated = case.operands[at], entry["inputs"][at]
        values = np.concatenate(
            [each.ravel() for each in turns[at][: 1 if spec.constant else None]]
        )
        stated["values"] = (spec.dtype.to_real(values) if spec.dtype.is_float else values).tolist()
        stated.pop("range", None)


@every_operator
def test_a_case_is_rebuilt_from_nothing_but_its_case_json(op, tmp_path):
    originals = {case.id: files_of(case, FORMATS) for case in sample_of(op)}
    documents = [json.loads(files[CASE_FILE]) for files in originals.values()]
    path, entries = tmp_path / "cases.toml", list(map(entry_from, documents))
    for case, entry in zip(sample_of(op), entries, strict=True):
        if case.dag and case.values:  # No pattern gives those of its tensors.
            fixed = [at for at in case.values if at < case.dag.operand_count]
            give_values(entry, case, operator_named(op).operand_values(case, 3), fixed)
    path.write_text("\n".join(table_text("cases", entry) for entry in entries))
    for case, document in zip(read_cases_file(path, 3), documents, strict=True):
        files, original = files_of(case, list(document["models"])), originals[case.id]
        assert json.loads(files.pop(CASE_FILE))["answers"] == document["answers"], case.id
        assert files == {name: original[name] for name in original.keys() - {CASE_FILE}}, case.id


@every_operator
def test_given_values_have_the_answers_that_generated_ones_have(op):
    operator = operator_named(op)
    for case in sample_of(op):
        operands = operator.operand_values(case, 3)
        # TOSA's limits on variance and bias go by the data set's name.
        entry = entry_of(op, case) | {"data": case.data if case.data in DATA_SETS else "distinct"}
        give_values(entry, case, operands, range(len(entry["inputs"])))
        given = case_of_entry(entry, Path(), 3)
        values = operator.operand_values(given, 3)
        formats = [name for name in FORMATS if not operator.obstacle(case, name)]
        ours, theirs = (
            operator.answers(case, values, formats),
            operator.answers(given, values, formats),
        )
        assert [each.name for each in ours] == [each.name for each in theirs], case.id
        for left, right in zip(ours, theirs, strict=True):
            for a, b in zip(left.outputs, right.outputs, strict=True):
                assert np.array(a.accepted).tobytes() == np.array(b.accepted).tobytes(), case.id


@every_operator
def test_each_refusal_case_is_a_call_that_breaks_its_rule(op):
    operator = operator_named(op)
    for case in cases_of(op).values():
        if case.rule and not case.rule.binds_only_models:
            with pytest.raises(IllegalCall) as raised:
                legal = operator.case_of(case.but(rule=None))
                operator.check_values(legal, operator.operand_values(case, 3))
                pytest.fail(f"{case.id} is taken for legal")
            assert raised.value.rule == case.rule, case.id


@every_operator
def test_varied_calls_are_rejected_or_witnessed(op):
    for entry in varied_entries(op, 12, seed=1, cases=cases_of(op).values()):
        status, said = problem_with(1, entry)
        assert status in ("rejected", "witnessed"), (entry, said)


@every_operator
def test_the_names_of_forms_are_those_of_nodes_in_their_models(op):
    operator = operator_named(op)
    unseen = {(form.format, name) for form in operator.forms for name in form.names}
    assert unseen or op == GRAPH  # Its models have its nodes' forms.
    for case in sorted(cases_of(op).values(), key=lambda case: case.elements):
        for name in {name for name, _ in unseen if not operator.obstacle(case, name)}:
            graph = operator.graph(case, operator.operand_values(case, 3), name)
            nodes = all_nodes(graph) if name == "tosa" else graph.nodes
            unseen -= {(name, node.op) for node in nodes}
    assert not unseen
