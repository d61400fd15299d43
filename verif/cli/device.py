"""The options that name a live device, which `run` and `shrink` share."""

from argparse import ArgumentTypeError, Namespace

from verif.cli.declared import single_format
from verif.cli.options import Parser, integer_from
from verif.core.errors import InputError
from verif.devices import RUNTIMES
from verif.run.command import HIGHEST_ORDINARY_STATUS, parse_command
from verif.run.device import Device, device_named

_TIMEOUT = 300.0
_LONGEST_TIMEOUT = 2_000_000  # poll() takes milliseconds in 32 bits.


def add_device(parser: Parser) -> None:
    choose, add = (
        parser.add_mutually_exclusive_group(required=True).add_argument,
        parser.add_argument,
    )
    choose("--device", metavar="NAME", help=f"{', '.join(RUNTIMES)}, MODULE:NAME or an entry point")
    choose("--command", help="a program to run per case, such as 'sim {model} {inputs} {outputs}'")
    add(
        "--refusal-status",
        type=integer_from(1, HIGHEST_ORDINARY_STATUS),
        metavar="N",
        help="the exit status with which the command refuses a model",
    )
    add("--timeout", type=_seconds, metavar="SECONDS", help=f"per case (default: {_TIMEOUT:g})")


def timeout_from(arguments: Namespace) -> float:
    return float(arguments.timeout or _TIMEOUT)


def device_from(arguments: Namespace) -> Device:
    format_name, timeout = single_format(arguments), timeout_from(arguments)
    if arguments.command is not None:
        return parse_command(arguments.command, format_name, timeout, arguments.refusal_status)
    if arguments.refusal_status:
        raise InputError("--refusal-status needs --command")
    return device_named(arguments.device, format_name)


def _seconds(text: str) -> float:
    if not 0 < float(text) <= _LONGEST_TIMEOUT:
        raise ArgumentTypeError(f"{text} is not above 0 and at most {_LONGEST_TIMEOUT}")
    return float(text)
