"""A suite and a report of each released format version. Never regenerate these files."""

from pathlib import Path

import pytest

from tests.support import read_json, write_ideal_results
from verif.suite import schema

RELEASED = Path(__file__).with_name("released")


@pytest.mark.parametrize("version", range(1, schema.FORMAT_VERSION + 1))
def test_it_still_opens_whole(version, cli, tmp_path):
    suite, report = RELEASED / f"{version}/suite", RELEASED / f"{version}/report.json"
    assert cli("verify", suite).out.startswith("OK: 3 cases")
    results = write_ideal_results(suite, tmp_path / "results")
    assert cli("check", suite, results, "--json", tmp_path / "now.json").status == 0
    then, now = schema.load("report", report.read_bytes(), report), read_json(tmp_path / "now.json")
    assert (then["suite"], then["counts"]) == (now["suite"], now["counts"])
