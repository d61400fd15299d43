"""Holds a default suite against the committed digest of each operator, or rewrites those."""

import sys
from collections.abc import Iterator
from pathlib import Path

from verif.cli import guarded
from verif.cli.options import Parser, names_of
from verif.core.errors import InputError, spelt_as_known
from verif.ops import operator_names
from verif.suite.digests import DIGESTS_FILE, Digests, OperatorDigest, dump_digests, parse_digests
from verif.suite.read import open_suite
from verif.suite.release import unusual_options
from verif.suite.report_file import replace_file
from verif.suite.verify import require_sound

_SHIPPED = Path(__file__).resolve().parent.parent / "verif/suite" / DIGESTS_FILE
_ADVICE = """
To see what changed, generate the operator before and after, and run `opverif diff BEFORE AFTER`.
If every change is meant, run `make digests OP={ops}` and commit {file}."""


def main() -> int:
    parser = Parser(prog="tools/digests.py", description=__doc__)
    add = parser.add_argument
    add("action", choices=("check", "write"))
    add("suite", type=Path, help="generated with no option that changes its cases")
    add("--op", type=names_of("operator"), default=["all"], help="operators (default: all)")
    add("--file", type=Path, default=_SHIPPED)
    arguments = parser.parse_args()
    file = arguments.file
    held = parse_digests(file.read_bytes(), file) if file.exists() else {}
    found = _measure(arguments.suite)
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
        rows |= {op: row for op, row in found.items() if op in ops}
        replace_file(file, dump_digests(rows))
    elif changes:
        named = ",".join(changes) if changes.keys() <= found.keys() else "all"
        print(_ADVICE.format(ops=named, file=file))
        return 1
    print(f"OK: {file} has the digests of {len(ops.intersection(found))} operators")
    return 0


def _changes(ops: list[str], held: Digests, found: Digests) -> Iterator[tuple[str, str]]:
    for op in ops:
        if op not in held:
            yield op, "missing from the digests"
        elif op not in found:
            yield op, "had a digest, but is no operator any more"
        elif held[op].digest == found[op].digest and held[op] != found[op]:
            yield op, "has the same files, but another smoke subset or other tags"
        elif held[op] != found[op]:
            before, now = held[op].cases[None].size, found[op].cases[None].size
            yield op, f"changed; it had {before} cases and has {now}"


def _measure(path: Path) -> Digests:
    suite, digests = open_suite(path), {}
    for folder, manifest in suite.manifests.items():
        if options := unusual_options(manifest):
            raise InputError(f"{folder} is not the default suite: it has {', '.join(options)}")
        digests[manifest["op"]] = OperatorDigest.of(manifest)
    require_sound(suite)  # `verify` trusts the recorded hashes, so it cannot stand in here.
    return digests


if __name__ == "__main__":
    sys.exit(guarded(main))
