"""`opverif merge SHARD ... -o DIR`"""

from argparse import Namespace
from pathlib import Path

from verif.cli.options import Parser, add_quiet, add_suite_output
from verif.suite.merge import merge
from verif.suite.read import open_suite


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("shards", type=Path, nargs="+", metavar="SHARD", help="a folder written with --shard")
    add_suite_output(parser)
    add_quiet(parser)


def execute(arguments: Namespace) -> int:
    shards = [open_suite(path) for path in arguments.shards]
    merged = merge(shards, arguments.output_dir, may_drop=arguments.replace)
    if not arguments.quiet:
        for op, manifest in merged.items():
            print(f"{arguments.output_dir / op}: {len(manifest['cases'])} cases")
    return 0
