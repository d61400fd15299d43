"""A script's last line, which tells whether anyone has edited it."""

import codecs
import hashlib

_START = "# Written by opverif shrink, checksum "


def sealed(script: str) -> str:
    return script + _seal(script.encode())


def is_untouched(content: bytes) -> bool:
    clean = content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    script = clean.rpartition(_START.encode())[0]
    return clean == script + _seal(script).encode()


def _seal(script: bytes) -> str:
    return f"{_START}{hashlib.sha256(script).hexdigest()[:16]}\n"
