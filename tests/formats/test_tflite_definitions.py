"""The types and versions of TFLite's builtins, as its converter defines them."""

import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.devices.support import named
from tests.ops.support import cases_of
from verif.generate.build import build_case
from verif.ops import operator_named
from verif.ops.kit.types import I16, QI16


@pytest.mark.parametrize(
    ("op", "types"),
    [
        ("equal", {I16, QI16}),
        ("less", {I16}),
        ("greater_equal", {I16}),
        ("greater", set()),
        ("less_equal", set()),
    ],
)
def test_comparisons_have_only_the_16_bit_types_that_tflite_defines(op, types):
    operator = operator_named(op)
    written = {c.dtype for c in cases_of(op).values() if not operator.obstacle(c, "tflite")}
    assert written & {I16, QI16} == types


@pytest.mark.parametrize(
    ("case_id", "builtin", "version"),
    [
        ("rcp_1x4x4x4_f32", "DIV", 1),
        ("rcp_2x3x1x2x5_f32", "DIV", 2),
        ("sub_2x3x2x3x2_f32_with2x3x2x3x2", "SUB", 1),
        ("sub_2x1x3x1x2_f32_with3x1x2x2", "SUB", 3),
        ("max_2x1x3x1x2_qi8_with3x1x2x2", "MAXIMUM", 3),
        ("max_2x1x3x1x2_qi16_with3x1x2x2", "MAXIMUM", 4),
        ("pad_0x3_bool_withscalar_pads1.1.0.2_constant1", "PADV2", 5),
        ("center_crop_pad_2x2x2x3x3_bool_to3x4x5x4x6_constant_i64", "PAD", 5),
    ],
)
def test_a_builtin_has_the_version_that_its_operands_need(case_id, builtin, version):
    content = build_case(named(case_id), 42, ["tflite"]).models["tflite"]
    codes = schema.ModelT.InitFromPackedBuf(content).operatorCodes
    versions = {code.builtinCode: code.version for code in codes}
    assert versions[getattr(schema.BuiltinOperator, builtin)] == version
