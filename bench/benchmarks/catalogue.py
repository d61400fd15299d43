"""Cases per second against Arm's generator on twelve operators."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from bench.generation import generate
from bench.measure import BenchError
from bench.peer import run_peer
from bench.target import Target

_SAMPLE = (
    "add",
    "mul",
    "greater",
    "exp",
    "sigmoid",
    "relu6",
    "reduce_mean",
    "softmax",
    "transpose",
    "pad",
    "max_pool2d",
    "conv2d",
)


def run(scratch: Path) -> Iterator[Target]:
    # A shape or a filter size follows the name; anything else is another operator or a variant.
    peer, peer_ids = run_peer(scratch / "peer", rf"({'|'.join(_SAMPLE)})_\d+[x_]")
    ours = generate(scratch, ",".join(_SAMPLE), "tf,tflite", "--tag", "classic", repeats=3)
    counts = _by_operator(peer_ids), _by_operator(ours.ids)
    for op in _SAMPLE:
        print(f"    {op:17} Arm {counts[0][op]:5}, ours {counts[1][op]:5}")
        if not (counts[0][op] and counts[1][op]):
            raise BenchError(f"only one generator wrote cases for {op}")
    ratio = (len(ours.ids) / ours.cost.seconds) / (len(peer_ids) / peer.seconds)
    yield Target("catalogue, cases per second against Arm's generator", ratio, "at least", 20)


def _by_operator(ids: Iterable[str]) -> Counter[str]:
    return Counter(op for case_id in ids for op in _SAMPLE if case_id.startswith(f"{op}_"))
