"""The `c` layout: a C99 header per case, and the comparison routine in `c_runtime/`."""

import hashlib
import re
import textwrap
from collections.abc import Iterable, Sequence
from importlib import resources

from verif.core.answer import Answer, Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.tensor import TensorSpec
from verif.export.layout import Exported, Files, Layout
from verif.export.parameters import (
    Parameter,
    case_parameters,
    expectation,
    exported_answers,
    notes_on,
    text_bytes,
)
from verif.suite.read import StoredCase

_RUNTIME = ("opverif.h", "opverif.c")
_LONGEST_STRING = 4095  # C99 promises no more.
_PER_LINE = 12


class _Header:
    """Collects a case's arrays, each defined before its use. Equal ones are defined once."""

    def __init__(self, symbol: str) -> None:
        self._symbol = symbol
        self._names: dict[tuple[str, str], str] = {}

    def definitions(self) -> str:
        return "".join(
            f"static {element} const {name}[] = {{\n    {body}\n}};\n"
            for (element, body), name in self._names.items()
        )

    def array(self, element: str, items: Iterable[str], per_line: int = 1) -> str:
        """An expression for the first item's address. C has no empty arrays."""
        words = list(items)
        rows = (", ".join(words[i : i + per_line]) for i in range(0, len(words), per_line))
        name = f"opverif_{len(self._names)}_{self._symbol}"
        return self._names.setdefault((element, ",\n    ".join(rows)), name) if words else "NULL"

    def counted(self, element: str, items: Iterable[str]) -> str:
        rows = list(items)
        return f"{len(rows)}, {self.array(element, rows)}"

    def integers(self, values: Iterable[int], element: str = "int64_t") -> str:
        # The lowest value has no literal: its magnitude is too large for every signed type.
        words = ("INT64_MIN" if value == -(2**63) else str(value) for value in values)
        return self.array(element, words, _PER_LINE)

    def elements(self, values: Array, dtype: DType) -> str:
        """Floats are given as their bits, which no compiler rounds."""
        bits, flat = 8 * values.itemsize, values.reshape(-1)
        if dtype.storage.kind == "i":
            return self.integers(flat.tolist(), f"int{bits}_t")
        words = map(hex if dtype.is_float else str, flat.view(f"<u{values.itemsize}").tolist())
        return self.array(f"uint{bits}_t", words, _PER_LINE)

    def text(self, content: bytes) -> str:
        letters = list(map(_letter, content))
        if len(letters) <= _LONGEST_STRING:
            return f'"{"".join(letters)}"'
        return self.array("char", [*(f"'{letter}'" for letter in letters), "0"], _PER_LINE)

    def tensor(self, spec: TensorSpec, values: Array | None = None) -> str:
        data = "NULL" if values is None else self.elements(values, spec.dtype)
        shape = f"{len(spec.shape)}, {self.integers(spec.shape)}"
        return f"{{OPVERIF_{spec.dtype.plain.upper()}, {shape}, {spec.size}, {data}}}"

    def expected(self, expected: Expected, spec: TensorSpec) -> str:
        intervals = (
            f"{{{self.elements(lower, spec.dtype)}, {self.elements(upper, spec.dtype)}}}"
            for lower, upper in expected.accepted
        )
        values = self.elements(expected.values, spec.dtype)
        return f"{{{values}, {self.counted('opverif_interval', intervals)}}}"

    def answer(self, answer: Answer, specs: Sequence[TensorSpec]) -> str:
        outputs = self.array("opverif_expected", map(self.expected, answer.outputs, specs))
        return f"{{{self.text(text_bytes(answer.name))}, {outputs}}}"

    def parameter(self, entry: Parameter) -> str:
        name, kind, values = entry
        lists = (
            self.integers(values if kind == "int" else ()),
            self.array("double", map(repr, values if kind == "real" else ()), _PER_LINE),
            self.array("const char *", map(self.text, values if kind == "text" else ())),
        )
        return f"{{{self.text(text_bytes(name))}, {len(values)}, {', '.join(lists)}}}"


def _case_header(case: Case, operands: Arrays, answers: Sequence[Answer], expect: str) -> bytes:
    symbol = _symbol(case.id)
    header = _Header(symbol)
    fields = ",\n".join(
        [
            header.text(text_bytes(case.id)),
            header.text(text_bytes(case.op)),
            f"OPVERIF_EXPECT_{expect.upper()}",
            header.counted("opverif_tensor", map(header.tensor, case.operands, operands)),
            header.counted("opverif_tensor", map(header.tensor, case.outputs)),
            header.counted("opverif_answer", (header.answer(a, case.outputs) for a in answers)),
            header.counted("opverif_parameter", map(header.parameter, case_parameters(case))),
        ]
    )
    body = (
        f'#include "../opverif.h"\n\n{header.definitions()}\n'
        f"static const opverif_case opverif_case_{symbol} = {{\n"
        f"{textwrap.indent(fields, '    ')}\n}};\n"
    )
    return _guarded(f"OPVERIF_CASE_{symbol}", body)


def _letter(byte: int) -> str:
    """Nothing that could end a literal or start a trigraph is left as it is."""
    return chr(byte) if re.fullmatch(rb"[\w .+-]", bytes([byte])) else f"\\{byte:03o}"


def _symbol(case_id: str) -> str:
    """The id itself, if C allows that."""
    symbol = re.sub(r"\W", "_", case_id, flags=re.ASCII)
    digest = hashlib.sha256(case_id.encode()).hexdigest()[:8]
    return symbol if symbol == case_id else f"{symbol}_{digest}"


def _guarded(guard: str, body: str) -> bytes:
    return f"#ifndef {guard}\n#define {guard}\n\n{body}\n#endif\n".encode()


def _export_case(stored: StoredCase, formats: tuple[str, ...]) -> Exported:
    case, answers = stored.case, exported_answers(stored, formats)
    header = _case_header(case, stored.operands(), answers, expectation(case, formats))
    return Exported({f"cases/{stored.id}.h": header}, notes_on(answers))


def _largest(specs: Iterable[TensorSpec]) -> int:
    return max([1, *(spec.size * spec.dtype.storage.itemsize for spec in specs)])


def _shared_files(exported: Sequence[StoredCase]) -> Files:
    cases = [stored.case for stored in exported]
    operands = (spec for case in cases for spec in case.operands)
    outputs = (spec for case in cases for spec in case.outputs)
    lines = [
        *(f'#include "cases/{case.id}.h"' for case in cases),
        "",
        f"#define OPVERIF_CASE_COUNT {len(cases)}",
        f"#define OPVERIF_MOST_OUTPUTS {max(1, *(len(case.outputs) for case in cases))}",
        f"#define OPVERIF_LARGEST_OPERAND_BYTES {_largest(operands)}",
        f"#define OPVERIF_LARGEST_OUTPUT_BYTES {_largest(outputs)}",
        "",
        "static const opverif_case *const opverif_cases[OPVERIF_CASE_COUNT] = {",
        *(f"    &opverif_case_{_symbol(case.id)}," for case in cases),
        "};\n",
    ]
    runtime = resources.files(__package__) / "c_runtime"
    files = {name: (runtime / name).read_bytes() for name in _RUNTIME}
    return files | {"opverif_cases.h": _guarded("OPVERIF_CASES_H", "\n".join(lines))}


LAYOUT = Layout(_export_case, _shared_files)
