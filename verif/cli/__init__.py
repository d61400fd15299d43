"""The command line. Each command is a module with `configure(parser)` and `execute(arguments)`."""

import errno
import io
import os
import signal
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from importlib import import_module

from verif import __version__
from verif.core.errors import VerifError, one_line, require_known
from verif.core.garbage import collect_garbage_rarely
from verif.suite.signals import uninterrupted

COMMANDS = {
    "verify": "test a suite's schemas, hashes and completeness",
    "check": "judge a device's results against a suite",
    "run": "execute a suite on a device, then check the results",
    "shrink": "reduce a failing case on a device, and write a script that shows it",
    "faults": "show which known faults a suite catches",
    "export": "write a suite in the layout that another harness reads",
    "diff": "list what got worse between two reports, or how two suites differ",
    "merge": "join the shards of a run into one suite",
}
_BROKEN_PIPE_STATUS = 141
"""As a shell reports SIGPIPE, which Windows lacks."""
_NO_ROOM = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)


def main(argv: Sequence[str] | None = None) -> int:
    return guarded(partial(dispatch, list(sys.argv[1:] if argv is None else argv)))


def guarded(command: Callable[[], int]) -> int:
    """Run a command, turning what a user can cause into one line and an exit status."""
    # Unwinding, as for Ctrl-C, lets a terminated run clean up.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    collect_garbage_rarely()
    if isinstance(sys.stdout, io.TextIOWrapper):  # Users' text may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return command()
    except VerifError as error:
        return _fail(error, error.exit_status)
    except ModuleNotFoundError as error:
        remedy = "install it or, in a checkout, run `make`"
        return _fail(f"the Python package {error.name} is missing: {remedy}", 2)
    except ImportError as error:
        return _fail(f"a Python package cannot be loaded: {error}", 2)
    except BrokenPipeError:
        _drop_output()
        return _BROKEN_PIPE_STATUS
    except OSError as error:
        if error.filename is None and error.errno in _NO_ROOM and _output_fails():
            _drop_output()
            return _fail(f"cannot write to standard output: {error.strerror}", 1)
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else error, 1)
    except MemoryError:
        return _fail("out of memory", 1)
    except KeyboardInterrupt:
        return _fail("interrupted", 128 + signal.SIGINT)


def dispatch(words: list[str], program: str = "opverif") -> int:
    # Imported here so that a missing package or an early Ctrl-C gets its one line. NumPy would
    # turn an interrupted import into a page of advice.
    with uninterrupted():
        from verif.cli.options import Parser

    if words and not words[0].startswith("-"):
        name = words.pop(0)
        require_known("command", name, COMMANDS)
        parser = Parser(prog=f"{program} {name}", description=COMMANDS[name])
    else:
        name = "generate"
        parser = Parser(
            prog="opverif",
            description="Generate conformance vectors for ML operators.",
            epilog=f"other commands, each with its own --help:{command_listing()}",
        )
        parser.add_argument("--version", action="version", version=f"opverif {__version__}")
    command = import_module(f"{__name__}.{name}")
    command.configure(parser)
    status: int = command.execute(parser.parse_args(words))
    sys.stdout.flush()
    return status


def command_listing(names: Iterable[str] = COMMANDS) -> str:
    return "".join(f"\n  {name:8} {COMMANDS[name]}" for name in names)


def _output_fails() -> bool:
    try:
        print(flush=True)
    except OSError:
        return True
    return False


def _drop_output() -> None:
    """Or Python would fail once more, as it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: object, status: int) -> int:
    print(f"opverif: {one_line(message, 2000)}", file=sys.stderr)
    return status
