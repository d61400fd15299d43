"""The lists of ids that `make smoke` writes."""

import pytest

from tools import choose_smoke
from verif.ops import operator_named, table_cases

OP = "logical_not"


@pytest.fixture
def smoke_list(tmp_path, monkeypatch):
    """Where the operator's list is looked for. It is absent."""
    operator_named(OP)
    path = tmp_path / "smoke" / f"{OP}.txt"
    for module in ("verif.ops", "tools.choose_smoke"):
        monkeypatch.setattr(f"{module}.smoke_list", lambda *_: path)
    return path


def tagged():
    return sorted(case.id for case in table_cases(OP) if "smoke" in case.tags)


def test_an_absent_list_tags_nothing_until_it_is_chosen(smoke_list):
    assert tagged() == []
    choose_smoke.rewrite(OP)
    assert tagged() == smoke_list.read_text().split() != []


def test_a_stale_id_is_one_line_whose_remedy_works(smoke_list, cli, tmp_path):
    choose_smoke.rewrite(OP)
    chosen = tagged()
    smoke_list.write_text("\n".join([*chosen, "logical_not_gone"]))
    refused = cli("--op", OP, "--no-witness", "-o", tmp_path / "out")
    refused.assert_error(2, f"(logical_not_gone): run `make smoke OP={OP}`")
    choose_smoke.rewrite(OP)
    assert tagged() == chosen
