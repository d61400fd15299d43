"""Measuring Arm's generator."""

from pathlib import Path

from bench.measure import ROOT, BenchError, Measurement, measure

_PYTHON = ROOT / ".venv-peer/bin/python"


def run_peer(out: Path, pattern: str) -> tuple[Measurement, set[str]]:
    """Its cost, and the ids that it wrote, for the tests whose id starts with `pattern`."""
    if not _PYTHON.exists():
        raise BenchError("Arm's generator is not installed: run `make bench`")
    out.mkdir()
    selection = ("--framework", "tf", "--filter", f"test_tf_{pattern}")
    cost = measure([_PYTHON, "-P", ROOT / "bench/peer_launcher.py", *selection, "-o", out])
    # It writes test.json last, so a case that failed has none.
    ids = {path.parent.name.removeprefix("test_tf_") for path in out.glob("*/test.json")}
    print(f"  {'Arm':19} {len(ids):5} cases {cost}", flush=True)
    return cost, ids
