"""Values that are worked out by hand, ONNX's node tests, and the calls that are rejected."""

from pathlib import Path

import pytest
from onnx.numpy_helper import to_array

from tests.ops.onnx_nodes import node_tests
from tests.ops.stated_calls import answers_of
from tests.ops.support import accepts, cases_of
from verif.core.dtypes import DType
from verif.core.errors import InputError
from verif.generate.custom.entries import case_of_entry
from verif.ops import operator_named


def stated(op, *inputs, dtype="f32", invocations=1, **attributes):
    tensors = [each if isinstance(each, dict) else {"values": each} for each in inputs]
    entry = {"op": op, "dtype": dtype, "inputs": tensors, "attributes": attributes}
    return case_of_entry(entry | {"invocations": invocations}, Path(), 0)


def results(*call, **more):
    return [each.values.tolist() for each in answers_of(stated(*call, **more))["exact"]]


def constant(values):
    return {"values": values, "constant": True}


@pytest.mark.parametrize(
    ("condition", "attributes", "expected"),
    [
        (True, {}, [101, 10, 100]),
        (False, {}, [10, 100, 1]),
        (False, {"results": 2}, [10, 100]),
        (True, {"depth": 2}, [10, 100, 101]),
        (True, {"depth": 3}, [111, 100, 101]),
        (False, {"depth": 3}, [10, 100, 1]),
    ],
)
def test_if(condition, attributes, expected):
    branches = {"then_branch": "add", "else_branch": "rotate"}
    assert results("if", condition, 1, 10, 100, **branches, **attributes) == expected


def test_the_condition_decides_the_shape():
    branches = {"then_branch": "keep", "else_branch": "rotate", "results": 1}
    assert results("if", False, [1], [2, 3], **branches) == [[2, 3]]
    with pytest.raises(InputError, match="same shapes"):
        stated("if", [True, False], constant([1]), constant([2, 3]), invocations=2, **branches)


@pytest.mark.parametrize(
    ("start", "attributes", "expected"),
    [
        (0, {"body": "add"}, [3, 31, 10]),
        (2, {"body": "add"}, [3, 11, 10]),
        (7, {"body": "add"}, [7, 1, 10]),
        (0, {"body": "rotate"}, [3, 10, 1]),
        (0, {"body": "fibonacci"}, [3, 21, 32]),
        (0, {"body": "rotate", "invariant": True}, [3, 10]),
        (0, {"body": "add", "depth": 2}, [3, 1 + (3 + 2 + 1) * 10, 10]),
        (0, {"body": "add", "first_body": "rotate"}, [3, 12, 1]),
        (-1, {"body": "add", "first_body": "rotate"}, [3, 32, 11]),
        (0, {"body": "add", "max_trips": 2}, [2, 21, 10]),
        (0, {"body": "add", "max_trips": -1}, [0, 1, 10]),
        (0, {"body": "add", "scan_output": True}, [3, 31, 10, [11, 21, 31]]),
        (3, {"body": "add", "scan_output": True}, [3, 1, 10, []]),
        (1, {"body": "keep", "adds_trip_number": True}, [3, 1 + 1 + 2, 10]),
    ],
)
def test_while(start, attributes, expected):
    assert results("while", start, 1, 10, limit=3, **attributes) == expected


def test_quantized_sums_count_the_zero_point_once():
    values = {"values": [-5], "quantization": {"scale": 0.5, "zero_point": -7}}
    assert results("while", 0, values, dtype="qi8", limit=2, body="add") == [2, [-7 + 8]]


def test_generated_invocations_change_the_condition_and_the_trips():
    def steering(case_id, op):
        case = cases_of(op)[case_id]
        operands = operator_named(op).operand_values(case, 5)
        return [first.item() for first, *_ in case.by_invocation(operands)]

    conditions = steering("if_scalar_i8_with2x19_2x19_2x19_rotate_keep_invoked4", "if")
    assert conditions == [True, False, False, True]
    assert steering("while_scalar_f32_with2x3_2x3_limit3_add_invoked5", "while") == [0, 3, 2, 5, 1]


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({}, [[104, 206], [[101, 202], [104, 206]]]),
        ({"scan_input_axes": [-1]}, [[103, 207], [[101, 203], [103, 207]]]),
        ({"scan_input_directions": [1]}, [[104, 206], [[103, 204], [104, 206]]]),
        ({"scan_output_axes": [1]}, [[104, 206], [[101, 104], [202, 206]]]),
        ({"scan_output_directions": [1]}, [[104, 206], [[104, 206], [101, 202]]]),
        ({"scan_outputs": 0}, [[104, 206]]),
    ],
)
def test_scan(attributes, expected):
    inputs = [100, 200], [[1, 2], [3, 4]]
    assert results("scan", *inputs, body="add", num_scan_inputs=1, **attributes) == expected


@pytest.mark.parametrize(
    ("initials", "update", "reads", "expected"),
    [
        ([], "replace", "after", [1, 2, 3]),
        ([10], "replace", "before", [10, 1, 2]),
        ([10], "replace", "both", [10, 1, 1, 2, 2, 3]),
        ([10], "accumulate", "after", [11, 13, 16]),
        ([10, 20], "replace", "before", [10, 20, 1, 10, 2, 1]),
        ([10, 20], "accumulate", "after", [11, 30, 13, 41, 16, 54]),
    ],
)
def test_variable(initials, update, reads, expected):
    inputs = [1, 2, 3], *map(constant, initials)
    assert results("variable", *inputs, invocations=3, update=update, reads=reads) == expected


def test_only_tosa_tolerates_another_order_of_a_read_and_a_write():
    case = stated("variable", 1, constant(10), update="replace", reads="both")
    in_tosa = {
        name: [each.values.item() for each in outputs]
        for name, outputs in answers_of(case, ["tosa"]).items()
    }
    assert in_tosa == {"exact": [10, 1], "reads_first": [10, 10], "writes_first": [1, 1]}
    assert answers_of(case, ["tf", "tflite"]).keys() == {"exact"}


@pytest.mark.parametrize(("body", "passes"), [("add", True), ("keep", False)])
def test_the_sign_of_zero_is_free_only_after_a_sum(body, passes):
    _, output = answers_of(stated("while", 0, [0.0], limit=1, body=body))["exact"]
    assert accepts(output, [-0.0], DType.F32) == [passes]


@pytest.mark.parametrize(
    ("dtype", "values", "reason"),
    [
        ("i8", (100, 28), "overflow"),
        ("i8", (-100, -29), "overflow"),
        ("u8", (200, 56), "overflow"),
        ("i64", (2**62, 2**62), "overflow"),
        ("f16", (2048, 1), "exact"),
        ("f32", (1e30, 1e-30), "exact"),
        ("f32", (3e38, 3e38), "finite"),
        ("f32", (1e-40, 0), "subnormal"),
    ],
)
def test_a_sum_that_devices_could_give_differently_is_rejected(dtype, values, reason):
    with pytest.raises(InputError, match=reason):
        stated("while", 0, *values, dtype=dtype, limit=1, body="add")


def test_onnx_node_test_of_if():
    (test,) = node_tests("If", "if", but=("_opt", "_seq"))
    branches = (test.attributes[f"{name}_branch"] for name in ("then", "else"))
    constants = [constant(to_array(each.node[0].attribute[0].t).tolist()) for each in branches]
    attributes = {"then_branch": "keep", "else_branch": "rotate", "results": 1}
    got = results("if", test.inputs[0].item(), *constants, **attributes)
    assert got == [each.tolist() for each in test.outputs]


def test_onnx_node_test_of_loop():
    """Its body adds the elements of [1, 2, 3, 4, 5] in turn."""
    (test,) = node_tests("Loop", "loop11")
    trips, condition, y = (each.tolist() for each in test.inputs)
    attributes = {"body": "keep", "adds_trip_number": True, "scan_output": True}
    _, *got = results("while", 0, y, limit=99 * condition, max_trips=trips, **attributes)
    assert got == [each.tolist() for each in test.outputs]


@pytest.mark.parametrize("test", node_tests("Scan", "scan"), ids=lambda test: test.name)
def test_onnx_node_tests_of_scan(test):
    inputs, outputs = test.inputs, test.outputs
    if test.opset == 8:  # It has optional lengths, and an axis for the batch.
        inputs, outputs = [x for (x,) in inputs[1:]], [y for (y,) in outputs]
    got = results("scan", *(each.tolist() for each in inputs), body="add", num_scan_inputs=1)
    assert got == [each.tolist() for each in outputs]
