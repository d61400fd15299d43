"""Outputs in `.bin` and `.hex` files."""

import os
import re
import shlex
import subprocess
import tracemalloc

import numpy as np
import pytest

from tests.support import CASE, INTEGER_CASE, InProcess, read_json, system_tool
from verif.check.memory_files import load_bin, load_hex
from verif.core.dtypes import DType
from verif.core.errors import InputError, Refusal
from verif.core.tensor import tensor
from verif.diagnose.resemblance import Failure, Resemblance
from verif.ops import operator_named, typed
from verif.suite.read import open_suite


def parse(text, dtype="i8", shape=(2, 2)):
    return load_hex(text.encode(), tensor(DType(dtype), shape), "out.hex")


def hex_words(values):
    return [f"{word:0{2 * values.itemsize}x}" for word in values.view(f"u{values.itemsize}").flat]


def save(folder, values, form, change=lambda words: words):
    for old in folder.iterdir():
        old.unlink()
    content = "\n".join(change(hex_words(values))).encode() if form == "hex" else values.tobytes()
    (folder / f"output_0.{form}").write_bytes(content)


@pytest.fixture
def report(small_suite, results, tmp_path, cli):
    def check():
        finished = cli("check", small_suite, results, "--json", tmp_path / "report.json")
        assert finished.err == ""
        document = read_json(tmp_path / "report.json")
        document["failed"] = {c["id"]: c for c in document["cases"] if c["status"] != "pass"}
        assert finished.status == bool(document["failed"])
        return document

    return check


@pytest.mark.parametrize(
    "text",
    [
        "01\n7f\n80\nfe\n",
        "\ufeff01\r\n\r\n7F\r\n80\r\nFE",
        "1 7f\t8_0\ff_e_\r",
        "// x 00 /*\r01 // é\n/* 00\n // */ 7f/**/80//\nfe // @9",
        "// memory data file\n  @0 01 7f\n  @00000002 80 fe\n@ffffffffffffffff",
        "@3 fe @1 7f 80 @0 01",
        "01 @2 80 fe @1 7f",
        "01 7f ffffff80 fffffffffffffffe",
        "0001 007f 0080 00fe",
    ],
)
def test_spellings_of_one_memory(text):
    values = parse(text)
    assert type(values) is np.ndarray and values.dtype == np.int8
    assert values.tolist() == [[1, 127], [-128, -2]]


@pytest.mark.parametrize(
    ("dtype", "text", "expected"),
    [
        ("f32", "3fc00000 80000000", [1.5, -0.0]),
        ("f16", "3e00 fc00", [1.5, -np.inf]),
        ("bf16", "3fc0 8000", [0x3FC0, 0x8000]),
        ("u8", "ff f", [255, 15]),
        ("qi16", "8000 fff", [-32768, 4095]),
        ("i48", "800000000000 fffffffffffffffe", [-(2**47), -2]),
        ("i64", "8000000000000000 7fffffffffffffff", [-(2**63), 2**63 - 1]),
        ("bool", "1 00", [True, False]),
    ],
)
def test_words_of_each_type(dtype, text, expected):
    values, wanted = parse(text, dtype, (2,)), np.array(expected, DType(dtype).storage)
    assert (values.dtype, values.tobytes()) == (wanted.dtype, wanted.tobytes())


def test_a_scalar_and_an_empty_output():
    assert parse("2a", shape=()).tolist() == 42
    assert parse("", shape=(3, 0)).shape == parse("// none\n@0", shape=(3, 0)).shape == (3, 0)
    assert load_bin(b"", tensor(DType.F32, (0, 2)), "out.bin").shape == (0, 2)


@pytest.mark.parametrize(
    ("dtype", "text", "message"),
    [
        ("i8", "01\n/*\n*/ -5", "line 3: '-5' is not a hexadecimal word"),
        ("i8", "01,02", "'01,02' is not a hexadecimal word"),
        ("i8", "01 @ 02", "'@' is not"),
        ("i8", "01@1 02", "'01@1' is not"),
        ("i8", "0\x001\x00", "'0?1?' is not a hexadecimal word in ASCII"),
        ("i8", "@x 01", "'@x' is not an address"),
        ("i8", "0x01", "leave out 0x"),
        ("i8", "fe807f01", "does not fit i8: write one element per word"),
        ("i8", "ffffff7f", "does not fit i8"),
        ("i8", "100", "does not fit i8"),
        ("u8", "ffff", "does not fit u8"),
        ("i48", "1000000000000", "does not fit i48"),
        ("bool", "2", "does not fit bool"),
        ("i64", "0" * 17, "is too wide"),
        ("i8", "@1 01 02 03\n04", "line 2: '04' lies past the 4 elements"),
        ("i8", "01 02 03 @2 04", "'04' is a second value"),
        ("i8", "01 @3 04", "gap at @1, which leaves 2 elements instead of 4: 2 short"),
    ],
)
def test_a_malformed_file_is_named_with_its_line(dtype, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parse(text, dtype)


@pytest.mark.parametrize("address", ["3fffffff", "7fffffffffffffff", "ffffffffffffffff"])
def test_an_address_allocates_nothing(address):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="lies past"):
            parse(f"@{address} 01 02 03 04")
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


def test_a_bool_byte_is_0_or_1():
    with pytest.raises(InputError, match="holds the byte 0xaa"):
        load_bin(b"\1\xaa", tensor(DType.BOOL, (2,)), "out.bin")


def test_what_icarus_writes(tmp_path):
    (tmp_path / "dump.v").write_text("""
        module dump;
          reg [47:0] memory [0:19];
          integer i;
          initial begin
            for (i = 0; i < 17; i = i + 1) memory[i] = -i;
            memory[17] = 48'bz;
            memory[18] = 48'b0x0;
            $writememh("out.hex", memory);
          end
        endmodule
    """)
    for words in ([system_tool("iverilog"), "dump.v"], [system_tool("vvp"), "a.out"]):
        subprocess.run(words, cwd=tmp_path, check=True)
    values = parse((tmp_path / "out.hex").read_text(), "i48", (20,))
    assert values.tolist() == [*range(0, -17, -1), None, None, None]


@pytest.mark.parametrize("form", ["bin", "hex"])
def test_right_values_pass_and_a_fault_is_diagnosed(small_suite, results, report, form):
    cases = [each for each in open_suite(small_suite).select() if not each.case.expects_refusal]
    for stored in cases:
        save(results / stored.id, np.load(results / stored.id / "output_0.npy"), form)
    assert not report()["failed"]
    fault = next(f for f in operator_named("resize").catalogue if f.name == "half_pixel_ignored")
    for stored in cases:
        if fault.reaches(case := typed(stored.case)):
            save(results / stored.id, *fault.outcome(case, stored.operands()), form)
    (finding,) = report()["diagnosis"]
    names = [finding["fault"], *(other["fault"] for other in finding["indistinguishable"])]
    assert fault.name in names and set(finding["cases"]) == {CASE, INTEGER_CASE}


@pytest.mark.parametrize("letter", "xXzZ?")
def test_an_unknown_digit_fails_even_where_0_would_be_right(results, report, letter):
    values = np.load(results / CASE / "output_0.npy")
    place = next(i for i, word in enumerate(hex_words(values)) if word.endswith("0"))

    def spoil(words):
        return [*words[:place], words[place][:-1] + letter, *words[place + 1 : -1], "7f000000"]

    save(results / CASE, values, "hex", spoil)
    found = report()["failed"][CASE]
    index = [int(i) for i in np.unravel_index(place, values.shape)]
    assert found["cause"] == "unknown_bits"
    assert f"2 of 256 elements are out, 1 with x or z bits; first at {index}" in found["message"]
    assert [(each["count"], each["unknown"]) for each in found["mismatches"]] == [(2, 1)]


@pytest.mark.parametrize(
    ("form", "size", "cause", "text"),
    [
        ("hex", 9 * 200, "shape", "200 elements instead of 256: 56 short"),
        ("hex", 0, "shape", "0 elements instead of 256: 256 short"),
        ("hex", 2**23, "unreadable", "past the limit"),
        ("bin", 1020, "shape", "255 elements instead of 256: 1 short"),
        ("bin", 1032, "shape", "258 elements instead of 256: 2 too many"),
        ("bin", 1021, "unreadable", "1021 bytes instead of 1024: 3 short"),
    ],
)
def test_a_wrong_length_says_by_how_much(results, report, form, size, cause, text):
    save(results / CASE, np.load(results / CASE / "output_0.npy"), form)
    os.truncate(results / CASE / f"output_0.{form}", size)
    found = report()["failed"][CASE]
    assert found["cause"] == cause and text in found["message"]


def test_a_fault_that_changes_the_length_is_recognised(results, small_suite):
    stored = next(each for each in open_suite(small_suite).select() if each.id == CASE)
    cropped = np.load(results / CASE / "output_0.npy")[:, 1:]
    flat = load_bin(cropped.tobytes(), stored.case.outputs[0], "out.bin")
    failure = Failure(stored.case, stored.operands(), [flat], [stored.answer("exact")])
    assert failure.resemblance([cropped]) is Resemblance.IDENTICAL
    assert failure.resemblance([cropped[:, 1:]]) is Resemblance.DIFFERENT
    assert failure.resemblance(Refusal()) is Resemblance.DIFFERENT


def test_two_forms_of_an_output_are_ambiguous(results, report):
    (results / CASE / "OUTPUT_0.BIN").write_bytes(np.load(results / CASE / "output_0.npy").data)
    assert "both OUTPUT_0.BIN and output_0.npy" in report()["failed"][CASE]["message"]


def test_a_command_may_write_either_form(small_suite, results, tmp_path, cli, monkeypatch):
    monkeypatch.setattr("verif.cli.run.executor_from", lambda *_: InProcess())
    values = np.load(results / CASE / "output_0.npy")
    for form in ("hex", "bin"):  # The second run replaces the first one's file.
        save(results / CASE, values, form)
        command = f"cp -R {shlex.quote(str(results))}/{{id}}/. {{output_dir}}"
        words = ["--command", command, "--filter", CASE, "-o", tmp_path / "run"]
        assert cli("run", small_suite, *words).status == 0
        assert [path.suffix for path in (tmp_path / "run" / CASE).glob("output*")] == [f".{form}"]
