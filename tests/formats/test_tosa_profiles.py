"""The profiles that cases record, against the validator of LLVM's TOSA dialect."""

import re
import subprocess
from importlib.resources import files

import pytest

from tests.ops.support import cases_of
from verif.formats import serialize
from verif.formats.tosa_profiles import required_profiles
from verif.ops import operator_named, operator_names

EXTENSIONS = {"EXT-INT16", "EXT-BF16", "EXT-DOUBLEROUND", "EXT-INEXACTROUND"}
EXTENSIONS |= {"EXT-CONTROLFLOW", "EXT-VARIABLE"}
EVERYTHING = {"PRO-INT", "PRO-FP", *EXTENSIONS}
TARGETS = [
    EVERYTHING,
    {"PRO-INT"},
    {"PRO-FP"},
    {"PRO-FP", "EXT-BF16"},
    EVERYTHING - {"PRO-FP", "EXT-BF16"},
    *(EVERYTHING - {extension} for extension in sorted(EXTENSIONS)),
]


def tool(name, *words, given):
    program = files("tosa_tools") / "bin" / name
    return subprocess.run([program, *words], input=given, capture_output=True).stdout.decode()


def types_of(node):
    return [value.spec.dtype.plain for value in (*node.inputs[:1], *node.outputs)]


def graphs():
    """One small valid graph for each use of a TOSA operator on some types."""
    tried, covered = set(), set()
    for op in operator_names():
        operator = operator_named(op)
        for case in cases_of(op).values():
            types = [spec.dtype for spec in (*case.operands[:3], case.outputs[0])]
            kind = (op, *types, case.attributes.stated.get("rounding"))
            if kind in tried or case.expects_refusal or case.elements > 5000:
                continue
            if operator.obstacle(case, "tosa"):
                continue
            tried.add(kind)
            graph = operator.graph(case, operator.operand_values(case, 1), "tosa")
            uses = {
                (node.op, node.attributes.get("rounding_mode"), *types_of(node))
                for node in graph.nodes
            }
            if not uses <= covered:
                covered |= uses
                yield case.id, graph


@pytest.fixture(scope="module")
def modules():
    """By case id: what we say that it needs, and its MLIR, in which the function has that name."""
    found = {}
    for case_id, graph in graphs():
        if any(n.op == "CONCAT" and n.outputs[0].spec.dtype.plain == "i16" for n in graph.nodes):
            # The validator takes this under no 1.0 target. Specification 1.0.2 has it in EXT-INT16.
            assert required_profiles(graph) == ["PRO-INT", "EXT-INT16"]
            continue
        text = tool("tosa-translate", "--deserialize", given=serialize("tosa", graph))
        text = re.sub("(?m)^WARNING.*", "", text).replace("@main", f"@{case_id.replace('-', '_')}")
        found[case_id.replace("-", "_")] = set(required_profiles(graph)), text
    return found


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: "+".join(sorted(target)))
def test_a_target_takes_exactly_the_graphs_whose_profiles_it_has(modules, target):
    profiles = ",".join(name.lower().replace("-", "_") for name in target - EXTENSIONS)
    extensions = ",".join(name.lower().removeprefix("ext-") for name in target & EXTENSIONS)
    settings = f"specification_version=1.0 profiles={profiles}"
    printed = tool(
        "tosa-opt",
        "--split-input-file",
        f"--tosa-attach-target={settings}{f' extensions={extensions}' if extensions else ''}",
        "--tosa-validate=strict-op-spec-alignment",
        given="\n// -----\n".join(text for _, text in modules.values()).encode(),
    )
    accepted = set(re.findall(r"func\.func @([\w.]+)", printed))
    assert len(accepted) > 30
    assert accepted == {name for name, (needed, _) in modules.items() if needed <= target}
