"""Arm's compilers on exported models. `make lowering` installs each apart and runs this file.

Both exit with 0 when they leave an operator as it was, so their output is what counts.
"""

import re

import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.support import ROOT, run_process
from verif.formats.tflite_model import packed

VELA = ROOT / ".venv-lowering-vela/bin/vela"
CONVERTER = ROOT / ".venv-lowering-converter/bin/tosa-converter-for-tflite"
CASES = [
    f"resize_1x4x4x4_{dtype}_{mode}_{flags}_scale{scale}"
    for dtype in ("qi8", "qu8", "qi16")
    for mode in ("bilinear", "nearest")
    for flags in ("align0_half0", "align0_half1", "align1_half0")
    for scale in (2, 3)
]


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lowering")
    for layout, formats in (("arm", "tflite"), ("tosa", "tosa")):
        selection = ("--op", "resize", "--format", formats, "--filter", f"({'|'.join(CASES)})$")
        done = run_process("export", "--as", layout, *selection, "-o", folder / layout)
        assert done.status == 0, done
    return folder


def vela(model, folder):
    """The names of the operators in the compiled model, and the log."""
    words = (model, "--accelerator-config", "ethos-u85-256", "--output-dir", folder)
    done = run_process(*words, command=[VELA])
    assert (folder / "model_vela.tflite").exists(), done
    compiled = schema.ModelT.InitFromPackedBuf((folder / "model_vela.tflite").read_bytes())
    codes = [compiled.operatorCodes[op.opcodeIndex] for op in compiled.subgraphs[0].operators]
    return {code.customCode for code in codes}, done.out


def converted(model):
    """The operations in the converter's MLIR."""
    done = run_process("--text", model, command=[CONVERTER])
    return set(re.findall(r'= "?(\w+\.\w+)', done.out))


@pytest.mark.parametrize("case", CASES)
def test_the_converter_lowers_tflite_to_tosa(exports, case):
    operations = converted(exports / f"arm/test_tf_{case}/model.tflite")
    assert "tosa.resize" in operations
    assert {name.split(".")[0] for name in operations} == {"tosa"}


@pytest.mark.parametrize("case", CASES)
def test_vela_puts_tflite_on_the_npu(exports, tmp_path, case):
    operators, log = vela(exports / f"arm/test_tf_{case}/model.tflite", tmp_path)
    if "bilinear" in case and not re.search("align0_half._scale2", case):
        assert operators == {None} and "power of two" in log, log  # A limit of the hardware.
    else:
        assert operators == {b"ethos-u"}, log


@pytest.mark.parametrize("case", CASES)
def test_vela_puts_tosa_on_the_npu(exports, tmp_path, case):
    operators, log = vela(exports / f"tosa/{case}/model.tosa", tmp_path)
    assert operators == {b"ethos-u"}, log


def test_neither_lowers_a_model_without_quantization(exports, tmp_path):
    original = exports / f"arm/test_tf_{CASES[0]}/model.tflite"
    model = schema.ModelT.InitFromPackedBuf(original.read_bytes())
    for tensor in model.subgraphs[0].tensors:
        tensor.quantization = None
    (tmp_path / "model.tflite").write_bytes(packed(model))
    assert vela(tmp_path / "model.tflite", tmp_path)[0] == {None}
    assert "tosa.resize" not in converted(tmp_path / "model.tflite")
