"""`opverif merge SHARD ... -o DIR`"""

from argparse import Namespace
from pathlib import Path

from verif.cli.options import Parser, add_quiet
from verif.suite.merge import merge
from verif.suite.read import open_suite


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("shards", type=Path, nargs="+", metavar="SHARD", help="a folder written with --shard")
    add("-o", "--output-dir", type=Path, default=Path("out"), metavar="DIR", help="default: out")
    add_quiet(parser)


def execute(arguments: Namespace) -> int:
    merged = merge([open_suite(path) for path in arguments.shards], arguments.output_dir)
    if not arguments.quiet:
        for op, manifest in merged.items():
            print(f"{arguments.output_dir / op}: {len(manifest['cases'])} cases")
    return 0
