"""Rewrites the `smoke` lists of the named operators, or of all."""

import sys
from pathlib import Path

from verif.diagnose.cover import choose_smoke
from verif.ops import family_of, operator_named, operator_names, smoke_list
from verif.workers import LocalExecutor, Lost, available_cores


def rewrite(op: str) -> str:
    cases = operator_named(op).cases()
    ids = choose_smoke(cases)
    path = Path(str(smoke_list(family_of(op), op)))
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{each}\n" for each in ids))
    elements = sum(case.elements for case in cases if case.id in ids)
    return f"{len(ids)} of {len(cases)} cases, {elements} elements"


if __name__ == "__main__":
    names = ",".join(sys.argv[1:]).split(",")
    ops = operator_names() if names in (["all"], [""]) else [operator_named(n).name for n in names]
    for op, result in LocalExecutor(available_cores()).map(rewrite, ops, 3600):
        if isinstance(result, Lost):
            sys.exit(f"{op}: {result.reason}")
        print(f"{op}: {result}")
