"""Progress on standard error: a bar on a terminal, a line per tenth in a log."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import count


@contextmanager
def progress(label: str, total: int, quiet: bool) -> Iterator[Callable[[], None]]:
    """Gives a function to call once per finished case."""
    if quiet:
        yield lambda: None
    elif sys.stderr.isatty() and find_spec("rich"):  # check.pyz goes without it.
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(label, total=total)
            yield lambda: bar.advance(task)
    else:
        finished = count(1)

        def advance() -> None:
            done = next(finished)
            if 10 * done // total > 10 * (done - 1) // total:
                print(f"{label}: {done}/{total} cases", file=sys.stderr, flush=True)

        yield advance


def tell(arguments: Namespace, line: str | None) -> None:
    if line and not arguments.quiet:
        print(line, file=sys.stderr)
