"""Where the cases of a command are worked on: `-j` and `--scheduler`."""

import sys
from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable
from importlib.util import find_spec

from verif.cli.options import Parser, add_jobs
from verif.core.errors import InputError
from verif.suite.signals import uninterrupted
from verif.workers import Executor, LocalExecutor, available_cores


def add_executor(parser: Parser) -> None:
    add_jobs(parser)
    parser.set_defaults(jobs=None)  # This machine's cores are no limit for a cluster.
    parser.add_argument(
        "--scheduler",
        type=_address,
        metavar="ADDRESS",
        help="use a Dask cluster, such as tcp://host:8786; -j then limits the cases at a time",
    )


def executor_from(arguments: Namespace, prepare: Callable[[], None] | None = None) -> Executor:
    """`prepare` is for worker processes on other machines."""
    if arguments.scheduler is None:
        return LocalExecutor(arguments.jobs or available_cores())
    if find_spec("distributed") is None:
        raise InputError("--scheduler needs Dask: install the `dask` extra")
    with uninterrupted():
        from verif.workers.cluster import ClusterExecutor

    def tell(line: str) -> None:
        if not arguments.quiet:
            print(line, file=sys.stderr, flush=True)

    return ClusterExecutor(arguments.scheduler, arguments.jobs, tell, prepare)


def _address(text: str) -> str:
    host, _, port = text.strip().rstrip("/").rpartition(":")
    if not host.rpartition("/")[2] or not port.isdecimal() or not 0 < int(port) < 2**16:
        raise ArgumentTypeError(f"{text!r} is not an address such as tcp://host:8786")
    return f"{host}:{port}"
