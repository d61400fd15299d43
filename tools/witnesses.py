"""Fails if a witness of the suite crashed, or disagrees for a reason that no known defect gives."""

import sys
from pathlib import Path

from verif.cli import guarded
from verif.cli.options import Parser
from verif.suite.objections import objection_lines, objections
from verif.suite.read import open_suite


def main() -> int:
    parser = Parser(prog="tools/witnesses.py", description=__doc__)
    parser.add_argument("suite", type=Path, help="an operator's folder, or a folder of those")
    manifests = open_suite(parser.parse_args().suite).manifests.values()
    found = objections(entry for manifest in manifests for entry in manifest["cases"])
    print("\n".join(objection_lines(found)) or "OK: no witness crashed or disagrees")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(guarded(main))
