"""A TOSA model as MLIR text, by the translator that comes with the reference model."""

import re
import subprocess
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from verif.core.errors import Refusal

_TRANSLATOR = str(files("tosa_tools") / "bin/tosa-translate")
# The notes after an error quote the operation, which can hold a whole constant.
_ERROR = re.compile(r"error: (.*)")


def errors_in(printed: bytes) -> str:
    """The reasons among the diagnostics of an MLIR tool."""
    text = printed.decode(errors="replace")
    return "; ".join(dict.fromkeys(_ERROR.findall(text))) or text


def as_mlir(model: bytes) -> bytes:
    """The dialect verifies each operator, so an illegal model may raise `Refusal`."""
    with TemporaryDirectory() as folder:  # Its warnings go to standard output.
        command = [_TRANSLATOR, "--deserialize", "--mlir-disable-threading", "-o", "model.mlir"]
        done = subprocess.run(command, input=model, cwd=folder, capture_output=True)
        if done.returncode < 0:
            done.check_returncode()
        if done.returncode:
            raise Refusal(errors_in(done.stderr))
        return Path(folder, "model.mlir").read_bytes()
