"""Writes the sample of a stored format that `tests/suite/released/` keeps, as a user would."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from verif.check.waivers import PLACEHOLDER
from verif.cli import guarded
from verif.cli.options import Parser
from verif.core.errors import InputError, VerifError
from verif.suite.schema import MANIFEST_VERSION

ROOT = Path(__file__).resolve().parent.parent
_CASES = (
    "^add_scalar_f32_with3x7|^split_3_f32.*count2_opset13_ref"
    "|conv2d_1x4x4x4_qi8_to8_k1x1_s2x1_valid_bias_relu_perchannel"
)
_DEVICE = '''\
"""LiteRT with a wrong add. An interrupted run resumes only while this file keeps its bytes."""

import os
import signal
import time

from verif.devices import RUNTIMES


def run(job):
    if job.case.op == os.environ.get("INTERRUPT_AT"):
        time.sleep(2)  # The case before is being saved.
        os.kill(os.getppid(), signal.SIGTERM)
        time.sleep(60)
    outputs = RUNTIMES["litert"].run(job.model, job.case, job.inputs)
    return [values + 1 for values in outputs] if job.case.op == "add" else outputs
'''
_CAPABILITIES = """\
[capabilities]
types = ["f32", "qi8"]
max_rank = 4

[capabilities.operators.add]

[capabilities.operators.split]

[capabilities.operators.conv2d]
attributes = { padding = ["valid"], strides = { max = 2 } }
"""


def main() -> int:
    parser = Parser(prog="tools/write_sample.py", description=__doc__)
    default = ROOT / f"tests/suite/released/{MANIFEST_VERSION}"
    parser.add_argument("-o", "--output-dir", type=Path, default=default, metavar="DIR")
    parser.add_argument("--generator", type=Path, default=ROOT / "generator.py", metavar="FILE")
    arguments = parser.parse_args()
    out = arguments.output_dir
    if out.exists():
        raise InputError(f"{out} exists: remove it, unless its format has been released")
    out.mkdir(parents=True)

    def opverif(*words: object, status: int = 0, **variables: str) -> None:
        command = [sys.executable, "-B", arguments.generator.resolve(), *words, "-q", "-j", 1]
        done = subprocess.run(list(map(str, command)), cwd=out, env=os.environ | variables)
        if done.returncode != status:
            raise VerifError(f"{out} is incomplete: a command ended with {done.returncode}")

    selection = ("--op", "add,conv2d,split", "--filter", _CASES)
    opverif(*selection, "-o", "suite")
    for shard in (2, 3):  # The first has no case.
        opverif(*selection, "--shard", f"{shard}/3", "-o", f"shards/{shard}")
    (out / "npu.py").write_text(_DEVICE, "utf-8")
    (out / "npu.toml").write_text(_CAPABILITIES, "utf-8")
    npu = ("run", "suite", "--device", "npu:run", "--format", "tflite", "--device-file", "npu.toml")
    with TemporaryDirectory() as scratch:
        opverif("run", "suite", "--device", "litert", "--json", "report.json", "-o", f"{scratch}/1")
        opverif(*npu, "--write-waivers", "-o", f"{scratch}/2", status=1)
    reviewed = (out / "npu.toml").read_text("utf-8").replace(PLACEHOLDER, "Erratum 1")
    (out / "npu.toml").write_text(reviewed, "utf-8")
    opverif(*npu, "-o", "results", status=143, INTERRUPT_AT="split")
    return 0


if __name__ == "__main__":
    sys.exit(guarded(main))
