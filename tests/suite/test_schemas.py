import json

import jsonschema
import numpy as np
import pytest

from tests.support import CASE, INTEGER_CASE, ROOT, SMALL, generate_here, read_json
from verif.generate.formats import usable_formats
from verif.suite.schema import newest_version

KINDS = ("case", "manifest", "report", "export")


def schema_of(kind):
    return read_json(ROOT / "schemas" / f"{kind}.schema.json")


def nodes(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for child in value if isinstance(value, list) else ():
        yield from nodes(child)


@pytest.mark.parametrize("kind", KINDS)
def test_schema_is_closed_described_and_versioned(kind):
    schema = schema_of(kind)
    jsonschema.Draft7Validator.check_schema(schema)
    assert "format_version" in schema["required"]
    assert schema["properties"]["format_version"]["enum"] == [*range(1, newest_version(kind) + 1)]
    for node in (node for node in nodes(schema) if node.get("type") == "object"):
        if "properties" in node:
            assert node["additionalProperties"] is False
        else:
            assert node["propertyNames"] and isinstance(node["additionalProperties"], dict)
        for name, field in node.get("properties", {}).items():
            while "$ref" in field:
                _, section, key = field["$ref"].split("/")
                field = schema[section][key]
            assert field.get("description"), name


def test_shared_definitions_agree():
    case, manifest = schema_of("case")["definitions"], schema_of("manifest")["definitions"]
    assert all(case[name] == manifest[name] for name in ("dtype", "format"))
    assert case["dtype"] in nodes(schema_of("report"))


def test_suites_validate(tmp_path):
    pattern = f"{SMALL}|_1x4x4x4_qi16_.*scale3|align0_half1.*_(special|zeropoint|nchw)$"
    formats, _ = usable_formats((), must_be_installed=True)
    folder = generate_here(tmp_path, pattern, formats=formats, witnessed=False) / "resize"
    manifest = read_json(folder / "manifest.json")
    jsonschema.validate(manifest, schema_of("manifest"))
    validator = jsonschema.Draft7Validator(schema_of("case"))
    for entry in manifest["cases"]:
        case = read_json(folder / entry["id"] / "case.json")
        validator.validate(case)
        assert {*case["models"], *case["no_model"]} == set(formats)
        assert {path.name for path in (folder / entry["id"]).iterdir()} == entry["files"].keys()


def test_reports_validate(small_suite, results, tmp_path, cli):
    def report():
        cli("check", small_suite, results, "--json", tmp_path / "report.json")
        document = json.loads((tmp_path / "report.json").read_text(), parse_constant=pytest.fail)
        jsonschema.validate(document, schema_of("report"))
        return document

    assert report()["verdict"] == "pass"
    np.save(results / CASE / "output_0.npy", np.full((1, 8, 8, 4), np.nan, np.float32))
    (results / INTEGER_CASE / "output_0.npy").unlink()
    assert {case["status"] for case in report()["cases"]} == {"pass", "fail", "missing"}
