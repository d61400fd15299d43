"""Which formats this installation can write."""

from verif.core.errors import InputError
from verif.core.formats import FORMATS
from verif.devices import WITNESSES

_OPTIONAL = "tosa"


def usable_formats(
    requested: tuple[str, ...], must_be_installed: bool
) -> tuple[tuple[str, ...], str | None]:
    """The formats to write, and a note if the default had to leave out the optional one."""
    formats, note = requested or FORMATS, None
    if not requested and WITNESSES[_OPTIONAL].missing_package():
        formats = tuple(name for name in FORMATS if name != _OPTIONAL)
        note = f"note: no {_OPTIONAL} models, because the `{_OPTIONAL}` extra is not installed"
    for name in formats if must_be_installed else ():
        if package := WITNESSES[name].missing_package():
            remedy = f"the `{name}` extra" if name == _OPTIONAL else "it"
            raise InputError(
                f"format {name} needs the Python package {package}: "
                f"install {remedy}, or choose other formats with --format"
            )
    return formats, note
