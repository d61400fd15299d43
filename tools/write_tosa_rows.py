"""Rewrites verif/formats/tosa_rows.toml from the file `tosa.xml` of a TOSA specification.

usage: write_tosa_rows.py PATH/tosa.xml
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

TABLE = Path(__file__).resolve().parent.parent / "verif/formats/tosa_rows.toml"
HEADING = "# TOSA's operators and their types. Written by tools/write_tosa_rows.py."


def table(specification: Element) -> Iterator[str]:
    version = specification.find("version").attrib
    yield HEADING
    yield f'version = "{version["major"]}.{version["minor"]}.{version["patch"]}"'
    yield "\n[extensions]"
    for extension in specification.iter("profile_extension"):
        profiles = [each.text for each in extension.iter("profile_supported")]
        yield f"{extension.get('name')} = {json.dumps(profiles)}"
    for operator in specification.iter("operator"):
        yield f"\n[operators.{operator.findtext('name')}]"
        yield from entries(operator)


def entries(operator: Element) -> Iterator[str]:
    places = typed_places(operator)
    yield f"places = {json.dumps(list(places.values()))}"
    for position, argument in enumerate(arguments(operator, "input")):
        if argument.find("ctc_remove") is not None:
            yield f"constant_inputs.{argument.get('name')} = {position}"
    for row in operator.iter("typesupport"):
        types = " ".join(our_name(row.get(variable)) for variable in places)
        choices = [sorted(each.attrib.values(), reverse=True) for each in row.iter("op_profile")]
        yield f'rows."{types}" = {json.dumps(choices)}'


def typed_places(operator: Element) -> dict[str, str]:
    """Where a node shows each type of a row. One that it does not show follows from the rest."""
    shown = {}
    for category in ("input", "output"):
        for position, argument in enumerate(arguments(operator, category)):
            shown.setdefault(argument.get("tensor-element-type"), f"{category} {position}")
    if "out_t" in shown:
        shown["out_t"] = "output 0"
    for attribute in arguments(operator, "attribute"):
        if attribute.get("name") == "acc_type":
            shown["acc_t"] = "acc_type"
        if attribute.get("name") == "initial_value":  # A variable is taken for its own output.
            shown[attribute.get("tensor-element-type")] = "output 0"
    variables = [each.get("name") for each in operator.iter("type")]
    return {variable: place for variable, place in shown.items() if variable in variables}


def arguments(operator: Element, category: str) -> list[Element]:
    return [each for each in operator.iter("argument") if each.get("category") == category]


def our_name(tosa_type: str) -> str:
    return tosa_type.removesuffix("_t").replace("fp", "f")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    TABLE.write_text("\n".join(table(ElementTree.parse(sys.argv[1]).getroot())) + "\n")
