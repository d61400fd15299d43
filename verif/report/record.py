"""What a signed report must say about what was tested, against what, and when."""

import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime

from verif.suite.read import Suite


@dataclass(frozen=True)
class DeviceIdentity:
    """What the command knows of the device."""

    name: str | None = None
    """As the user gives it."""
    runner: str | None = None
    """The runtime, function or command that opverif ran the models with."""
    version: str | None = None


@dataclass(frozen=True)
class Record:
    device: DeviceIdentity
    date: str
    suite_releases: list[str]
    seeds: list[int]
    suite_digest: str
    selection: str
    """The options that chose the cases. It is empty if there were none."""


def record_of(suite: Suite, tested: DeviceIdentity, selection: str) -> Record:
    manifests = suite.headings
    lines = "".join(f"{digest}  {op}\n" for op, digest in sorted(suite.digests.items()))
    return Record(
        device=tested,
        date=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        suite_releases=sorted({manifest["version"] for manifest in manifests}),
        seeds=sorted({manifest["seed"] for manifest in manifests}),
        suite_digest=hashlib.sha256(lines.encode()).hexdigest(),
        selection=selection,
    )
