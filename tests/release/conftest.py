import shutil

import pytest

from tests.release.selections import write_suite


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    """One run as `whole`, and as shards `1` to `4`. Shared, so not to be changed."""
    folder = tmp_path_factory.mktemp("generated")
    write_suite(folder / "whole")
    for index in range(1, 5):
        write_suite(folder / str(index), shard=(index, 4))
    return folder


@pytest.fixture
def here(generated, tmp_path, monkeypatch):
    """A private copy of those, as the current folder."""
    monkeypatch.chdir(shutil.copytree(generated, tmp_path / "here"))
    return tmp_path / "here"
