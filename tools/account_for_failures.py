"""Takes a suite and a built-in device's JSON report. Fails unless every failure is a listed one."""

import json
import sys
from collections import Counter
from pathlib import Path

from verif.devices import RUNTIMES
from verif.ops import operator_named
from verif.suite.read import StoredCase, open_suite

UNEXPLAINED = "UNEXPLAINED"


def account(device: str, stored: StoredCase, cause: str) -> str:
    testimony = stored.witnesses[RUNTIMES[device].format]
    if cause == "refused" and testimony["status"] == "no_kernel":
        return "no kernel"
    defects = operator_named(stored.op).defects
    if any(defect.device == device and defect.applies(stored.case) for defect in defects):
        return "listed defect"
    print(f"{stored.id} fails with the cause {cause}")
    return UNEXPLAINED


def main(suite: str, report_file: str) -> int:
    report = json.loads(Path(report_file).read_bytes())
    stored = {case.id: case for case in open_suite(Path(suite)).select()}
    tally = Counter(
        account(report["device"], stored[case["id"]], case["cause"])
        if case["status"] in ("fail", "missing")
        else case["status"]
        for case in report["cases"]
    )
    print(f"{report['device']}: {', '.join(f'{n} {kind}' for kind, n in tally.most_common())}")
    return 1 if tally[UNEXPLAINED] or not tally["pass"] else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
