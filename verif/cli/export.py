"""`opverif export [SUITE] --as LAYOUT -o DIR`"""

from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from verif.cli.options import (
    Parser,
    add_jobs,
    add_quiet,
    add_selection,
    integer_from,
    selection_from,
)
from verif.cli.progress import progress
from verif.cli.stored import open_selected
from verif.core.errors import InputError, require_known
from verif.export import LAYOUTS, layout_named
from verif.export.pipeline import export, require_replaceable, summary
from verif.suite.read import Suite
from verif.workers import LocalExecutor


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("suite", type=Path, nargs="?", help="without it, the selected cases are generated first")
    add_selection(parser)
    layouts = f"one of {', '.join(LAYOUTS)}"
    add("--as", dest="layout", type=str.lower, required=True, metavar="LAYOUT", help=layouts)
    add("-o", "--output-dir", type=Path, required=True, metavar="DIR", help="the export's folder")
    as_generating = "as when generating; a given suite must have been made with it"
    add("--seed", type=int, help=as_generating)
    add("--random-shapes", type=integer_from(0, 10_000), metavar="N", help=as_generating)
    add_jobs(parser)
    add_quiet(parser)


def execute(arguments: Namespace) -> int:
    name, formats = arguments.layout, selection_from(arguments).formats
    require_known("layout", name, LAYOUTS)
    held = layout_named(name).formats
    if held and not set(formats) <= set(held):
        raise InputError(f"the {name} layout holds only {' and '.join(held)} models")
    if not held and len(formats) > 1:
        raise InputError(f"the {name} layout holds the answers of one format: give --format one")
    require_replaceable(arguments.output_dir, arguments.suite)
    if arguments.suite is not None:
        return _export(arguments)
    with TemporaryDirectory(prefix="opverif-") as scratch:
        _generate(arguments, formats or held, scratch)
        return _export(Namespace(**vars(arguments) | {"suite": Path(scratch), "budget": None}))


def _generate(arguments: Namespace, formats: tuple[str, ...], folder: str) -> None:
    from verif.cli import generate

    generate.configure(parser := Parser())
    settings = vars(parser.parse_args(["--op", "all"]))
    settings |= {key: value for key, value in vars(arguments).items() if value not in (None, [])}
    settings |= {"format": formats, "output_dir": Path(folder)}
    generate.warn_of_objections(generate.write_suite(Namespace(**settings)))


def _export(arguments: Namespace) -> int:
    suite, selection, cases = open_selected(arguments)
    _require_generated_as_asked(suite, {stored.op for stored in cases}, arguments)
    out, executor = arguments.output_dir, LocalExecutor(arguments.jobs)
    with progress("exporting", len(cases), arguments.quiet) as advance:
        index = export(suite, cases, arguments.layout, selection.formats, out, executor, advance)
    if not arguments.quiet:
        print("\n".join(summary(index, out)))
    return 0


def _require_generated_as_asked(suite: Suite, ops: set[str], arguments: Namespace) -> None:
    for folder, manifest in suite.manifests.items():
        for option, asked, made in (
            ("--seed", arguments.seed, manifest["seed"]),
            ("--random-shapes", arguments.random_shapes, manifest["selection"]["random_shapes"]),
        ):
            if manifest["op"] in ops and asked not in (None, made):
                raise InputError(
                    f"{folder} was generated with {option} {made}: "
                    f"for {option} {asked}, name no suite and the cases are generated"
                )
