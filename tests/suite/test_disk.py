"""Power cuts, full disks, and systems without POSIX."""

import os
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.support import CASE, COMMAND, SMALL, generate_here, read_json, run_process, snapshot
from verif.suite import disk, publish
from verif.suite.report_file import replace_file

# Every process imports this as it starts. Python's own modules have a Windows branch, which cannot
# run here, so they are loaded first.
WITHOUT_POSIX = """
import multiprocessing.popen_spawn_posix, multiprocessing.resource_tracker, shutil, subprocess
import os, signal, sys, types

multiprocessing.resource_tracker.signal = types.SimpleNamespace(**vars(signal))
for name in "fcntl resource pwd grp termios tty pty syslog".split():
    sys.modules[name] = None
for name in '''fork killpg setpgid setsid getpgid getuid sched_getaffinity sync fdatasync fchmod
        statvfs mkfifo O_DIRECTORY O_NOFOLLOW O_NONBLOCK O_CLOEXEC'''.split():
    delattr(os, name)
for name in "SIGHUP SIGKILL SIGPIPE SIGALRM SIGCHLD pthread_sigmask alarm setitimer".split():
    delattr(signal, name)
"""


def test_checking_needs_neither_posix_nor_a_locale(small_suite, results, tmp_path, cli):
    (tmp_path / "sitecustomize.py").write_text(WITHOUT_POSIX)
    variables = {
        "PYTHONPATH": str(tmp_path),
        "LC_ALL": "C",
        "PYTHONUTF8": "0",
        "PYTHONCOERCECLOCALE": "0",
        "PYTHONWARNDEFAULTENCODING": "1",
        "PYTHONWARNINGS": "error::EncodingWarning",
    }

    def run(*words):
        status, out, err = run_process(*words, env=os.environ | variables, cwd=tmp_path)
        assert "Traceback" not in err and "sitecustomize" not in err and "opverif:" not in err
        return status, out

    assert (
        run("verify", small_suite, "-q") == run("diff", small_suite, small_suite, "-q") == (0, "")
    )
    (results / CASE / "output_0.npy").unlink()
    (results / CASE / "refused.txt").write_text("größer ≥ 8", "utf-8")
    np.save(next(results.glob("*qi8*/output_0.npy")), np.zeros((1, 8, 8, 4), np.int8))
    (tmp_path / "npu.toml").write_text("# Gerät\n", "utf-8")
    reports = ("--json", "r.json", "--junit", "r.xml", "--html", "r.html")
    status, out = run("check", small_suite, results, "--device-file", "npu.toml", *reports)
    assert (
        status == 1
        and "gravest first" in out
        and "größer ≥ 8" in str(read_json(tmp_path / "r.json"))
    )

    words = ("export", small_suite, "--as", "c", "-j", 1, "-q", "-o")
    assert run(*words, "there") == run(*words, "there") == (0, "")
    cli(*words, tmp_path / "here")
    assert snapshot(tmp_path / "there") == snapshot(tmp_path / "here")
    assert not list(tmp_path.glob(".*"))


def test_files_are_flushed_before_the_swap_and_it_before_the_old_ones_go(suite, monkeypatch):
    steps = []

    def spy(owner, name, describe):
        real = getattr(owner, name)

        def call(*arguments):
            steps.append(describe(*arguments))
            return real(*arguments)

        monkeypatch.setattr(owner, name, call)

    monkeypatch.setattr(disk, "_IS_POSIX", False)  # Here each file is flushed by itself.
    spy(os, "fsync", lambda file: ("file", Path(os.readlink(f"/proc/self/fd/{file}")).name))
    spy(publish, "flush_names", lambda folder: ("names", folder.name))
    spy(Path, "rename", lambda _, target: ("rename", target.name))
    generate_here(suite, f"{CASE}$")
    written = [("file", path.name) for path in suite.rglob("*") if path.is_file()]
    assert sorted(steps[:-4]) == sorted(written)
    swap = [("rename", "old"), ("rename", "resize"), ("names", "out"), ("rename", "discarded")]
    assert steps[-4:] == swap


def test_a_file_is_flushed_then_renamed_and_then_its_new_folders_are(tmp_path, monkeypatch):
    flushed = []
    monkeypatch.setattr(os, "fsync", lambda n: flushed.append(os.readlink(f"/proc/self/fd/{n}")))
    replace_file(tmp_path / "new/report.json", b"{}")
    assert flushed[0].endswith(".opverif") and flushed[1:] == [str(tmp_path / "new"), str(tmp_path)]


@pytest.mark.parametrize(
    ("words", "status", "path"),
    [
        ("merge shard -o made", 1, "made/.resize.opverif/new/resize_"),
        ("export out --as raw -j 1 -o made", 1, ".made.opverif/new/resize_"),
        ("run out --device litert -j 1 -o made", 1, "made/.opverif-run.json"),
        ("run out --format tflite --command true -j 1 -o made", 1, "/case/case.json"),
        ("check out results --html made.html", 2, "made.html"),
    ],
)
def test_a_full_disk_names_the_path(suite, results, tmp_path, cli, words, status, path):
    if "shard" in words:
        selection = ("--op", "resize", "--format", "tflite", "--filter", SMALL, "--shard", "1/1")
        cli(*selection, "--no-witness", "-j", 1, "-o", tmp_path / "shard")
    before = {name for name, content in snapshot(tmp_path).items() if content}
    finished = run_process(
        *words.split(),
        "-q",
        cwd=tmp_path,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)),
    )
    finished.assert_error(status, "File too large")
    assert path in finished.err
    assert {name for name, content in snapshot(tmp_path).items() if content} == before


def test_a_full_disk_under_standard_output(small_suite):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [*COMMAND, "verify", small_suite], stdout=full, stderr=subprocess.PIPE
        )
    assert done.returncode == 1
    assert done.stderr == b"opverif: cannot write to standard output: No space left on device\n"
