"""Adding waivers for a run's failures to the end of a device file."""

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from verif.check.device_file import STALE_WAIVER
from verif.check.device_toml import parse_device_file
from verif.check.judge import Status, Verdict
from verif.core.errors import InputError, one_line
from verif.suite.read import StoredCase
from verif.suite.signals import uninterrupted


def append_waivers(path: Path, verdicts: Iterable[tuple[StoredCase, Verdict]]) -> int:
    """Returns the number of cases waived. Each waiver names its cases and their cause."""
    groups: dict[tuple[str, str | None], dict[str, Verdict]] = defaultdict(dict)
    for stored, verdict in verdicts:
        if verdict.status is Status.FAIL and verdict.cause != STALE_WAIVER:
            groups[stored.op, verdict.cause][stored.id] = verdict
    before = path.read_bytes() if path.exists() else b""
    text = "".join(_waiver(cause, failed) for (_, cause), failed in groups.items())
    if text and before and not before.endswith(b"\n"):
        text = f"\n{text}"
    addition = text.replace("\n", "\r\n" if b"\r\n" in before else "\n").encode()
    try:
        parse_device_file(before + addition)
    except InputError as error:
        raise InputError(f"cannot add [[waivers]] tables to {path}: {error}") from error
    path.parent.mkdir(parents=True, exist_ok=True)
    # Appending never rewrites the user's own text.
    with uninterrupted(), path.open("ab") as file:
        file.write(addition)
    return sum(map(len, groups.values()))


def _waiver(cause: str | None, failed: dict[str, Verdict]) -> str:
    example = one_line(next(iter(failed.values())).message, 200)
    reason = json.dumps(f"Not reviewed yet. The first case: {example}", ensure_ascii=False)
    ids = "".join(f'    "{case_id}",\n' for case_id in failed)
    return f'\n[[waivers]]\nreason = {reason}\ncause = "{cause}"\ncases = [\n{ids}]\n'
