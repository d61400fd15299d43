import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count, islice

import dask
import psutil
import pytest

from tests.run.conftest import DEVICE, Bench
from tests.support import CASE, COMMAND, INTEGER_CASE, SMALL, run_process, snapshot, wait_for
from verif.core.errors import InputError, VerifError
from verif.run.command import parse_command
from verif.run.device import device_named
from verif.run.elsewhere import preparation
from verif.workers import Lost
from verif.workers.cluster import ClusterExecutor

GENERATE = ("--op", "resize", "--format", "tflite", "--filter", SMALL, "-q")


@pytest.fixture
def bench(small_suite, tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = Bench(tmp_path, small_suite, cli)
    (tmp_path / "npu.py").write_text(f"import verif.devices.litert{DEVICE}")
    return made


def interruptible(*words):
    return subprocess.Popen(
        [*COMMAND, *words],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def test_generation_outlives_a_worker(cluster, cli, small_suite, tmp_path):
    victim = cluster.add_worker()
    cluster.await_workers()

    def kill_it_at_work():
        wait_for(lambda: cluster.descendants(victim))
        cluster.kill(victim)
        return (tmp_path / "resize").exists()

    with ThreadPoolExecutor() as pool:
        too_late = pool.submit(kill_it_at_work)
        assert cli(*GENERATE, "-o", tmp_path, "--scheduler", cluster.address) == (0, "", "")
    assert not too_late.result()
    assert snapshot(tmp_path) == snapshot(small_suite)
    assert not cluster.descendants(cluster.steady)


def test_a_run_outlives_a_worker_an_abort_and_a_hang(cluster, bench, small_suite):
    victim = cluster.add_worker()
    cluster.await_workers()
    fatal = f"if os.getppid() == {victim.pid}: os.kill({victim.pid}, 9); time.sleep(600)\n"
    note_host = "with open('hosts', 'a') as log: print(os.getppid(), file=log)\n"
    ids = [path.parent.name for path in small_suite.glob("*/*/case.json")]
    mischief = {CASE: "os.abort()", INTEGER_CASE: "time.sleep(600)"}
    for case_id in ids:
        bench.plant(case_id, fatal + note_host + mischief.get(case_id, ""))

    assert bench.run("--scheduler", cluster.address, "--timeout", 2).status == 1
    assert victim.poll() == -signal.SIGKILL
    assert bench.exceptions.keys() == mischief.keys()
    assert "the worker died: Aborted" in (bench.folder / "res" / CASE / "crashed.txt").read_text()
    assert bench.cases[INTEGER_CASE]["cause"] == "timeout"
    assert set(bench.calls) == set(ids) and len(bench.calls) == len(ids) + 1
    assert len(set((bench.folder / "hosts").read_text().split())) == 1


def test_ctrl_c_stops_the_cluster_and_the_run_resumes(cluster, bench, small_suite):
    bench.plant(CASE, "Path('hanging').touch(); time.sleep(600)")
    words = ["run", small_suite, "--device", "npu:run", "--format", "tflite", "-o", "res", "-q"]
    process = interruptible(*words, "-j", "1", "--scheduler", cluster.address)
    try:
        wait_for((bench.folder / "hanging").exists)
    finally:
        process.send_signal(signal.SIGINT)
    assert (process.communicate()[1], process.returncode) == ("opverif: interrupted\n", 130)
    wait_for(lambda: not cluster.descendants(cluster.steady))

    finished = set(bench.calls) - {CASE}
    bench.mend(CASE)
    assert bench.run("--scheduler", cluster.address).status == 0
    assert finished and sorted(bench.calls) == sorted(bench.cases.keys() - finished)


def test_a_killed_client_leaves_no_case_running(cluster, bench, small_suite):
    bench.plant(CASE, "Path('hanging').touch(); time.sleep(600)")
    words = ["run", small_suite, "--device", "npu:run", "--format", "tflite", "-o", "res", "-q"]
    with interruptible(*words, "--filter", CASE, "--scheduler", cluster.address) as process:
        try:
            wait_for((bench.folder / "hanging").exists)
        finally:
            process.kill()
    wait_for(lambda: not cluster.descendants(cluster.steady))


def test_tasks_are_drawn_only_as_results_are_taken(cluster):
    tasks = count()
    with closing(ClusterExecutor(cluster.address).map(str, tasks, 60)) as results:
        taken = dict(islice(results, 20))
    assert len(taken) == 20 and all(text == str(number) for number, text in taken.items())
    assert next(tasks) <= 20 + 4
    wait_for(lambda: not cluster.descendants(cluster.steady))


def test_a_process_that_died_while_idle_costs_no_task(cluster):
    with closing(ClusterExecutor(cluster.address, jobs=1).map(str, [1, 2], 60)) as results:
        assert next(results) == (1, "1")
        (idle,) = map(psutil.Process, cluster.descendants(cluster.steady))
        idle.kill()
        wait_for(lambda: idle.status() == psutil.STATUS_ZOMBIE and idle.num_threads() == 1)
        assert next(results) == (2, "2")


def test_a_worker_with_other_code_is_refused(cluster, cli, suite, small_suite):
    patch = cluster.package / "ops" / "patch.py"
    patch.touch()
    finished = cli(*GENERATE, "--seed", 7, "-o", suite, "--scheduler", cluster.address)
    patch.unlink()
    finished.assert_error(2, "on the Dask worker tcp://127.0.0.1:")
    assert "install the same on both" in finished.err
    assert snapshot(suite) == snapshot(small_suite)


def test_a_device_that_workers_cannot_import(cluster, bench, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    (tmp_path / "here" / "only_here.py").write_text(DEVICE)
    monkeypatch.syspath_prepend(tmp_path / "here")
    finished = bench.run("-q", "--scheduler", cluster.address, device=("--device", "only_here:run"))
    finished.assert_error(2, "cannot load the device: ModuleNotFoundError")
    assert "on the Dask worker" in finished.err


def test_a_command_needs_its_folder_on_the_workers(cluster, tmp_path, monkeypatch):
    (tmp_path / "gone").mkdir()
    monkeypatch.chdir(tmp_path / "gone")
    prepare = preparation(parse_command("true", None, 60, None))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "gone").rmdir()
    with pytest.raises(InputError, match=r"on the Dask worker .* cannot enter .*gone"):
        list(ClusterExecutor(cluster.address, prepare=prepare).map(str, [1], 60))


def test_another_copy_of_the_device_is_refused(bench):
    for device in (device_named("npu:run", None), parse_command("sh npu.py", None, 60, None)):
        prepare = preparation(device)
        prepare()
        with open("npu.py", "a") as source:
            source.write("# older\n")
        with pytest.raises(InputError, match="differs from the one here"):
            prepare()


def test_a_cluster_from_its_first_worker_to_its_death(empty_cluster):
    address, news, hired = empty_cluster.address, [], []

    def tell(line):
        news.append(line.removeprefix(f"the cluster at {address} "))
        if "waiting" in line and len(hired) < 3:
            hired.append(empty_cluster.add_worker(opverif=bool(hired)))

    executor = ClusterExecutor(address, tell=tell)
    with pytest.raises(InputError, match=r"on the Dask worker .* cannot load opverif"):
        list(executor.map(str, [1], 60))
    assert news[0] == "has no workers: waiting for one"
    empty_cluster.kill(hired[0])

    # It is tried once more, alone.
    fatal = "__import__('os').kill(__import__('os').getppid(), 9), __import__('time').sleep(600)"
    with closing(executor.map(eval, [fatal], 60)) as results:
        assert next(results) == (fatal, Lost("every Dask worker that took it died"))
    assert [process.wait() for process in hired[1:]] == [-signal.SIGKILL] * 2

    executor = ClusterExecutor(address, tell=lambda _: empty_cluster.kill(empty_cluster.scheduler))
    with pytest.raises(VerifError, match="lost the Dask scheduler"):
        list(executor.map(str, [1], 60))


def test_an_unreachable_scheduler(cli, tmp_path):
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        finished = cli(*GENERATE, "-o", tmp_path, "--scheduler", address)
    finished.assert_error(1, f"cannot connect to a Dask scheduler at {address}")
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("address", ["", "127.0.0.1", "tcp://:8786", "127.0.0.1:99999"])
def test_a_malformed_address(cli, tmp_path, address):
    cli(*GENERATE, "-o", tmp_path, "--scheduler", address).assert_error(2, "is not an address")


def test_a_failed_connection_leaves_nothing_to_complain_at_exit(tmp_path):
    finished = run_process(*GENERATE, "-o", tmp_path, "--scheduler", "tpc://127.0.0.1:1")
    finished.assert_error(2, "unknown address scheme")


def test_ctrl_c_while_connecting(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        mute.settimeout(60)
        address = f"tcp://127.0.0.1:{mute.getsockname()[1]}"
        process = interruptible(*GENERATE, "-o", tmp_path, "--scheduler", address)
        with mute.accept()[0]:
            process.send_signal(signal.SIGINT)
            assert (process.communicate()[1], process.returncode) == ("opverif: interrupted\n", 130)


def test_without_the_extra(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    cli(*GENERATE, "-o", tmp_path, "--scheduler", "127.0.0.1:1").assert_error(2, "`dask` extra")
