import pytest

from tests.diagnose.devices import smoke_cases


@pytest.fixture(scope="session")
def cases(tmp_path_factory):
    """By operator."""
    ops = ("sub", "relu", "square", "abs", "mirrorpad", "max_pool2d")
    found = smoke_cases(tmp_path_factory.mktemp("smoke"), ops, "tflite")
    return {op: [stored for stored in found if stored.op == op] for op in ops}
