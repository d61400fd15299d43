"""Channels-first pools of one to three axes, and lp_pool."""

from pathlib import Path

import numpy as np
import pytest

from tests.ops.catalogue import faulty
from tests.ops.onnx_nodes import node_tests
from tests.ops.support import accepts, primary, run_on
from verif.core.errors import InputError
from verif.generate.custom.entries import case_of_entry
from verif.ops import operator_named
from verif.ops.kit.types import F32

NODES = {"avg": "AveragePool", "max": "MaxPool", "lp": "LpPool"}
AUTO_PADS = {"SAME_UPPER": "same", "SAME_LOWER": "same_lower", "VALID": "valid"}
TESTS = [
    (kind, test)
    for kind, node in NODES.items()
    for name in ([node] if kind == "lp" else [node, f"Global{node}"])
    for test in node_tests(name, name.lower())
    if len(test.outputs) == 1
]


def case_for(op, image, dtype="f32", **attributes):
    entry = {"op": op, "dtype": dtype, "attributes": attributes}
    return case_of_entry(entry | {"inputs": [{"shape": list(np.shape(image))}]}, Path(), 1)


def pooled(op, image, **attributes):
    return primary(case_for(op, image, **attributes), image)[0]


@pytest.mark.parametrize(("kind", "test"), TESTS, ids=[test.name for _, test in TESTS])
def test_onnx_node_tests(kind, test):
    (image,), (wanted,), stated = test.inputs, test.outputs, dict(test.attributes)
    own = {"layout": "NCHW", "is_global": not stated}
    own["kernel"] = list(stated.pop("kernel_shape", image.shape[2:]))
    if "auto_pad" in stated:
        own["padding"] = AUTO_PADS[stated.pop("auto_pad")]
    if "pads" in stated:
        pads = np.reshape(stated.pop("pads"), (2, -1)).T.ravel().tolist()
        own |= {"padding": "explicit", "pads": pads}
    for name, value in stated.items():
        own[name] = list(value) if np.ndim(value) else value if name == "p" else bool(value)
    op = "lp_pool" if kind == "lp" else f"{kind}_pool{image.ndim - 2}d"
    values = pooled(op, image, dtype="u8" if image.dtype == np.uint8 else "f32", **own).values
    assert values.shape == wanted.shape
    # Some state their values to four decimals.
    np.testing.assert_allclose(values, wanted, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize(
    ("op", "axes", "node"),
    [("max_pool1d", 1, "MaxPool"), ("avg_pool2d", 2, "AveragePool"), ("lp_pool", 3, "LpPool")],
)
def test_a_channels_first_model_is_one_onnx_node(op, axes, node):
    image, operator = np.ones((1, 2, *[3] * axes), np.float32), operator_named(op)
    case = case_for(op, image, kernel=[2] * axes, layout="NCHW")
    assert case.outputs[0].shape == (1, 2, *[2] * axes)
    assert operator.formats_of(case) == ["onnx"]
    assert [each.op for each in operator.graph(case, [image], "onnx").nodes] == [node]


def test_the_layout_says_which_axis_is_pooled():
    image = [[[1, 2], [7, 4]]]
    assert pooled("max_pool1d", image, kernel=[2], layout="NCHW").values.tolist() == [[[2], [7]]]
    assert pooled("max_pool1d", image, kernel=[2]).values.tolist() == [[[7, 4]]]


@pytest.mark.parametrize(
    ("values", "attributes", "wanted"),
    [
        ([3, -4, 0], {}, 5),
        ([3, -4, 0], {"p": 1}, 7),
        ([3, -4, 5], {"p": 3}, 6),
        ([0, 0, 0], {"p": 3}, 0),
        ([1, -np.inf, 0], {"p": 3}, np.inf),
        ([1, -5, 7], {"is_averaged": True}, 5),
    ],
)
def test_norms(values, attributes, wanted):
    expected = pooled("lp_pool", np.reshape(values, (1, 1, 3, 1)), kernel=[1, 3], **attributes)
    assert expected.values.item() == wanted


def test_the_bound_of_a_norm():
    # 8 + (1 + 5) / 2 epsilons, for one tap of 1.
    expected = pooled("lp_pool", [[[1]]], kernel=[1])
    assert [accepts(expected, 1 + n * 2.0**-23, F32)[0] for n in (11, 12)] == [True, False]


@pytest.mark.parametrize(
    ("op", "attributes", "rule"),
    [
        ("lp_pool", {"p": 0}, "p must lie"),
        ("lp_pool", {"is_averaged": True}, "two spatial axes"),
        ("max_pool1d", {"activation": "relu"}, "only a 2-D pool"),
        ("max_pool3d", {"layout": "NCHW"}, "5 axes"),
    ],
)
def test_an_illegal_call_names_its_rule(op, attributes, rule):
    with pytest.raises(InputError, match=rule):
        case_for(op, [[[1]]], kernel=[1], **attributes)


def test_tensorflow_crops_a_volume_where_same_padding_works_out_negative():
    image = np.arange(5).reshape(1, 1, 1, 5, 1)
    case = case_for("max_pool3d", image, kernel=[1, 1, 1], strides=[1, 1, 5], padding="same")
    assert primary(case, image)[0].values.item() == 0
    assert run_on("tensorflow", case, image)[0].item() == 2
    assert faulty("same_padding_negative", case, image)[0].item() == 2
