import json
import sys

import pytest

from tests.support import CASE, COMMAND, SMALL, run_process, run_script
from verif.ops import operator_names

FRAMEWORKS = {"tensorflow", "ai_edge_litert", "onnx", "onnxruntime", "tosa_tools"}
WITHOUT_PACKAGE = """
import sys
sys.modules[sys.argv.pop(1)] = None
from verif.cli import main
sys.exit(main())
"""


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("", "--op"),
        ("--op resise", "did you mean 'resize'?"),
        ("--op ????", f"choose from {operator_names()[0]}, "),
        ("--op ,", "no operator is named"),
        ("--op resize --filter (", "not a regular expression"),
        ("--op resize --filter nothing_has_this", "matches no case"),
        ("--op resize --filter nothing_has_this --list", "matches no case"),
        ("--op resize --format tflit", "did you mean 'tflite'?"),
        ("--op resize --dtype double", "unknown type"),
        ("--op resize --tag clasic", "did you mean 'classic'?"),
        ("--op resize --shard 0/2", "I from 1 to N"),
        ("--op resize --shard 3/2", "I from 1 to N"),
        ("--op resize -j 0", "not between"),
        ("--op resize --random-shapes -1", "not between"),
        ("--op resize --seed x", "--seed"),
        ("--op resize --fromat tf", "unrecognized"),
        (f"--op resize --format tflite --filter {CASE} -o file/out", "cannot write to file/out"),
        ("verfy", "did you mean 'verify'?"),
        ("verify", "suite"),
        ("verify absent", "absent is not a folder"),
        ("verify .", "holds no suite"),
        ("verify SUITE --format onnx", "matches no case"),
        ("check SUITE absent", "absent is not a folder"),
        ("check SUITE . --filter nothing_has_this", "matches no case"),
        ("check SUITE . --format tf,tflite", "one name"),
        ("check SUITE . --json r --html ./r", "--json and --html both name r"),
        ("check SUITE . --answer exakt", "did you mean 'exact'?"),
    ],
)
def test_bad_usage_is_one_line(cli, small_suite, tmp_path, monkeypatch, words, text):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    cli(*(small_suite if word == "SUITE" else word for word in words.split())).assert_error(2, text)
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


@pytest.mark.parametrize(
    ("package", "formats"), [("numpy", "tf"), ("fastjsonschema", "tf"), ("onnxruntime", "onnx")]
)
def test_a_missing_package_is_one_line(tmp_path, package, formats):
    words = ("--op", "resize", "--format", formats, "-o", tmp_path)
    run_script(WITHOUT_PACKAGE, package, *words).assert_error(2, package)


def test_tosa_is_optional_unless_asked_for(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tosa_tools", None)
    words = ("--op", "resize", "--filter", CASE, "-o", tmp_path)
    cli(*words, "--format", "tosa").assert_error(2, "the `tosa` extra")
    status, _, err = cli(*words, "--no-witness")
    assert status == 0 and "note: no tosa models" in err
    case = json.loads((tmp_path / "resize" / CASE / "case.json").read_text())
    assert list(case["models"]) == ["tf", "tflite", "onnx"]


def test_list_prints_what_would_be_written(cli, small_suite, tmp_path):
    status, out, _ = cli(
        "--op", "Resize", "--format", "tflite", "--filter", SMALL, "--list", "-o", tmp_path / "out"
    )
    written = [path.parent.name for path in small_suite.glob("*/*/case.json")]
    assert status == 0 and sorted(out.splitlines()) == sorted(written)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["help", "list", "verify", "check"])
def test_light_commands_import_no_framework(small_suite, results, command):
    words = {
        "help": ["--help"],
        "list": ["--op", "all", "--list"],
        "verify": ["verify", small_suite],
        "check": ["check", small_suite, results],
    }
    status, _, err = run_process(
        *words[command], command=[sys.executable, "-X", "importtime", COMMAND[1]]
    )
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in err.splitlines()}
    assert status == 0 and "numpy" in imported
    assert not imported & {*FRAMEWORKS, "dask", "distributed"}
