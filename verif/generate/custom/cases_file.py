"""Reading a cases file."""

from pathlib import Path

from verif.core.case import Case
from verif.core.dag import GRAPH
from verif.core.errors import InputError, one_line
from verif.core.limits import TOML_SIZE_LIMIT, parse_toml, read_to_limit
from verif.generate.custom.entries import case_of_entry
from verif.generate.custom.validation import blaming, in_lower_case, require_schema
from verif.suite.schema import Document, schema_document

GIVEN_BYTES_LIMIT = 2**29
"""Of all the values that one file gives, which are held until its suite is written."""


def read_cases_file(path: Path, seed: int) -> list[Case]:
    content = read_to_limit(path, TOML_SIZE_LIMIT)
    with blaming(str(path)):
        return _cases(in_lower_case(parse_toml(content)), path.parent, seed)


def _cases(document: Document, folder: Path, seed: int) -> list[Case]:
    schema = schema_document("cases")
    # Entries are validated one by one, so that each error can name its operator.
    listed = schema["properties"]["cases"] | {"items": {"type": "object"}}
    require_schema(schema | {"properties": {"cases": listed}}, document)
    cases: dict[str, tuple[int, Document, Case]] = {}
    given = 0
    for number, entry in enumerate(document["cases"], 1):
        with blaming(f"entry {number} ({one_line(entry.get('op', 'no op'), 60)})"):
            kind = f"#/definitions/{_definition_for(entry)}"
            require_schema({"definitions": schema["definitions"], "$ref": kind}, entry)
            case = case_of_entry(entry, folder, seed)
            # Some file systems ignore letter case.
            earlier, same, _ = cases.setdefault(case.id.lower(), (number, entry, case))
            if earlier != number and ("id" in entry or "id" in same):
                raise InputError(f"entry {earlier} has the id {case.id} too")
            given += sum(values.nbytes for values in case.values.values())
            if given > GIVEN_BYTES_LIMIT:
                raise InputError(
                    f"the file's values are past the limit of {GIVEN_BYTES_LIMIT} bytes"
                )
    return [case for _, _, case in cases.values()]


def _definition_for(entry: Document) -> str:
    if str(entry.get("op", "")).lower() == GRAPH:
        return "graph_entry"
    if "nodes" in entry:
        raise InputError(f'only an entry with op = "{GRAPH}" has nodes')
    return "entry"
