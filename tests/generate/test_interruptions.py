"""Real signals and real failures, in real processes."""

import os
import resource
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support import COMMAND, SMALL, Finished, generate_here, run_process, snapshot, wait_for

pytestmark = pytest.mark.skipif(not Path("/proc/self/stat").exists(), reason="needs /proc")
GENERATE = ["--op", "resize", "--format", "tflite", "--seed", "7", "-q"]


class LongRun:
    def __init__(self, out, *selection):
        self.out = out
        self.process = subprocess.Popen(
            [*COMMAND, *GENERATE, *selection, "-j", "2", "-o", out],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            # A shell's background job inherits an ignored Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def workers(self):
        found = []
        for path in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                ours = os.getsid(int(path.name)) == self.process.pid
                if ours and b"spawn_main" in (path / "cmdline").read_bytes():
                    found.append(int(path.name))
        return found

    def reach(self, stage):
        def has_loaded_numpy(pid):
            return "_multiarray_umath" in Path(f"/proc/{pid}/maps").read_text()

        stages = {
            "importing": lambda: has_loaded_numpy(self.process.pid),
            "spawning": self.workers,
            "workers importing": lambda: any(map(has_loaded_numpy, self.workers())),
            "writing": lambda: any(self.out.glob(".*/new/*/case.json")),
        }
        wait_for(stages[stage])

    def finish(self):
        out, err = self.process.communicate(timeout=120)
        wait_for(lambda: not self.workers())
        return Finished(self.process.returncode, out, err)


@pytest.fixture
def run(suite):
    started = LongRun(suite, "--tag", "classic", "--replace")
    yield started
    with suppress(ProcessLookupError):
        os.killpg(started.process.pid, signal.SIGKILL)
    started.process.wait()


@pytest.mark.parametrize("stage", ["importing", "spawning", "workers importing", "writing"])
def test_ctrl_c(run, small_suite, stage):
    run.reach(stage)
    os.killpg(run.process.pid, signal.SIGINT)
    run.finish().assert_error(130, "interrupted")
    assert snapshot(run.out) == snapshot(small_suite)


def test_second_ctrl_c_does_not_stop_the_cleaning(run, small_suite):
    run.reach("writing")
    os.killpg(run.process.pid, signal.SIGINT)
    time.sleep(0.02)
    os.killpg(run.process.pid, signal.SIGINT)
    assert run.finish().status in (130, -signal.SIGINT)
    assert snapshot(run.out) == snapshot(small_suite)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_termination(run, small_suite, send):
    run.reach("writing")
    send(run.process.pid, signal.SIGTERM)
    assert run.finish() == (143, "", "")
    assert snapshot(run.out) == snapshot(small_suite)


def test_kill_leaves_no_worker_and_the_next_run_cleans_up(run, small_suite, cli):
    run.reach("writing")
    assert run.workers()
    run.process.kill()
    assert run.finish() == (-signal.SIGKILL, "", "")
    assert snapshot(run.out / "resize") == snapshot(small_suite / "resize")
    assert cli("verify", run.out).status == 0
    assert snapshot(generate_here(run.out)) == snapshot(small_suite)


def test_a_worker_that_is_killed_as_it_starts_costs_no_case(tmp_path):
    run = LongRun(tmp_path / "out", "--filter", SMALL)
    run.reach("spawning")
    os.kill(run.workers()[0], signal.SIGKILL)
    assert run.finish() == (0, "", "")
    assert snapshot(run.out) == snapshot(generate_here(tmp_path / "calm", seed=7))


def test_second_run_on_a_folder_is_turned_away(run, small_suite, cli):
    run.reach("writing")
    os.killpg(run.process.pid, signal.SIGSTOP)
    drafted = snapshot(run.out).keys()
    cli(*GENERATE, "--filter", SMALL, "-o", run.out).assert_error(1, "another run is writing")
    assert snapshot(run.out).keys() >= drafted
    assert snapshot(run.out / "resize") == snapshot(small_suite / "resize")
    os.killpg(run.process.pid, signal.SIGCONT)
    wait_for(lambda: len(list(run.out.glob(".*/new/*/*"))) > len(drafted))
    assert run.process.poll() is None


@pytest.mark.parametrize(("limit", "file"), [(600, "resize_1x4x4x4"), (4000, "manifest.json")])
def test_full_disk(suite, small_suite, limit, file):
    finished = run_process(
        *GENERATE,
        *("--filter", SMALL, "-j", 1, "-o", suite),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    finished.assert_error(1, "File too large")
    assert file in finished.err
    assert snapshot(suite) == snapshot(small_suite)
