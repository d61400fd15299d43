"""Opening a model, which is a foreign file, and the data that it keeps beside it."""

import os
from functools import partial
from pathlib import Path

from verif.core.errors import InputError, one_line
from verif.core.limits import read_to_limit
from verif.core.model import MODEL_BYTES_LIMIT, Allowance, Model
from verif.formats import onnx_parser, tflite_parser

_OTHERWISE = "no TFLite or ONNX model, or a truncated or malformed one"


def open_model(path: Path, allowance: Allowance) -> Model:
    is_too_large = path.is_file() and path.stat().st_size > MODEL_BYTES_LIMIT
    content = b"" if is_too_large else read_to_limit(path, MODEL_BYTES_LIMIT)
    if is_too_large or len(content) > MODEL_BYTES_LIMIT:
        raise InputError(f"{path} is past the limit of {MODEL_BYTES_LIMIT:,} bytes")
    is_tflite = tflite_parser.is_tflite(content)
    try:
        if is_tflite:
            return tflite_parser.parse(content, allowance)
        return onnx_parser.parse(content, allowance, partial(_external, path.parent))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except Exception as error:  # Neither format's parser has an error class of its own.
        kind = "a truncated or malformed TFLite model" if is_tflite else _OTHERWISE
        raise InputError(f"{path} is {kind}: {one_line(error, 150)}") from error


def _external(folder: Path, location: str, offset: int, length: int) -> bytes:
    path, name = folder / location, repr(one_line(location, 100))
    if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder)):
        advice = ": replace the link with a copy" if path.is_symlink() else ""
        raise InputError(f"its external data {name} lies outside the model's folder{advice}")
    if not path.is_file():
        raise InputError(f"its external data {name} is not a file in the model's folder")
    if not 0 <= offset <= path.stat().st_size - length:
        raise InputError(f"its external data {name} is shorter than the model says")
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(length)
