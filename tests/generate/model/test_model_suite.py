"""From a model to its suite: which nodes become which cases, and with what data."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from tests.generate.model import building
from tests.generate.model.building import node, onnx_model, saved
from tests.support import read_json, snapshot
from tools.whole_model import difference, seeded_sample
from verif.generate.model.model_cases import ModelRequest, model_cases
from verif.run import load_cases

SHAPE = ("--shape", "image=2x2x5x6")


def by_node(out):
    return {at.position: stored for stored in load_cases(out) for at in stored.case.origins}


def nodes_of(stored):
    return [each.op_type for each in onnx.load_from_string(stored.model("onnx")).graph.node]


def statuses(out):
    return {each["status"] for stored in load_cases(out) for each in stored.witnesses.values()}


def test_each_distinct_layer_is_a_witnessed_case_with_its_own_node(cli, from_model, tmp_path):
    path, out = saved(building.float_network(), tmp_path), tmp_path / "out"
    done = from_model(path, *SHAPE, "--format", "onnx,tflite")
    assert done.status == 0 and "the suite holds the model's weights" in done.out
    assert done.out.endswith("\n7 of 7 nodes covered\n")
    cases = by_node(out)
    assert sorted(cases) == [0, 1, 3, 4, 9, 10, 11] and len(load_cases(out)) == 6
    assert [each["name"] for each in cases[1].document["nodes"]] == ["secret_once", "secret_twice"]
    assert statuses(out) == {"agrees"} and cases[1].formats == ("tflite", "onnx")

    own = onnx.load_from_string(cases[0].model("onnx"))
    assert own.opset_import[0].version == 17 and nodes_of(cases[0]) == ["Conv"]
    assert own.graph.node[0].attribute == building.float_network().graph.node[0].attribute
    assert np.array_equal(numpy_helper.to_array(own.graph.initializer[0]), building.KERNEL)
    assert cases[9].case.outputs[0].shape == (2, 4)
    assert cli("verify", out).status == 0

    first = snapshot(out)
    assert from_model(path, *SHAPE, "--format", "onnx,tflite").status == 0
    assert snapshot(out) == first


def test_a_quantized_layer_keeps_the_nodes_around_it(from_model, tmp_path):
    done = from_model(saved(building.quantized_onnx_network(), tmp_path))
    assert done.out.endswith("\n6 of 6 nodes covered\n")  # The weights' node is a constant.
    cases = by_node(tmp_path / "out")
    assert [cases[at].op for at in (0, 3, 6)] == ["quantize", "conv2d", "dequantize"]
    assert cases[3].dtype == "qi8" and statuses(tmp_path / "out") == {"agrees"}
    assert nodes_of(cases[3]) == [*["DequantizeLinear"] * 2, "Conv", "Relu", "QuantizeLinear"]


def test_seeded_inputs_leave_most_results_unsaturated(from_model, tmp_path):
    assert from_model(saved(building.quantized_tflite_network(), tmp_path)).status == 0
    stored = by_node(tmp_path / "out")[0]
    (result,), (data, *_) = stored.answer("exact").values, stored.operands()
    assert (result == 127).mean() <= 0.15 and len(np.unique(result)) > 100 and data.max() > 0


def test_a_sample_gives_each_layer_what_the_one_before_computed(from_model, tmp_path):
    path = saved(building.quantized_tflite_network(), tmp_path)
    np.savez(tmp_path / "sample.npz", **(sample := seeded_sample(path)))
    assert "and the sample" in from_model(path, "--inputs", tmp_path / "sample.npz").out
    cases = by_node(tmp_path / "out")
    assert np.array_equal(cases[0].operands()[0], sample["input_0"])
    assert np.array_equal(cases[1].operands()[0], cases[0].answer("litert").values[0])


def test_chained_references_give_the_runtimes_result(tmp_path):
    assert difference(saved(building.quantized_tflite_network(), tmp_path)) == 0
    assert difference(saved(building.float_network(), tmp_path), [("image", (2, 2, 5, 6))]) < 1e-6


@pytest.mark.parametrize(
    ("odd", "reason"),
    [
        (node("Relu", "a", "b", leak=0.5), "opverif cannot represent its attribute leak"),
        (node("Relu", "a a", "b"), "the number of inputs must be 1"),
        (node("EyeLike", "a", "b"), "opverif lacks this operator"),
        (node("Elu", "a", "b", alpha="much"), "attributes.alpha must be a number"),
    ],
)
def test_a_node_that_cannot_be_represented_is_listed(from_model, tmp_path, odd, reason):
    nodes = [node("Abs", "x", "a"), odd, node("Neg", "b", "y")]
    model = onnx_model(nodes, {"x": [3, 3]}, "y", {})
    if odd.op_type != "EyeLike":  # ONNX infers that one's shape.
        model.graph.value_info.append(onnx.helper.make_tensor_value_info("b", 1, [3, 3]))
    np.savez(tmp_path / "sample.npz", x=np.ones((3, 3)))
    done = from_model(saved(model, tmp_path), "--inputs", tmp_path / "sample.npz", "--quiet")
    assert f"not covered: node 1 ({odd.op_type}, secret_b): {reason}" in done.out
    assert "does not reach 1 layer" in done.out and done.out.endswith("\n2 of 3 nodes covered\n")
    (listed,) = read_json(tmp_path / "out/abs/manifest.json")["model"]["left_out"]
    assert listed["position"] == 1 and reason in listed["reason"]


@pytest.mark.parametrize(
    ("build", "weights"),
    [
        (building.float_network, [building.KERNEL, building.DENSE, building.OFFSET]),
        (building.quantized_onnx_network, [building.INTEGER_KERNEL.transpose(0, 3, 1, 2)]),
        (building.quantized_tflite_network, [building.INTEGER_KERNEL]),
    ],
)
def test_a_synthetic_suite_has_no_weights_or_names(from_model, tmp_path, build, weights):
    path, out = saved(build(), tmp_path), tmp_path / "out"
    shape = SHAPE if build is building.float_network else ()
    floats = [each for each in (*weights, building.CHANNEL_SCALES) if each.dtype == np.float32]
    secrets = [value.tobytes() for each in floats for value in each.ravel()]
    secrets += [each.tobytes()[64:76] for each in weights if each.dtype == np.int8]
    secrets += [b"secret", *(repr(float(scale)).encode() for scale in building.CHANNEL_SCALES)]

    def found():
        contents = b"".join(filter(None, snapshot(out).values()))
        return [secret for secret in secrets if secret in contents]

    assert from_model(path, *shape).status == 0 and len(found()) > 10
    from_model(path, *shape, "--synthetic-weights").assert_error(2, "allow it with --replace")
    done = from_model(path, *shape, "--synthetic-weights", "--replace")
    assert "has synthetic weights" in done.out and "not covered" not in done.out
    assert found() == [] and statuses(out) == {"agrees"}


def test_generation_names_the_layers_that_a_device_lacks(from_model, tmp_path):
    (tmp_path / "device.toml").write_text('[[limits]]\noperators = ["relu"]\nsupported = false\n')
    path = saved(building.float_network(), tmp_path)
    done = from_model(path, *SHAPE, "--device-file", tmp_path / "device.toml")
    lines = [line for line in done.out.splitlines() if "capabilities" in line]
    assert [line.split(": ")[1] for line in lines[:2]] == [
        "node 1 (Relu, secret_once)",
        "node 3 (Relu, secret_twice)",
    ]
    assert lines[2].startswith("2 of 7 layers lie outside")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((), "give --shape image=?x2x?x6, with a number for each ?"),
        (("--shape", "imag=1x2x5x6"), "did you mean 'image'?"),
        (("--shape", "image=1x3x5x6"), "the model's image is ?x2x?x6, not 1x3x5x6"),
        (("--shape", "image"), "is not like images=1x3x224x224"),
        ((*SHAPE, "--inputs", "absent.npz"), "cannot read absent.npz"),
        ((*SHAPE, "--inputs", "a.npz", "--synthetic-weights"), "cannot go with"),
        ((*SHAPE, "--shard", "1/2"), "--shard cannot go with --from-model"),
    ],
)
def test_wrong_options_get_one_line(from_model, tmp_path, words, message):
    from_model(saved(building.float_network(), tmp_path), *words).assert_error(2, message)
    assert not (tmp_path / "out").exists()


def test_another_models_suite_is_not_mixed_in(from_model, tmp_path):
    assert from_model(saved(building.float_network(), tmp_path), *SHAPE).status == 0
    before = snapshot(tmp_path / "out")
    other = saved(building.quantized_tflite_network(), tmp_path)
    from_model(other, "--replace").assert_error(2, "this model's would not replace")
    assert snapshot(tmp_path / "out") == before


def test_what_a_selection_leaves_out_is_not_covered(from_model, tmp_path):
    done = from_model(saved(building.float_network(), tmp_path), *SHAPE, "--op", "relu")
    assert "not covered: 5 that the selection leaves out" in done.out
    assert done.out.endswith("\n2 of 7 nodes covered\n")
    assert read_json(tmp_path / "out/relu/manifest.json")["model"]["covered"] == 2


def test_the_hint_for_a_shape_can_be_pasted_into_a_shell(from_model, tmp_path):
    model = onnx_model([helper.make_node("Abs", ["a;b c"], ["y"])], {"a;b c": ["n"]}, "y", {})
    from_model(saved(model, tmp_path)).assert_error(2, "--shape 'a;b c'=?")


def synthetic_cases(model, folder):
    return model_cases(ModelRequest(saved(model, folder), 42, has_synthetic_weights=True))[0]


def test_the_seed_alone_does_not_tell_how_scales_were_changed(tmp_path):
    """Or a model of the same architecture would show how to change them back."""
    cases = synthetic_cases(building.quantized_tflite_network(), tmp_path)
    assert len({case.operands[1].quantization.scale for case in cases[:3]}) == 3


@pytest.mark.parametrize(
    ("op", "inputs", "indices"),
    [
        ("ScatterND", {"x": [2, 20], "u": [20]}, [[n % 2, n] for n in range(20)]),
        ("ScatterElements", {"x": [40], "u": [20]}, list(range(20))),
        ("GatherND", {"x": [2, 20]}, [[n % 2, n] for n in range(20)]),
    ],
)
def test_synthetic_indices_stay_legal(tmp_path, op, inputs, indices):
    names = "x i u" if "u" in inputs else "x i"
    model = onnx_model([node(op, names, "y")], inputs, "y", {"i": np.array(indices)})
    (case,) = synthetic_cases(model, tmp_path)
    assert case.values[len(inputs)].tolist() != indices
