import signal
import time

import pytest

from verif.workers import LocalExecutor, Lost


def test_work_goes_on_after_a_crash():
    tasks = [signal.SIGKILL, signal.SIGCHLD]
    crashed, survived = map(dict(LocalExecutor(1).map(signal.raise_signal, tasks, 60)).get, tasks)
    assert crashed.reason.startswith("the worker died: Killed") and not crashed.timed_out
    assert survived is None


def test_every_task_gets_its_own_result():
    assert dict(LocalExecutor(2).map(abs, range(-50, 0), 60)) == {-n: n for n in range(1, 51)}


def test_a_hung_task_times_out():
    results = dict(LocalExecutor(1).map(time.sleep, [600], 0.1))
    assert results == {600: Lost("no result after 0.1 s", timed_out=True)}


def test_the_exception_of_a_task_reaches_the_caller():
    with pytest.raises(ValueError, match="seven"):
        list(LocalExecutor(1).map(int, ["seven"], 60))
