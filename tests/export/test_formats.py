"""An export expects of a format what that format's specification does."""

import numpy as np
import onnx
import pytest

from tests.export import awkward
from tests.support import InProcess
from verif.core.selection import Selection
from verif.devices import WITNESSES
from verif.export import layout_named
from verif.export.pipeline import export
from verif.generate.pipeline import generate
from verif.generate.plan import Request, plan
from verif.suite.read import open_suite

TIES = "add_23x25_qi8_with23x25_ties"


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    request = Request(Selection(("add",), ("tflite", "onnx"), pattern=f"^{TIES}$"), 42)
    generate(request, plan(request), folder := tmp_path_factory.mktemp("ties"), InProcess())
    return open_suite(folder)


def test_ties_go_to_even_for_onnx_alone(suite, tmp_path):
    def exported(layout, *formats):
        out = tmp_path / "-".join([layout, *formats])
        export(suite, suite.select(), layout, formats, out, InProcess())
        return out

    (stored,) = suite.select()
    (even,) = WITNESSES["onnx"].run(stored.model("onnx"), stored.case, stored.operands())
    (away,) = stored.answer("exact").values
    assert np.count_nonzero(even != away) == 120

    tensor = onnx.load_tensor(exported("onnx") / f"test_{TIES}/test_data_set_0/output_0.pb")
    assert np.array_equal(onnx.numpy_helper.to_array(tensor), even)
    assert (exported("raw", "onnx") / TIES / "expected_0.bin").read_bytes() == even.tobytes()
    assert (exported("raw", "tflite") / TIES / "expected_0.bin").read_bytes() == away.tobytes()
    words = (exported("hex", "onnx") / TIES / "expected_0.hex").read_text()
    assert bytes.fromhex(words) == even.tobytes()
    header = "".join((exported("c", "onnx") / f"cases/{TIES}.h").read_text().split())
    assert ",".join(map(str, even.flat)) in header and ",".join(map(str, away.flat)) not in header


@pytest.mark.parametrize(
    ("demanded_by", "formats", "expect"),
    [
        (("onnx",), ("onnx",), "refusal"),
        (("onnx",), (), "refusal"),
        (("onnx",), ("tflite",), "advisory"),
        ((), (), "advisory"),
    ],
)
def test_only_a_demanded_refusal_is_expected(tmp_path, demanded_by, formats, expect):
    stored = awkward.refusal(tmp_path, False, demanded_by)
    raw, header = (layout_named(name).export_case(stored, formats).files for name in ("raw", "c"))
    assert f"case.expect text 1 {expect}\n".encode() in raw[f"{stored.id}/parameters.txt"]
    assert f"OPVERIF_EXPECT_{expect.upper()}".encode() in header[f"cases/{stored.id}.h"]
