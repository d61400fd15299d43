"""The references against ONNX's node tests, hand-derived values and scalar loops."""

from itertools import permutations, product

import numpy as np
import pytest

from tests.ops.movement import assert_one_model, results_of
from tests.ops.onnx_nodes import node_tests
from tests.ops.support import cases_of, primary
from verif.core.dtypes import DType
from verif.ops import operator_named
from verif.ops.kit.calls import call_of


def result(op, *operands, dtype=DType.F32, **attributes):
    operator = operator_named(op)
    call = call_of(operator.attributes, *map(np.shape, operands), **attributes)
    case = operator.case_of(call.in_type(dtype))
    outputs = [expected.values for expected in primary(case, *operands)]
    return outputs if op == "unstack" else outputs[0]


def _list(values):
    return tuple(values.tolist())


NODES = {
    ("Concat", "concat"): lambda t: result("concat", *t.inputs, **t.attributes),
    ("Transpose", "transpose"): lambda t: result("transpose", *t.inputs, **t.attributes),
    ("Tile", "tile"): lambda t: result("tile", t.inputs[0], multiples=_list(t.inputs[1])),
    ("Expand", "expand"): lambda t: result("broadcastto", t.inputs[0], shape=_list(t.inputs[1])),
    ("Reshape", "reshape"): lambda t: result(
        "reshape", t.inputs[0], shape=_list(t.inputs[1]), **{"allowzero": 0, **t.attributes}
    ),
    ("SpaceToDepth", "spacetodepth"): lambda t: result(
        "space_to_depth", *t.inputs, block=t.attributes["blocksize"], layout="NCHW"
    ),
    ("DepthToSpace", "depthtospace"): lambda t: result(
        "depth_to_space",
        *t.inputs,
        block=t.attributes["blocksize"],
        layout="NCHW",
        mode=t.attributes.get("mode"),
    ),
}


@pytest.mark.parametrize("node", NODES, ids=lambda node: node[0])
def test_onnx_node_tests(node):
    for test in node_tests(*node):
        if test.attributes.get("mode") != "CRD" or node[0] == "DepthToSpace":
            np.testing.assert_array_equal(
                NODES[node](test), test.outputs[0], test.name, strict=True
            )


@pytest.mark.parametrize(
    ("op", "operands", "attributes", "expected"),
    [
        ("stack", [[1, 2], [3, 4], [5, 6]], {"axis": -1}, [[1, 3, 5], [2, 4, 6]]),
        ("stack", [1, 2], {}, [1, 2]),
        ("unstack", [[[1, 2, 3], [4, 5, 6]]], {"axis": -1}, [[1, 4], [2, 5], [3, 6]]),
        ("expand_dims", [[1, 2]], {"axis": -1}, [[1], [2]]),
        ("expand_dims", [[1, 2]], {"axis": -2}, [[1, 2]]),
        ("reverse", [[[1, 2, 3], [4, 5, 6]]], {"axes": (-1,)}, [[3, 2, 1], [6, 5, 4]]),
        ("reverse", [[[1, 2, 3], [4, 5, 6]]], {"axes": (1, 0)}, [[6, 5, 4], [3, 2, 1]]),
        ("fill", [7], {"shape": (2, 1)}, [[7], [7]]),
    ],
)
def test_hand_derived_values(op, operands, attributes, expected):
    assert np.array(result(op, *operands, **attributes)).tolist() == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("shape_scalar_f32_static", []),
        ("shape_7x3x1_qi8_dynamic0.2", [7, 3, 1]),
        ("shape_2x3x4x5_f32_start1_endm1", [3, 4]),
        ("shape_2x3x4x5_f32_start2_end1_dynamic1", []),
        ("rank_scalar_f32_static", 0),
        ("rank_3x0x2_bool_static", 3),
    ],
)
def test_shape_and_rank(name, expected):
    case = cases_of(name.split("_")[0])[name]
    (output,) = primary(case, np.zeros(case.operands[0].shape))
    assert output.values.tolist() == expected


def test_the_batch_operators_follow_the_documented_formula():
    image = np.arange(2 * 3 * 4 * 2).reshape(2, 3, 4, 2)
    settings = {"dtype": DType.QI8, "block": (2, 3)}
    packed = result("space_to_batch", image, pads=((1, 0), (0, 2)), **settings)
    assert packed.shape == (12, 2, 2, 2)
    for n, i, j, h, w in product(range(2), range(2), range(3), range(2), range(2)):
        y, x = 2 * h + i - 1, 3 * w + j
        expected = image[n, y, x].tolist() if y >= 0 and x < 4 else [-7, -7]  # The zero point.
        assert packed[(i * 3 + j) * 2 + n, h, w].tolist() == expected
    restored = result("batch_to_space", packed, crops=((1, 0), (0, 2)), **settings)
    assert restored.tolist() == image.tolist()


def test_the_depth_operators_follow_the_documented_formula():
    packed = np.arange(2 * 3 * 18).reshape(1, 2, 3, 18)
    settings = {"block": 3, "layout": "NHWC"}
    dcr, crd = (result("depth_to_space", packed, mode=m, **settings) for m in ("DCR", "CRD"))
    for h, w, i, j, c in product(range(2), range(3), range(3), range(3), range(2)):
        assert dcr[0, 3 * h + i, 3 * w + j, c] == packed[0, h, w, (3 * i + j) * 2 + c]
        assert crd[0, 3 * h + i, 3 * w + j, c] == packed[0, h, w, 9 * c + 3 * i + j]
    assert result("space_to_depth", dcr, **settings).tolist() == packed.tolist()


def test_every_permutation_up_to_rank_4_occurs_in_each_element_width():
    seen = {(c.dtype.storage.itemsize, c.attributes.perm) for c in results_of("transpose")}
    orders = [order for rank in range(1, 5) for order in permutations(range(rank))]
    assert seen >= set(product((1, 2, 4), orders))


@pytest.mark.parametrize(
    ("op", "added"), [("concat", 0), ("unstack", 0), ("stack", 1), ("expand_dims", 1)]
)
def test_every_axis_of_every_rank_occurs(op, added):
    seen = {
        (len(c.operands[0].shape) + added, c.attributes.stated.get("axis")) for c in results_of(op)
    }
    assert seen >= {(rank, axis) for rank in range(1, 6) for axis in range(-rank, rank)}


def test_every_mode_occurs_in_both_layouts():
    seen = {
        (c.attributes.layout, c.attributes.stated.get("mode")) for c in results_of("depth_to_space")
    }
    assert seen == set(product(("NHWC", "NCHW"), (None, "DCR", "CRD")))


def test_a_fed_attribute_is_what_the_input_holds():
    case = cases_of("reshape")["reshape_2x3x4_f32_shape2.m1.2_fedi32"]
    assert operator_named("reshape").operand_values(case, 1)[1].tolist() == [2, -1, 2]
    assert case.outputs[0].shape == (2, 6, 2)


@pytest.mark.parametrize(
    ("op", "shapes", "ending"),
    [
        ("shape", ("2x3x5", "7x3x1"), "dynamic0.2"),
        ("reshape", ("2x3x4", "5x3x4"), "shapem1.6_dynamic0"),
    ],
)
def test_one_model_is_fed_two_shapes(op, shapes, ending):
    assert_one_model([cases_of(op)[f"{op}_{shape}_f32_{ending}"] for shape in shapes])
