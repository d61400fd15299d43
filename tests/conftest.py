import os
import shutil
import signal

import pytest

from tests.graph_samples import stored_samples
from tests.support import Finished, generate_here, write_ideal_results
from verif.cli import main

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture
def cli(capsys):
    """Runs the command in this process."""

    def run(*words):
        capsys.readouterr()
        status = main([str(word) for word in words])
        return Finished(status, *capsys.readouterr())

    handler = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture(scope="session")
def small_suite(tmp_path_factory):
    """An output folder with a few classic resize cases. Shared, so not to be changed."""
    return generate_here(tmp_path_factory.mktemp("small"))


@pytest.fixture
def suite(small_suite, tmp_path):
    """A private copy of the small suite."""
    return shutil.copytree(small_suite, tmp_path / "out")


@pytest.fixture
def results(small_suite, tmp_path):
    """What a perfect device would return for the small suite."""
    return write_ideal_results(small_suite, tmp_path / "results")


@pytest.fixture(scope="session")
def graph_samples(tmp_path_factory):
    """Shared, so not to be changed."""
    return stored_samples(tmp_path_factory.mktemp("graphs"))
