"""`--from-model` on each model in build/models/, against generating the resize suite."""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.generation import generate
from bench.measure import ROOT, measure
from bench.target import Target
from verif.core.formats import FORMATS
from verif.core.model import UNKNOWN, Allowance
from verif.core.tensor import shape_name
from verif.generate.model.model_file import open_model

_FOLDER = ROOT / "build/models"
_TOKENS = 128
"""For each open length but the batch."""


def run(scratch: Path) -> Iterator[Target]:
    if not (paths := sorted([*_FOLDER.glob("*.tflite"), *_FOLDER.glob("*.onnx")])):
        print(f"  nothing is measured: {_FOLDER} has no model")
        return
    resize = generate(scratch, "resize", ",".join(FORMATS), repeats=1).cost
    for path in paths:
        command = [sys.executable, str(ROOT / "generator.py"), "--from-model", str(path)]
        with TemporaryDirectory(dir=scratch) as out:
            cost = measure([*command, *_shapes(path), "-o", out])
        print(f"  {path.name} {cost}", flush=True)
        yield Target(
            f"{path.name}, time against resize", cost.seconds / resize.seconds, "at most", 1
        )
        yield Target(f"{path.name}, sum of peaks", cost.total_mb, "at most", 2000, " MB")


def _shapes(path: Path) -> Iterator[str]:
    for tensor in open_model(path, Allowance()).inputs:
        lengths = enumerate(tensor.shape or ())
        shape = tuple((_TOKENS if axis else 1) if n == UNKNOWN else n for axis, n in lengths)
        yield f"--shape={tensor.name}={shape_name(shape)}"
