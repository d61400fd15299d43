"""Arm's generator and ours on the same resize cases."""

from collections.abc import Iterator
from pathlib import Path

from bench.generation import generate
from bench.measure import BenchError
from bench.peer import run_peer
from bench.target import Target, memory_ceiling

_CASES = 432
_SAME_CASES = ("--tag", "classic", "--filter", "^(?!.*(_1x7x7x479_|_align1_half1_))")
_SPEED_UPS = {"tf,tflite": 25, "tflite": 50}


def run(scratch: Path) -> Iterator[Target]:
    peer, ids = run_peer(scratch / "peer", "resize_")
    if len(ids) != _CASES:
        raise BenchError(f"Arm's generator wrote {len(ids)} cases, not {_CASES}")
    for formats, speed_up in _SPEED_UPS.items():
        ours = generate(scratch, "resize", formats, *_SAME_CASES, repeats=5)
        if unmatched := ours.ids ^ ids:
            raise BenchError(f"only one generator wrote {min(unmatched)} ({len(unmatched)} such)")
        if ours.statuses != {"agrees"}:
            raise BenchError(f"not every model was witnessed: {', '.join(sorted(ours.statuses))}")
        ratio = peer.seconds / ours.cost.seconds
        yield Target(f"{formats}, speed against Arm's generator", ratio, "at least", speed_up)
        yield memory_ceiling(formats, ours.cost)
