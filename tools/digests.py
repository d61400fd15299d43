"""Holds a default suite against the committed digest of each operator, or rewrites those."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from verif.cli import guarded
from verif.cli.options import Parser, names_of
from verif.core.case import FORMATS
from verif.core.errors import InputError, spelt_as_known
from verif.core.selection import Selection
from verif.generate.plan import Request
from verif.ops import operator_names
from verif.suite.manifest import make_manifest
from verif.suite.read import open_suite
from verif.suite.report_file import replace_file
from verif.suite.schema import Document

_HEADER = "# operator, cases, manifest digest. `make digests` writes this; see docs/releases.md."
_ROW = re.compile(r"(\w+)\s+(\d+)\s+([0-9a-fA-F]{64})")
_ADVICE = """
To see what changed, generate the operator before and after, and run `opverif diff BEFORE AFTER`.
If every change is meant, run `make digests OP={ops}` and commit {file}."""
Rows = dict[str, tuple[int, str]]


def main() -> int:
    parser = Parser(prog="tools/digests.py", description=__doc__)
    add = parser.add_argument
    add("action", choices=("check", "write"))
    add("suite", type=Path, help="generated with no option that changes its cases")
    add("--op", type=names_of("operator"), default=["all"], help="operators (default: all)")
    add("--file", type=Path, default=Path(__file__).resolve().parent.parent / ".ci/digests.txt")
    arguments = parser.parse_args()
    held, found = _read(arguments.file), _measure(arguments.suite)
    ops = {*operator_names(), *held, *found}
    if "all" not in arguments.op:
        ops = {spelt_as_known("operator", op, ops) for op in arguments.op}
    if absent := sorted(ops.intersection(operator_names()).difference(found)):
        raise InputError(
            f"{arguments.suite} has no suite for {', '.join(absent)}: "
            "generate all operators, or name some"
        )

    changes = dict(_changes(sorted(ops), held, found))
    for op, change in changes.items():
        print(f"{op}: {change}")
    if arguments.action == "write":
        rows = {op: row for op, row in held.items() if op not in ops}
        _write(arguments.file, rows | {op: row for op, row in found.items() if op in ops})
    elif changes:
        named = ",".join(changes) if changes.keys() <= found.keys() else "all"
        print(_ADVICE.format(ops=named, file=arguments.file))
        return 1
    print(f"OK: {arguments.file} has the digests of {len(ops.intersection(found))} operators")
    return 0


def _changes(ops: list[str], held: Rows, found: Rows) -> Iterator[tuple[str, str]]:
    for op in ops:
        if op not in held:
            yield op, "missing from the digests"
        elif op not in found:
            yield op, "had a digest, but is no operator any more"
        elif held[op] != found[op]:
            yield op, f"changed; it had {held[op][0]} cases and has {found[op][0]}"


def _measure(path: Path) -> Rows:
    request = Request(Selection(formats=FORMATS))
    usual = _options(
        make_manifest("", request.seed, request.selection, request.random_shapes, {}, ())
    )
    rows = {}
    for folder, manifest in open_suite(path).manifests.items():
        for name, value in _options(manifest).items():
            if value != usual.get(name):
                raise InputError(f"{folder} is not the default suite: it has {name} {value}")
        rows[manifest["op"]] = len(manifest["cases"]), manifest["digest"]
    return rows


def _options(manifest: Document) -> Document:
    options = {"seed": manifest["seed"], **manifest["selection"]}
    return {key: list(each) if isinstance(each, tuple) else each for key, each in options.items()}


def _read(path: Path) -> Rows:
    rows: Rows = {}
    lines = path.read_text("utf-8-sig", "replace").splitlines() if path.exists() else []
    for number, line in enumerate(map(str.strip, lines), 1):
        if line in ("", _HEADER):
            continue
        match = _ROW.fullmatch(line)
        if not match or match[1] in rows:
            raise InputError(f"{path}, line {number}: not the one digest of an operator")
        rows[match[1]] = int(match[2]), match[3].lower()
    return rows


def _write(path: Path, rows: Rows) -> None:
    lines = [_HEADER, *(f"{op} {count} {digest}" for op, (count, digest) in sorted(rows.items()))]
    replace_file(path, "".join(f"{line}\n" for line in lines).encode())


if __name__ == "__main__":
    sys.exit(guarded(main))
