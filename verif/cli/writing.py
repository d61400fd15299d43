"""The options that add to a device file."""

from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from verif.check.examination import Judged, Terms
from verif.cli.options import Parser
from verif.cli.progress import tell
from verif.core.errors import InputError
from verif.run.waivers import append_waivers
from verif.suite.report_file import require_outside


def add_write_waivers(parser: Parser) -> None:
    explanation = "add today's failures to the device file"
    parser.add_argument("--write-waivers", action="store_true", help=explanation)


def existing_device_file(arguments: Namespace) -> Path | None:
    """Only a file that is to be written to may be absent."""
    path: Path | None = arguments.device_file
    if not (arguments.write_waivers or getattr(arguments, "write_capabilities", False)):
        return path
    if path is None:
        what = "waivers" if arguments.write_waivers else "capabilities"
        raise InputError(f"--write-{what} needs --device-file")
    require_outside(path, arguments.suite)
    return path if path.exists() else None


def write_waivers(arguments: Namespace, verdicts: Iterable[Judged], terms: Terms) -> None:
    count = append_waivers(arguments.device_file, verdicts, terms)
    advice = "; each holds once you replace its reason" if count else ""
    tell(arguments, f"{arguments.device_file}: added waivers for {count} cases{advice}")
