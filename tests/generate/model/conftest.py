import pytest

from tests.support import InProcess
from verif.cli import generate


@pytest.fixture
def from_model(cli, tmp_path, monkeypatch):
    """Writes `tmp_path / "out"` in this process, in the model's own format."""
    monkeypatch.setattr(generate, "executor_from", lambda arguments: InProcess())

    def run(path, *words):
        own_format = [] if "--format" in words else ["--format", path.suffix[1:]]
        return cli("--from-model", path, "-o", tmp_path / "out", *own_format, *words)

    return run
