"""The `arm` layout, driven from `test.json` alone."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tests.support import CASE, InProcess, edit_manifest, generate_here, read_json, run_script
from verif.core.errors import VerifError
from verif.devices import litert
from verif.export.pipeline import export
from verif.suite.read import open_suite


@pytest.fixture(scope="module")
def exported(export_varied):
    return export_varied("arm")


def runnable(root, framework):
    """Each test's folder, description, inputs by name, and result."""
    for path in root.glob("*/test.json"):
        folder, test = path.parent, read_json(path)
        assert test["name"] == folder.name and folder.name.startswith("test_tf_")
        if framework not in test.get("framework_exclusions", ()):
            inputs = [np.load(folder / name) for name in test["ifm_file"]]
            assert [list(values.shape) for values in inputs] == test["ifm_shape"]
            result = np.load(folder / test[f"{framework}_result_npy_filename"])
            yield folder, test, dict(zip(test["ifm_name"], inputs, strict=True)), result


def test_litert_gives_each_result_bit_for_bit(exported):
    tests = list(runnable(exported[0], "tflite"))
    assert len(tests) == 12
    for folder, test, inputs, result in tests:
        interpreter = Interpreter(
            str(folder / test["tflite_model_filename"]),
            experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
        )
        [output] = interpreter.get_output_details()
        assert output["name"] == test["tflite_result_name"]
        assert ("quantized" in test) == (output["quantization"][0] != 0)
        details = interpreter.get_input_details()
        assert ("ifm_dynamic" in test) == any(-1 in each["shape_signature"] for each in details)
        [actual] = interpreter.get_signature_runner()(**inputs).values()
        assert (actual.shape, actual.tobytes()) == (result.shape, result.tobytes()), folder.name


def test_tensorflow_reads_the_text_graph_and_gives_each_result(exported):
    import tensorflow as tf
    from google.protobuf import text_format

    tests = list(runnable(exported[0], "tf"))
    assert any(test.get("framework_exclusions") == ["tflite"] for _, test, _, _ in tests)
    for folder, test, inputs, result in tests:
        text = (folder / test["tf_model_filename"]).read_text()
        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            tf.import_graph_def(text_format.Parse(text, tf.compat.v1.GraphDef()), name="")
            feeds = {f"{name}:0": values for name, values in inputs.items()}
            actual = session.run(f"{test['tf_result_name']}:0", feeds)
        np.testing.assert_array_equal(actual, result, folder.name, strict=True)


def test_each_output_gets_a_test(exported):
    test = "test_tf_split_4x6x5_f32_axis1_sizes1.3.2_opset18_extremes"
    folders = [exported[0] / (test + end) for end in ("", "_output1", "_output2")]
    parts = [np.load(folder / "tflite_result.npy") for folder in folders]
    assert np.concatenate(parts, 1).tobytes() == np.load(folders[0] / "placeholder_0.npy").tobytes()


def test_what_the_harness_cannot_judge_is_left_out(exported):
    assert set(exported[1]["left_out"]) == {
        "an empty result leaves the harness nothing to compare",
        "no tf or tflite model",
        "the layout cannot expect a refusal",
        "the layout has no bf16",
    }


def test_a_format_that_is_not_asked_for_is_excluded(export_varied):
    folder, _, _ = export_varied("arm", ("tflite",))
    assert {read_json(p)["framework_exclusions"][0] for p in folder.glob("*/test.json")} == {"tf"}
    assert not list(folder.glob("*/model.pb"))


def test_a_known_defect_never_becomes_a_result(cli, suite, tmp_path):
    def mark(manifest):
        entry = next(entry for entry in manifest["cases"] if entry["id"] == CASE)
        entry["witnesses"]["tflite"]["status"] = "defect"

    edit_manifest(suite / "resize", mark)
    done = cli("export", suite, "--as", "arm", "--filter", CASE, "-q", "-o", tmp_path / "arm")
    done.assert_error(2, "litert has a known defect")


def test_an_unwitnessed_suite_has_no_results(cli, tmp_path):
    suite = generate_here(tmp_path / "out", CASE, witnessed=False)
    cli("export", suite, "--as", "arm", "-qo", tmp_path / "arm").assert_error(2, "--no-witness")


def test_a_runtime_that_has_gone_wrong_stops_the_export(suite, tmp_path, monkeypatch):
    monkeypatch.setattr(litert, "run_reference", lambda *_: [np.zeros((1, 8, 8, 4), "f4")])
    opened = open_suite(suite)
    with pytest.raises(VerifError, match="gives a wrong result"):
        export(opened, opened.select(), "arm", (), tmp_path / "arm", InProcess())


def test_the_witness_is_the_same_after_a_model_was_written_as_text(monkeypatch):
    # With oneDNN, TensorFlow folds this pad of the batch axis into the convolution, and loses it.
    monkeypatch.delenv("TF_ENABLE_ONEDNN_OPTS", raising=False)
    script = (
        "from verif.formats.tf_model import as_text; as_text(b'');"
        "from tests.devices.support import verdict_of;"
        "print(verdict_of('tensorflow', 'graph_1x5x5x3_f32_pad.batch_conv.valid').status)"
    )
    assert run_script(script).out.strip() == "pass"
