"""A real Dask scheduler and its workers, on loopback."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from tests.support import ROOT, wait_for

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
WITHOUT_OPVERIF = "sys.modules['verif'] = None"


class Cluster:
    """It runs in a folder of its own, and its workers have their own copy of opverif."""

    def __init__(self, folder, **settings):
        self.environment = os.environ | settings
        self.folder, self.processes = folder, []
        self.package = folder / "verif"
        shutil.copytree(ROOT / "verif", self.package)
        file = folder / "scheduler.json"
        options = ("--port", "0", "--scheduler-file", file)
        self.scheduler = self._start("dask_scheduler", options, WITHOUT_OPVERIF)
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def add_worker(self, *, nanny=False, opverif=True):
        options = (self.address, "--nthreads", "1", "--local-directory", self.folder)
        supervision = "--nanny" if nanny else "--no-nanny"
        prelude = "" if opverif else WITHOUT_OPVERIF
        return self._start("dask_worker", (*options, supervision), prelude)

    def await_workers(self):
        for index, process in list(enumerate(self.processes))[1:]:
            log = self.folder / f"{index}.log"
            if process.poll() is None:
                wait_for(lambda log=log: "Registered to" in log.read_text())

    def kill(self, process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def close(self):
        for process in self.processes:
            self.kill(process)

    def descendants(self, worker):
        """The processes that do our tasks, which all lead a group of their own."""
        found = []
        for child in psutil.Process(worker.pid).children(recursive=True):
            with suppress(ProcessLookupError):
                if os.getpgid(child.pid) != worker.pid:
                    found.append(child.pid)
        return found

    def _start(self, program, options, prelude):
        source = f"import sys\n{prelude}\nfrom distributed.cli.{program} import main\nmain()"
        with (self.folder / f"{len(self.processes)}.log").open("w") as log:
            process = subprocess.Popen(
                [sys.executable, "-c", source, *LOOPBACK, *options],
                cwd=self.folder,
                env=self.environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.processes.append(process)
        return process


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """With one worker under a nanny, as `dask worker` starts it."""
    started = Cluster(tmp_path_factory.mktemp("cluster"))
    started.steady = started.add_worker(nanny=True)
    yield started
    started.close()


@pytest.fixture
def empty_cluster(tmp_path_factory):
    """Its scheduler gives up on a task at the first death of a worker, not the fourth."""
    folder = tmp_path_factory.mktemp("cluster")
    started = Cluster(folder, DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES="0")
    yield started
    started.close()
