"""`opverif export SUITE --as LAYOUT -o DIR`"""

from argparse import Namespace
from pathlib import Path

from verif.cli.options import Parser, add_jobs, add_quiet, selection_from
from verif.cli.progress import progress
from verif.cli.stored import add_suite, open_selected
from verif.core.errors import InputError, require_known
from verif.export import LAYOUTS, layout_named
from verif.export.pipeline import export, summary
from verif.workers import LocalExecutor


def configure(parser: Parser) -> None:
    add_suite(parser)
    add = parser.add_argument
    layouts = f"one of {', '.join(LAYOUTS)}"
    add("--as", dest="layout", type=str.lower, required=True, metavar="LAYOUT", help=layouts)
    add("-o", "--output-dir", type=Path, required=True, metavar="DIR", help="the export's folder")
    add_jobs(parser)
    add_quiet(parser)


def execute(arguments: Namespace) -> int:
    name, out, formats = arguments.layout, arguments.output_dir, selection_from(arguments).formats
    require_known("layout", name, LAYOUTS)
    held = layout_named(name).formats
    if held and not set(formats) <= set(held):
        raise InputError(f"the {name} layout holds only {' and '.join(held)} models")
    if not held and len(formats) > 1:
        raise InputError(f"the {name} layout holds the answers of one format: give --format one")
    suite, _, cases = open_selected(arguments)
    executor = LocalExecutor(arguments.jobs)
    with progress("exporting", len(cases), arguments.quiet) as advance:
        index = export(suite, cases, name, formats, out, executor, advance)
    if not arguments.quiet:
        print("\n".join(summary(index, out)))
    return 0
