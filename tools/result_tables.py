"""Rewrites the manual's tables of results from the reports of `make devices`.

A table stands between `<!-- results: NAME -->` and `<!-- end -->`, and has a row for each report
in the folder NAME.
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from verif.devices import RUNTIMES

DOCS = Path(__file__).resolve().parent.parent / "docs"
TABLE = re.compile(r"(<!-- results: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
STATUSES = {"Pass": "pass", "Tolerated": "tolerated", "Unproven": "unproven"}
FAILURES = ("Valid model refused", "Illegal model run", "Wrong result", "Crash or hang")
COLUMN_OF_CAUSE = {
    "refused": "Valid model refused",
    "not_refused": "Illegal model run",
    "crash": "Crash or hang",
    "timeout": "Crash or hang",
}


def table(folder: Path) -> Iterator[str]:
    yield f"| Device | {' | '.join([*STATUSES, *FAILURES])} |"
    yield "|---|" + "--:|" * (len(STATUSES) + len(FAILURES))
    for device in RUNTIMES:
        if (path := folder / f"{device}.json").exists():
            report = json.loads(path.read_bytes())
            causes = (case["cause"] for case in report["cases"] if case["status"] == "fail")
            failures = Counter(COLUMN_OF_CAUSE.get(cause, "Wrong result") for cause in causes)
            counts = [*map(report["counts"].get, STATUSES.values()), *map(failures.get, FAILURES)]
            cells = " | ".join(f"{count or 0:,}" for count in counts)
            yield f"| `{device}` {report['record']['device_version']} | {cells} |"


def main(reports: Path) -> None:
    def rewritten(old: re.Match) -> str:
        folder = reports / old[2]
        return "\n".join([old[1], *table(folder), "", old[3]]) if folder.is_dir() else old[0]

    for page in DOCS.glob("*.md"):
        page.write_text(TABLE.sub(rewritten, page.read_text()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
