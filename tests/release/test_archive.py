import hashlib
import os
import re
import shutil
import subprocess
import sys
import tarfile
import venv
import zipfile
from pathlib import Path

import numpy as np
import pytest

from tests.support import (
    CASE,
    ROOT,
    edit_manifest,
    read_json,
    run_process,
    snapshot,
    write_ideal_results,
)
from verif import __version__

NAME = f"opverif-{__version__}"
ARCHIVE = f"{NAME}.tar.gz"


def pack(suite, out, root=ROOT, **settings):
    return run_process(
        suite, "-o", out, command=[sys.executable, root / "tools/dist.py"], **settings
    )


def copy_source(target, source=ROOT):
    for name in ("verif", "schemas", "tools", "docs"):
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(source / name, target / name, ignore=ignored, copy_function=shutil.copyfile)
    shutil.copy(source / "pyproject.toml", target)
    return target


@pytest.fixture(scope="module")
def release(generated, tmp_path_factory):
    """The unpacked archive. Beside it are the archive and a Python that has only NumPy."""
    folder = tmp_path_factory.mktemp("release")
    assert pack(generated / "whole", folder).status == 0
    subprocess.run(["tar", "-xf", ARCHIVE], cwd=folder, check=True)
    venv.create(folder / "env", symlinks=True)
    (packages,) = folder.glob("env/lib/*/site-packages")
    for name in ("numpy", "numpy.libs"):
        (packages / name).symlink_to(Path(np.__file__).parent.with_name(name))
    return folder / NAME


@pytest.fixture
def checker(release, tmp_path):
    def run(*words, flags=()):
        command = [release.parent / "env/bin/python", "-I", *flags, release / "check.pyz"]
        return run_process(*words, command=command, cwd=tmp_path)

    return run


def test_two_builds_have_one_hash(cli, here):
    first = copy_source(here / "first")
    second = copy_source(here / "second place", first)
    assert cli("merge", "4", "3", "2", "1", "-o", "merged").status == 0
    (here / "merged/resize").rename(here / "merged/zzz")
    (here / "merged/zzz" / CASE / "notes.txt").write_text("not in the manifest")
    for path in (*second.rglob("*"), *here.glob("merged/**/*")):
        os.utime(path, (10**9, 10**9))
        path.chmod(0o700)
    printed = []
    for root, suite, seed, umask in ((first, "whole", "1", 0o22), (second, "merged", "2", 0o77)):
        variables = {"PYTHONPATH": str(root), "PYTHONHASHSEED": seed, "TZ": f"UTC+{seed}"}
        printed.append(pack(suite, "dist", root, env=os.environ | variables, umask=umask).out)
    content = (here / "dist" / ARCHIVE).read_bytes()
    assert printed == [f"{hashlib.sha256(content).hexdigest()}  dist/{ARCHIVE}\n"] * 2
    assert content[4:8] == bytes(4), "gzip's header has a time"


def test_the_archive_holds_what_it_lists(release, generated):
    top = ["README.md", "SHA256SUMS", "check.pyz", "schemas", "suite"]
    assert sorted(os.listdir(release)) == top
    assert snapshot(release / "suite") == snapshot(generated / "whole")
    assert snapshot(release / "schemas") == snapshot(ROOT / "schemas")
    done = subprocess.run(["sha256sum", "-c", "SHA256SUMS"], cwd=release, capture_output=True)
    files = [content for content in snapshot(release).values() if content is not None]
    assert done.returncode == 0 and done.stdout.count(b": OK\n") == len(files) - 1
    assert b"Copyright" in zipfile.ZipFile(release / "check.pyz").read("fastjsonschema/LICENSE")
    assert not re.search(r"\]\(", (release / "README.md").read_text()), "the guide stands alone"


def test_numpy_alone_verifies_checks_diagnoses_and_reports(checker, release, tmp_path):
    suite = release / "suite"
    assert checker("verify", suite).out.startswith("OK: ")
    results = write_ideal_results(suite, tmp_path / "results")
    assert checker("check", suite, results, "-q") == (0, "", "")

    output = results / CASE / "output_0.npy"
    np.save(output, np.load(output) + np.float32(0.01))
    for folder in results.glob("*_refused"):
        (folder / "refused.txt").rename(folder / "output_0.npy")
    reports = ("--json", "report.json", "--junit", "report.xml", "--html", "report.html")
    status, out, err = checker("check", suite, results, "--format", "tflite", *reports)
    assert (status, err) == (1, "") and f"smallest: {CASE}" in out
    assert f"rerun: python {release}/check.pyz check " in out
    faults = [finding["fault"] for finding in read_json(tmp_path / "report.json")["diagnosis"]]
    assert "both_flags_accepted" in faults
    assert all(CASE in (tmp_path / name).read_text() for name in reports[1::2])


def test_workers_start_from_the_checker(checker, release):
    suite = release / "suite"
    command = f"cp {suite}/resize/{{id}}/expected_0.npy {{output_0}}"
    assert checker("run", suite, "--filter", CASE, "--command", command, "-q") == (0, "", "")


def test_an_export_has_its_package_data_there(checker, cli, release, tmp_path):
    words = ("export", release / "suite", "--as", "c", "--filter", CASE, "-j", 1, "-q", "-o")
    assert checker(*words, "zipped") == cli(*words, tmp_path / "installed") == (0, "", "")
    assert snapshot(tmp_path / "zipped") == snapshot(tmp_path / "installed")


def test_what_cannot_work_there_is_one_line(checker, release):
    checker("--op", "resize").assert_error(2, "check.pyz cannot generate")
    checker("run", release / "suite", "--device", "litert").assert_error(2, "ai_edge_litert")
    checker("verify", release / "suite", flags=["-S"]).assert_error(2, "needs NumPy")


def test_an_old_numpy_is_refused(release, tmp_path):
    (tmp_path / "numpy.py").write_text("__version__ = '1.26.4'")
    command = [sys.executable, release / "check.pyz"]
    done = run_process("--help", command=command, env={"PYTHONPATH": str(tmp_path)})
    done.assert_error(2, "or later, and found 1.26.4")


def test_only_a_whole_sound_suite_is_packed(here):
    pack("1", "dist").assert_error(2, "only a shard")
    (here / "whole/resize" / CASE / "input_0.npy").write_bytes(b"")
    pack("whole", "dist").assert_error(2, "does not match its hash")
    edit_manifest(
        here / "whole/split",
        lambda manifest: manifest["cases"][0]["witnesses"]["tflite"].update(status="skipped"),
    )
    pack("whole", "dist").assert_error(2, "--no-witness")
    edit_manifest(here / "whole/split", lambda manifest: manifest.update(version="0.0.1"))
    pack("whole", "dist").assert_error(2, "is of release 0.0.1")
    assert not (here / "dist").exists()


@pytest.mark.parametrize("is_tar", [False, True])
def test_only_our_own_archive_is_replaced(here, is_tar):
    (here / ARCHIVE).write_text("mine")
    if is_tar:
        with tarfile.open(ARCHIVE, "w:gz") as archive:
            archive.add("whole", NAME)
    before = (here / ARCHIVE).read_bytes()
    pack("whole", ".").assert_error(2, "is not an opverif release archive")
    assert (here / ARCHIVE).read_bytes() == before
