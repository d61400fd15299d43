import shutil
import signal
import sys

import pytest

from tests.support import CASE, Finished, edit_manifest, forge, read_json
from tools import digests
from verif.cli import guarded
from verif.core.formats import FORMATS


@pytest.fixture
def tool(here, monkeypatch, capsys):
    """Runs the tool on `whole`, posing as the default suite of a product with two operators."""
    for op in ("resize", "split"):
        edit_manifest(here / "whole" / op, lambda m: m["selection"].update(filter=None))
        edit_manifest(here / "whole" / op, lambda m: m["selection"].update(formats=FORMATS))
    monkeypatch.setattr(digests, "operator_names", lambda: ["resize", "split"])
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(action, *words):
        monkeypatch.setattr(sys, "argv", ["digests", action, "whole", "--file", "held", *words])
        return Finished(guarded(digests.main), *capsys.readouterr())

    assert run("write").status == 0
    return run


def test_a_changed_operator_is_named_with_the_remedy(tool, here):
    assert read_json(here / "whole/split/manifest.json")["digest"] in (here / "held").read_text()
    assert tool("check").status == 0
    other_values = (here / "whole/resize" / CASE / "lower_0.npy").read_bytes()
    forge(here / "whole/resize", "expected_0.npy", other_values)
    status, out, _ = tool("check")
    assert status == 1 and out.startswith("resize: changed") and "split" not in out
    assert "`make digests OP=resize`" in out
    assert tool("check", "--op", "split").status == 0
    shutil.move(here / "whole/split", here / "aside")
    assert tool("write", "--op", "resize").status == 0
    shutil.move(here / "aside", here / "whole/split")
    assert tool("check").status == 0


def test_another_smoke_subset_is_named(tool, here):
    edit_manifest(here / "whole/split", lambda m: m["cases"][0]["tags"].append("smoke"))
    status, out, _ = tool("check")
    assert status == 1 and out.startswith("split: has the same files, but another smoke subset")


def test_an_operator_must_be_in_the_file_and_in_the_suite(tool, here):
    held = (here / "held").read_text()
    (here / "held").write_text(held.replace("\nsplit ", "\nspilt "))
    status, out, _ = tool("check")
    assert status == 1 and "split: missing from the digests" in out and "spilt: had a" in out
    assert tool("write").status == 0 and (here / "held").read_text() == held
    shutil.rmtree(here / "whole/split")
    for action in ("check", "write"):
        tool(action).assert_error(2, "has no suite for split")


@pytest.mark.parametrize(
    ("option", "typed"),
    [
        ({"shard": [1, 2]}, "--shard 1/2"),
        ({"formats": ["tf"]}, "--format tf"),
        ({"budget": 9}, "--budget 9"),
        ({"exclude_tags": ["smoke"]}, "--exclude-tag smoke"),
    ],
)
def test_only_the_default_suite_has_digests(tool, here, option, typed):
    edit_manifest(here / "whole/split", lambda manifest: manifest["selection"].update(option))
    tool("write").assert_error(2, f"not the default suite: it has {typed}")


def test_the_file_as_an_editor_saves_it(tool, here):
    held = (here / "held").read_text()
    (here / "held").write_text(held + "\n", "utf-8-sig", newline="\r\n")
    assert tool("check", "--op", "Split").status == 0
    for text in ("my notes\n", held + held):
        (here / "held").write_text(text)
        tool("write").assert_error(2, "not the one digest of an operator")
        assert (here / "held").read_text() == text


def test_no_digest_is_recorded_for_an_unsound_suite(tool, here):
    forge(here / "whole/resize", "expected_0.npy", b"no array")
    status, _, err = tool("write")
    assert status == 2 and "is not a .npy file" in err
