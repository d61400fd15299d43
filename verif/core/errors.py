"""Errors that reach the user as one line, and the ways a device can decline a model."""

import difflib
from collections.abc import Collection, Sequence


class VerifError(Exception):
    """Something failed or is missing."""

    exit_status = 1


class InputError(VerifError):
    """Bad usage or unreadable input."""

    exit_status = 2


class Refusal(Exception):
    """A device rejected a model."""


class NoKernel(Refusal):
    """A device rejected a model only because it does not implement it."""


def require_known(kind: str, name: str, known: Collection[str], also: Collection[str] = ()) -> None:
    """Raise an error that suggests the nearest name unless `name` is known.

    `also` are further spellings, which the error does not list.
    """
    if name in known or name in also:
        return
    nearest = difflib.get_close_matches(name, [*known, *also], n=1)
    choices = f"choose from {listing(sorted(known), 40)}"
    hint = f"did you mean '{nearest[0]}'?" if nearest else choices
    raise InputError(f"unknown {kind} {name!r}: {hint}")


def spelt_as_known(kind: str, name: str, known: Collection[str]) -> str:
    """The known name that differs from `name` in letter case at most."""
    name = next((each for each in known if each.lower() == name.lower()), name)
    require_known(kind, name, known)
    return name


def one_line(text: object, limit: int = 300) -> str:
    """Foreign text, such as a runtime's error, made safe to print as a single line."""
    words = " ".join(str(text)[: 20 * limit].split())
    line = "".join(letter if letter.isprintable() else "?" for letter in words)
    return line if len(line) <= limit else line[: limit - 3] + "..."


def listing(names: Sequence[str], limit: int | None = 8, separator: str = ", ") -> str:
    """The first few names, for a message."""
    shown = names[:limit]
    rest = len(names) - len(shown)
    return separator.join(shown) + (f" and {rest} more" if rest else "")
