"""Adds the case ids of a release's suite to those that later releases must keep."""

import lzma
import sys
from pathlib import Path

from verif.cli import guarded
from verif.cli.options import Parser
from verif.core.selection import RANDOM_TAG
from verif.suite.read import open_suite
from verif.suite.report_file import replace_file

IDS_FILE = Path(__file__).resolve().parent.parent / "tests/release/released_ids.txt.xz"


def released_ids() -> set[str]:
    return set(lzma.decompress(IDS_FILE.read_bytes()).decode().split())


def main() -> int:
    parser = Parser(prog="tools/keep_ids.py", description=__doc__)
    parser.add_argument("suite", type=Path, help="an operator's folder, or a folder of those")
    cases = open_suite(parser.parse_args().suite).select()
    held = released_ids()
    # A random shape's id depends on the seed, and is in no table.
    ids = held | {stored.id for stored in cases if RANDOM_TAG not in stored.tags}
    replace_file(IDS_FILE, lzma.compress("".join(f"{each}\n" for each in sorted(ids)).encode()))
    print(f"{IDS_FILE} has {len(ids)} ids, of which {len(ids - held)} are new")
    return 0


if __name__ == "__main__":
    sys.exit(guarded(main))
