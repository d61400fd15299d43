"""The rows of the specification, what graphs need by them, and the page of their coverage."""

from xml.etree import ElementTree

import pytest

from tests.ops.support import cases_of
from tools import tosa_coverage, write_tosa_rows
from tools.tosa_coverage import Example, Row
from verif.core.dtypes import DType
from verif.core.graph import Graph, Value
from verif.core.tensor import TensorSpec
from verif.formats.tosa_profiles import required_profiles
from verif.ops import operator_named


def graph_of(op, inputs, output, **attributes):
    """A type that ends in `=` is a constant's."""
    graph = Graph()
    values = [
        graph.constant([0], DType(name[:-1])) if "=" in name else Value("x", spec(name))
        for name in inputs.split()
    ]
    graph.finish([graph.node(op, values, spec(output), **attributes)])
    return graph


def spec(name):
    return TensorSpec(DType(name), (1,))


@pytest.mark.parametrize(
    ("op", "inputs", "output", "attributes", "needed"),
    [
        ("ADD", "i32 i32", "i32", {}, ""),
        ("MAXIMUM", "i32 i32", "i32", {}, "PRO-INT"),
        ("SELECT", "bool bf16 bf16", "bf16", {}, "PRO-FP EXT-BF16"),
        ("IDENTITY", "u8", "u8", {}, ""),
        ("IDENTITY", "i48", "i48", {}, "PRO-INT EXT-INT16"),
        ("CAST", "i8", "f16", {}, "PRO-FP"),
        ("CAST", "bf16", "f8e5m2", {}, "PRO-FP EXT-BF16 EXT-FP8E5M2"),
        ("CONV2D", "i8 i4= i32= i8= i4=", "i32", {"acc_type": "i32"}, "PRO-INT EXT-INT4"),
        ("FFT2D", "f32 f32", "f32", {}, "PRO-FP EXT-FFT"),
        ("MUL", "i32 i32 i8", "i32", {}, "EXT-DYNAMIC"),
        ("TABLE", "i16 i16", "i32", {}, "PRO-INT EXT-DYNAMIC EXT-INT16"),
        ("WHILE_LOOP", "i32", "i32", {}, "EXT-CONTROLFLOW"),
        ("VARIABLE_READ", "f16", "f16", {}, "PRO-FP EXT-VARIABLE"),
        ("BITWISE_NOT", "bf16", "bf16", {}, "PRO-FP EXT-BF16"),  # There is no such row.
    ],
)
def test_what_a_node_needs(op, inputs, output, attributes, needed):
    assert required_profiles(graph_of(op, inputs, output, **attributes)) == needed.split()


def test_only_a_model_of_one_node_shows_a_row():
    graph = graph_of("MUL", "i16 i16 i8", "i32")
    shown = [Row("MUL", "i16 i32"), Row("MUL", "shift at run time")]
    assert list(tosa_coverage.rows_shown_by(graph)) == shown
    graph.node("ABS", graph.outputs, spec("i32"))
    assert not list(tosa_coverage.rows_shown_by(graph))


def test_a_refusal_shows_no_row(monkeypatch):
    refusals = [case for case in cases_of("scatter").values() if case.expects_refusal]
    assert Row("SCATTER", "f32 i32") in tosa_coverage.examples_of("scatter")
    monkeypatch.setattr(type(operator_named("scatter")), "cases", lambda _: refusals)
    assert refusals and not tosa_coverage.examples_of("scatter")


def test_the_page_fails_unless_exactly_the_gaps_are_explained():
    explained = [row for rows in tosa_coverage.EXPLAINED.values() for row in rows]
    example = Example(False, False, 0, "some_case")
    whole = {row: example for row in tosa_coverage.specified_rows() if row not in explained}
    assert "| CLZ | i32 | PRO-INT | `some_case` |" in tosa_coverage.page(whole)
    for examples, complaint in (
        ({row: example for row in whole if row.op != "CLZ"}, "CLZ i32 has no case"),
        (whole | {Row("CUSTOM", ""): example}, "remove its explanation"),
        (whole | {Row("CLZ", "i8"): example}, "which TOSA does not have"),
    ):
        with pytest.raises(SystemExit, match=complaint):
            list(tosa_coverage.page(examples))


def test_rows_are_read_from_a_specification():
    operator = ElementTree.fromstring("""
        <operator>
          <argument category="input" name="x" tensor-element-type="in_t"/>
          <argument category="input" name="zp" tensor-element-type="in_t"><ctc_remove/></argument>
          <argument category="attribute" name="acc_type"/>
          <argument category="output" name="y" tensor-element-type="out_t"/>
          <type name="in_t"/><type name="acc_t"/><type name="out_t"/>
          <typesupport in_t="fp8e4m3_t" acc_t="fp32_t" out_t="bf16_t">
            <op_profile name="EXT-A" and_name="PRO-B"/><op_profile name="PRO-C"/>
          </typesupport>
        </operator>""")
    assert list(write_tosa_rows.entries(operator)) == [
        'places = ["input 0", "output 0", "acc_type"]',
        "constant_inputs.zp = 1",
        'rows."f8e4m3 bf16 f32" = [["PRO-B", "EXT-A"], ["PRO-C"]]',
    ]
