"""Every operator's models can be read back. CI does this for more cases, with the same tool."""

import pytest

from tools.read_back import COMPOSED, FORMATS, READ, is_readable_in_principle, outcomes
from verif.generate.model.layer import readers_of
from verif.ops import family_of, operator_named, operator_names, table_cases

READABLE = [name for name in operator_names() if family_of(name) != "control"]
"""A subgraph, or a variable that several nodes share, is no layer."""


@pytest.mark.parametrize("format_name", FORMATS)
def test_every_node_that_we_write_has_a_reader(format_name):
    written = {node for op in READABLE for node in operator_named(op).names_in(format_name)}
    written.discard("Constant")  # It is an initializer by another name, and never a layer.
    assert written - {node for node, _ in readers_of(format_name)} == set()


# No layer has a complex tensor, as TFLite's RFFT2D does, or a length that comes at run time.
@pytest.mark.parametrize("op", [x for x in READABLE if x != "rfft2d" and "_window" not in x])
def test_a_plain_case_is_read_as_it_was_written(op):
    cases = [case for case in table_cases(op) if is_readable_in_principle(case)]
    plain = [case for case in cases if case.data == "distinct" and 20 < case.elements < 2000]
    assert {outcome for _, outcome, _ in outcomes((plain or cases)[:1])} <= {READ, COMPOSED}
