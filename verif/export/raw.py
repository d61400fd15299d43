"""The `raw` and `hex` layouts: a file per tensor, and parameters that `fscanf` can read."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from urllib.parse import quote

import numpy as np

from verif.core.answer import Answer
from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.export.layout import Exported, Files, Layout, in_folder
from verif.export.parameters import (
    Parameter,
    case_parameters,
    expectation,
    exported_answers,
    notes_on,
    parameter,
)
from verif.suite.case_file import operand_names
from verif.suite.read import StoredCase

Encoder = Callable[[Array, DType], bytes]


def hex_file(values: Array, dtype: DType) -> bytes:
    """One word per line, with every digit."""
    words = values.reshape(-1).view(f"<u{values.itemsize}").astype(f">u{values.itemsize}")
    text = (words.tobytes().hex("\n", values.itemsize) + "\n" * bool(values.size)).encode()
    lines = np.frombuffer(text, np.uint8).reshape(-1, 2 * values.itemsize + 1)
    digits = -(-dtype.bits // 4)
    return lines[:, -digits - 1 :].tobytes()


def _export_case(
    suffix: str, encode: Encoder, stored: StoredCase, formats: tuple[str, ...]
) -> Exported:
    case, answers = stored.case, exported_answers(stored, formats)
    dtypes = [spec.dtype for spec in case.operands]
    operands = zip(operand_names(case), stored.operands(), dtypes, strict=True)
    files = {
        f"{name}.{suffix}": encode(values, dtype)
        for name, values, dtype in (*operands, *_answer_arrays(case, answers))
    }
    lines = map(_line, [*_contents(case, answers, formats), *case_parameters(case)])
    files["parameters.txt"] = "".join(lines).encode()
    return Exported(in_folder(case.id, files), notes_on(answers))


def _answer_arrays(case: Case, answers: Sequence[Answer]) -> Iterator[tuple[str, Array, DType]]:
    for number, answer in enumerate(answers):
        prefix = f"answer_{number}_" if number else ""
        for index, (expected, spec) in enumerate(zip(answer.outputs, case.outputs, strict=True)):
            yield f"{prefix}expected_{index}", expected.values, spec.dtype
            for rank, interval in enumerate(expected.intervals):
                for side, limit in interval._asdict().items():
                    yield f"{prefix}{side}_{index}_{rank}", limit, spec.dtype


def _contents(
    case: Case, answers: Sequence[Answer], formats: tuple[str, ...]
) -> Iterator[Parameter]:
    yield parameter("case.op", case.op)
    yield parameter("case.expect", expectation(case, formats))
    yield parameter("case.operands", tuple(operand_names(case)))
    yield parameter("case.outputs", len(case.outputs))
    yield parameter("case.answers", len(answers))
    for number, answer in enumerate(answers):
        counts = tuple(len(expected.intervals) for expected in answer.outputs)
        yield parameter(f"answer_{number}.name", answer.name)
        yield parameter(f"answer_{number}.intervals", counts)


def _line(entry: Parameter) -> str:
    # Every text is one word, even an empty one.
    words = [quote(value or b"\0") if entry.kind == "text" else value for value in entry.values]
    return " ".join(map(str, [entry.name, entry.kind, len(words), *words])) + "\n"


def _case_list(cases: Sequence[StoredCase]) -> Files:
    return {"cases.txt": "".join(f"{stored.id}\n" for stored in cases).encode()}


RAW = Layout(partial(_export_case, "bin", lambda values, dtype: values.tobytes()), _case_list)
HEX = Layout(partial(_export_case, "hex", hex_file), _case_list)
