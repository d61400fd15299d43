"""The `raw` and `hex` layouts."""

import shutil
import subprocess
from urllib.parse import unquote

import numpy as np
import pytest

from tests.export import awkward
from tests.support import INTEGER_CASE, REFUSAL_CASE, system_tool
from verif.check.memory_files import load_hex
from verif.core.dtypes import DType
from verif.core.tensor import tensor
from verif.export import layout_named
from verif.export.raw import hex_file


def parameters(content):
    rows = [line.split(" ") for line in content.decode("ascii").splitlines()]
    assert all(len(row) == 3 + int(row[2]) for row in rows)
    parse = {"int": int, "real": float, "text": lambda word: unquote(word).rstrip("\0")}
    return {name: [parse[kind](word) for word in words] for name, kind, _, *words in rows}


def mixed_files(root, layout, formats=("onnx",)):
    stored = awkward.mixed(root)
    files = layout_named(layout).export_case(stored, formats).files
    return {name.removeprefix(f"{stored.id}/"): content for name, content in files.items()}


def test_the_files_of_an_awkward_case(tmp_path):
    files = mixed_files(tmp_path, "hex")
    del files["parameters.txt"]
    assert files == {
        "input_0.hex": b"80\n7f\n",
        "constant_0.hex": b"01\nfe\n",
        "input_1.hex": b"",
        "input_2.hex": b"3e00\n",
        "expected_0.hex": b"fffffffffffe\n",
        "lower_0_0.hex": b"fffffffffffd\n",
        "upper_0_0.hex": b"ffffffffffff\n",
        "expected_1.hex": b"1\n0\n",
        "expected_2.hex": b"",
        "answer_1_expected_0.hex": b"000000000007\n",
        "answer_1_expected_1.hex": b"0\n1\n",
        "answer_1_expected_2.hex": b"",
    }


def test_raw_is_little_endian_and_without_a_format_has_one_answer(tmp_path):
    files = mixed_files(tmp_path, "raw", ())
    assert files["input_2.bin"] == b"\x00\x3e" and files["lower_0_0.bin"] == b"\xfd" + b"\xff" * 7
    assert not any(name.startswith("answer") for name in files)


def test_the_parameters_of_an_awkward_case(tmp_path):
    found = parameters(mixed_files(tmp_path, "raw")["parameters.txt"])
    expected = {
        "case.expect": ["result"],
        "case.operands": ["input_0", "constant_0", "input_1", "input_2"],
        "case.answers": [2],
        "answer_0.intervals": [1, 0, 0],
        "answer_1.name": ["other"],
        "input_0.zero_point": [-7],
        "constant_0.zero_point": [-1, 3],
        "constant_0.axis": [0],
        "input_1.shape": [0, 3],
        "output_0.shape": [],
        "output_0.dtype": ["i48"],
        "flag": [1],
        "pads": [1, 2, 3],
        "pads.lengths": [2, 1],
        "factors": [1, 0.1, 5e-324],
        "words": list(awkward.TEXTS),
    }
    assert {name: found[name] for name in expected} == expected


def test_every_type_goes_through_icarus_and_back(tmp_path):
    blocks = []
    for dtype in DType:
        values = awkward.landmarks(dtype)
        (tmp_path / f"{dtype}.hex").write_bytes(hex_file(values, dtype))
        memory = f"m_{dtype}"
        blocks.append(f"""
            reg [{dtype.bits - 1}:0] {memory} [0:{values.size - 1}];
            initial begin $readmemh("{dtype}.hex", {memory}); $writememh("{dtype}", {memory}); end
        """)
    (tmp_path / "copy.v").write_text(f"module copy; {''.join(blocks)} endmodule")
    for words in ([system_tool("iverilog"), "copy.v"], [system_tool("vvp"), "a.out"]):
        assert subprocess.check_output(words, cwd=tmp_path) == b"", "a warning"
    for dtype in DType:
        values = awkward.landmarks(dtype)
        back = load_hex((tmp_path / dtype).read_bytes(), tensor(dtype, values.shape), dtype)
        assert type(back) is np.ndarray and back.tobytes() == values.tobytes()


@pytest.mark.parametrize(("layout", "suffix"), [("raw", "bin"), ("hex", "hex")])
def test_a_bench_that_returns_its_upper_bounds_passes(small_suite, tmp_path, cli, layout, suffix):
    out = tmp_path / "export"
    assert cli("export", small_suite, "--as", layout, "-o", out, "-j", 1).status == 0
    found = {}
    for case_id in (out / "cases.txt").read_text().split():
        folder = out / case_id
        found[case_id] = parameters((folder / "parameters.txt").read_bytes())
        if found[case_id]["case.expect"] != ["result"]:
            (folder / "refused.txt").touch()
        else:
            shutil.copy(folder / f"upper_0_0.{suffix}", folder / f"output_0.{suffix}")
    assert cli("check", small_suite, out).status == 0

    # Doubling with half_pixel samples (2 o - 1) / 4. The sum is divided by 4 * 4.
    numbers = found[INTEGER_CASE]
    geometry = [numbers[f"tosa.{name}"] for name in ("mode", "scale", "offset", "border")]
    assert geometry == [[2], [4, 2, 4, 2], [-1, -1], [1, 1]]
    assert numbers["tosa.multiplier"][0] * 16 == 2 ** numbers["tosa.shift"][0]
    assert "tosa.scale" not in found[REFUSAL_CASE]
