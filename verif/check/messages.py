"""A device's own words: finding the line that matters, and telling whether two say the same."""

import re
from itertools import accumulate

from verif.core.errors import one_line

_COMPLAINT = re.compile(
    r"panicked at|assert(ion)?\b.*fail|check failed|(?<!non-)\bfatal\b|terminate called",
    re.IGNORECASE,
)
_PYTHON_TRACEBACK = "Traceback (most recent call last)"
_KEPT_LINES = 12
_PARTICULARS = re.compile(
    r"""\S*[/\\]\S*            # a path
      | \w+\.[a-z]{1,3}:\d+\S*  # a file and a line
      | "[^"]*" | '[^']*'
      | \[[-\d\s.,\[\]]+      # a list of numbers, which a cut message may never close
      | \b[A-Z][A-Z_]+\b       # an operator's or a type's name
      | -?\w*\d[\w.]*""",
    re.VERBOSE,
)
_END_OF_CLAUSE = re.compile(r"(?<=[;.]) ")
_TELLING_WORDS = 4


def last_words(printed: str) -> list[str]:
    """Of all that a program printed before it died: from its first complaint on, or the end."""
    lines = [one_line(line) for line in printed.splitlines() if line.strip()]
    start = _first_complaint(lines)
    return lines[-_KEPT_LINES:] if start is None else lines[start : start + _KEPT_LINES]


def reason_for_death(printed: str) -> str:
    """The one line of that which says most. It is empty if nothing was printed."""
    lines = last_words(printed)
    if _first_complaint(lines) is None or _PYTHON_TRACEBACK in printed:
        return one_line("".join(printed.strip().splitlines()[-1:]))
    # Rust and C++ give the place or the exception's class first, and the reason on the next line.
    is_preamble = lines[0].endswith(":") or lines[0].startswith("terminate called")
    return lines[1] if is_preamble and len(lines) > 1 else lines[0]


def masked(message: str) -> str:
    """The opening clause, without what differs from case to case: numbers, paths, names, lists."""
    # What follows tends to trace the callers. But "Compilation failed." says nothing yet.
    openings = accumulate(_END_OF_CLAUSE.split(one_line(message)), "{} {}".format)
    clause = next((each for each in openings if len(each.split()) >= _TELLING_WORDS), message)
    return re.sub(r",*#([ ,x]*#)*", "#", _PARTICULARS.sub("#", one_line(clause).rstrip(";.")))


def _first_complaint(lines: list[str]) -> int | None:
    return next((index for index, line in enumerate(lines) if _COMPLAINT.search(line)), None)
