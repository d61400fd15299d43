"""The `onnx` layout, read by ONNX's own loader and run by ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.backend.test.loader import load_model_tests
from onnx.backend.test.runner import Runner

from tests.export import arithmetic
from verif.core.answer import Expected, within
from verif.core.dtypes import DType
from verif.export.layout import LeftOut
from verif.export.tolerance import reach, tightest


@pytest.fixture(scope="module")
def exported(export_varied):
    return export_varied("onnx")


def tensors(folder, kind):
    paths = sorted(folder.glob(f"test_data_set_0/{kind}_*.pb"))
    return {each.name: onnx.numpy_helper.to_array(each) for each in map(onnx.load_tensor, paths)}


def test_onnx_runtime_passes_and_a_changed_element_fails(exported):
    folder, index, _ = exported
    unwitnessed = {f"test_{name}" for names in index["notes"].values() for name in names}
    tests = [t for t in load_model_tests(folder.parent, folder.name) if t.name not in unwitnessed]
    assert {f"test_{case.id}" for case in arithmetic.CASES} < {test.name for test in tests}
    assert len(tests) >= 10
    for test in tests:
        expected = tensors(folder / test.name, "output")
        session = onnxruntime.InferenceSession(folder / test.name / "model.onnx")
        outputs = session.run(list(expected), tensors(folder / test.name, "input"))
        judged = (list(expected.values()), outputs, test.rtol, test.atol)
        Runner.assert_similar_outputs(*judged)
        if (last := outputs[-1].reshape(-1)[-1:]).size:
            if last.dtype.kind == "f":
                last += (abs(last) + 1) / (100 if last.itemsize == 2 else 10_000)
            else:
                last ^= True if last.dtype == bool else 4
            with pytest.raises(AssertionError):
                Runner.assert_similar_outputs(*judged)


def test_what_one_value_cannot_state_is_left_out(exported):
    left_out = exported[1]["left_out"]
    ties = left_out["several distinct results are correct, and the layout holds one"]
    assert "resize_3x4x3x2_f32_nearest_align0_half1_to6x5_anyn" in ties
    assert "no onnx model" in left_out


def test_reach_stops_where_flushing_and_overflow_begin():
    centre = np.array([1.0, 2.0**-15, 65504, np.inf, np.nan])
    expected = within(centre, np.array([0.25, 0, 1000, 0, 0]), DType.F16)
    assert reach(centre, [expected], DType.F16).tolist() == [0.25, 0, 65504 - 64512, 0, 0]


def test_reach_ignores_an_interval_elsewhere():
    expected = Expected(np.int8([5])).also(np.array([True]), np.int8([90]), np.int8([90]))
    assert reach(np.array([5.0]), [expected], DType.I8).tolist() == [0]


def test_the_tighter_kind_of_tolerance_is_chosen():
    centre, spacing = np.array([1, 10, 1000.0]), np.zeros(3)
    assert tightest(centre, centre / 1000, centre, spacing) == (0, 0.00101)
    assert tightest(centre, np.full(3, 0.001), centre, spacing) == (0.00101, 0)


def test_a_tolerance_that_tests_almost_nothing_is_refused():
    centre = np.array([0, 1, 2, 3.0])
    with pytest.raises(LeftOut, match="untested"):
        tightest(centre, np.array([100, 1e-6, 1e-6, 1e-6]), centre, np.zeros(4))
