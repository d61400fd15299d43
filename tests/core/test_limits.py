"""Hostile input is refused in one line at a stated limit, and ordinary input is not."""

import json
import os
import re
import resource
import tomllib

import pytest

from tests.support import CASE, ROOT, forge, run_process
from verif.core import limits
from verif.core.errors import InputError
from verif.core.limits import compile_pattern, parse_json, parse_toml
from verif.suite import npy

DOTS = ".".join("a" * 40)


def capped(*words):
    """Runs the command with 2 GB of address space."""
    cap = 2_000_000 * 1024
    return run_process(
        *words,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (cap, cap)),
    )


@pytest.mark.parametrize("depth", [33, 500, 100_000])
def test_nesting(depth):
    assert parse_json(b"[" * 32 + b"1" + b"]" * 32)
    with pytest.raises(InputError, match="limit of 32 levels"):
        parse_json(b'{"a":' * depth + b"1" + b"}" * depth)
    with pytest.raises(InputError, match="limit of 32 levels"):
        parse_toml(b"a = " + b"[" * depth + b"]" * depth)


@pytest.mark.parametrize("part", ["a", '"a.b"', " 'c' ", "1"])
@pytest.mark.parametrize("form", ["{} = 1", "[{}]", "[[{}]]", "a = {{ {} = 1 }}"])
def test_a_long_dotted_key(form, part):
    with pytest.raises(InputError, match="limit of 32 levels"):
        parse_toml(form.format(".".join([part] * 100_000)).encode())


@pytest.mark.parametrize(
    "text",
    [
        f'a = "{DOTS}\\" {DOTS}" # {DOTS}\r\nb.c = [1.5, 2.5]',
        f"a = '{DOTS}\\'\nb = '''\n' '' {DOTS}''''\nc = '{DOTS}'",
        f'a = """\n" "" \\""" {DOTS}"""""\nc = "{DOTS}"',
        f"# it's\na = '{DOTS}'\nb = \"\"\nc = {[0.5] * 100}",
    ],
)
def test_dots_in_strings_and_comments_are_no_key(text):
    assert parse_toml(text.encode("utf-8-sig")) == tomllib.loads(text)
    with pytest.raises(InputError, match="limit of 32 levels"):
        parse_toml(f"{text}\n{'a.' * 100_000}a = 1".encode())


def test_toml_that_is_too_large_or_no_toml():
    for content, text in [
        (b"#" * (limits.TOML_SIZE_LIMIT + 1), "limit of 16777216 bytes"),
        (b"a = [" + b"{}," * 150_000 + b"]", "limit of 200000 keys and values"),
        ("a = 1".encode("utf-16"), "save it as UTF-8"),
        (b'a = "' + b'\\"' * 100_000, "not TOML"),
        (b"a = " + b"9" * 10_000, "not TOML"),
    ]:
        with pytest.raises(InputError, match=text):
            parse_toml(content)


def test_json_that_is_small_on_disk_and_huge_in_memory(suite):
    (suite / "resize/manifest.json").write_bytes(b"[" + b"{}," * 30_000_000 + b"{}]")
    capped("verify", suite).assert_error(2, "manifest.json is past the limit of 8000000 keys")
    os.truncate(suite / "resize/manifest.json", 2**31)
    capped("verify", suite).assert_error(2, "past the limit of 134217728")


def test_a_deep_case_file(suite, results, cli):
    forge(suite / "resize", "case.json", json.dumps({"a": 1}).encode().replace(b"1", b"[" * 9999))
    cli("check", suite, results).assert_error(2, f"{CASE}/case.json is nested past the limit")


@pytest.mark.parametrize(
    ("header", "text"), [(b" " * 5000, "limit of 4096 bytes"), (b"(" * 4000, "not a readable")]
)
def test_a_hostile_npy_header(header, text):
    with pytest.raises(InputError, match=text):
        npy.load(b"\x93NUMPY\2\0" + len(header).to_bytes(4, "little") + header, "output_0.npy")


@pytest.mark.parametrize(
    "pattern",
    [
        "(.*)*x",
        r"(\w+_?)+$!",
        "^matmul(.*)*x",
        "refused(.+)+x",
        r"(.|\w){40}!",
        r"([\d.]+)+!",
        "(?i)([A-Z_]+)+!",
        "(?=(.*)*!)",
        ".*" * 6 + "!",
        ".?" * 40 + "!",
        "((x?){1000}){1000}",
        "(x?){999999999}",
        "(" * 40 + ")" * 40,
        "(" * 5000 + ")" * 5000,
        "(?i)" + "[\0-\uffff]" * 1000,
        "a" * 200_001,
    ],
    ids=lambda pattern: ascii(pattern[:20]),
)
def test_a_pattern_past_a_limit(pattern, cli, small_suite):
    cli("verify", small_suite, "--filter", pattern).assert_error(2, "past the limit of")


@pytest.mark.parametrize(
    "pattern",
    [
        "",
        r"^add_(\d+x)*\d+_f32",
        r"(\d+x?)+_f32",
        "^([a-z0-9]+_)+f32",
        ".*resize.*f32.*linear.*scale2.*refused.*",
        "^(?=.*f32)(?=.*nan)(?!.*reflection)",
        ".*_.*_.*_f32",
        "(?i)ADD|[^a]b{2,5}",
        r"(a)?(?(1)b|c)\1(?>x)y*+(?<!z)\b",
    ],
)
def test_the_patterns_that_people_write(pattern):
    assert compile_pattern(pattern) == re.compile(pattern)


def test_a_pattern_that_lists_hundreds_of_cases():
    ids = (ROOT / "verif/ops/resize/smoke/resize.txt").read_text().split()[-200:]
    assert all(map(compile_pattern(f"^({'|'.join(map(re.escape, ids))})$").search, ids))


@pytest.mark.parametrize("pattern", ["(", "x{99999999999999}", "(?<=a*)b"])
def test_no_pattern(pattern):
    with pytest.raises(InputError, match="not a regular expression"):
        compile_pattern(pattern)


@pytest.mark.parametrize("number", [2**63, -(2**63) - 1, 10**400])
def test_an_integer_of_toml_has_64_bits(number):
    assert parse_toml(f"a = [{2**63 - 1}]".encode()) == {"a": [2**63 - 1]}
    with pytest.raises(InputError, match="64 bits"):
        parse_toml(f"[[a]]\nb = [{number}]".encode())
