"""What ten times the cases costs in time and memory."""

from collections.abc import Iterator
from pathlib import Path

from bench.generation import generate
from bench.measure import BenchError
from bench.target import Target, memory_ceiling

_SHAPES = 12
# The lightest workers, beside which growth shows most, and the heaviest.
_FORMAT_LISTS = ("tflite", "tf,tflite,onnx,tosa")


def run(scratch: Path) -> Iterator[Target]:
    for formats in _FORMAT_LISTS:
        few, many = (
            generate(scratch, "resize", formats, "--tag=random", f"--random-shapes={n}", repeats=3)
            for n in (_SHAPES, 10 * _SHAPES)
        )
        if len(many.ids) != 10 * len(few.ids):
            raise BenchError(f"{len(many.ids)} cases are not ten times {len(few.ids)}")
        name, base, cost = f"{formats}, ten times the cases", few.cost, many.cost
        yield Target(f"{name}, time", cost.seconds / base.seconds, "at most", 11)
        yield Target(f"{name}, peak memory", cost.largest_mb / base.largest_mb, "at most", 1.2)
        yield Target(f"{name}, sum of peaks", cost.total_mb / base.total_mb, "at most", 1.2)
        yield memory_ceiling(name, cost)
