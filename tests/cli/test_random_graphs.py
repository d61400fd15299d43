"""`--random-graphs`. Graphs around relu keep the tables' graphs, which are slow to list, out."""

import pytest

from tests.support import InProcess, read_json, snapshot
from verif.suite.manifest import narrowing_options
from verif.suite.release import unusual_options

AROUND = ("--op", "relu", "--tag", "graph", "--random-graphs")
QUICKLY = ("--format", "onnx", "--dtype", "i32", "--no-witness", "-q")


@pytest.fixture(autouse=True)
def in_process(monkeypatch):
    monkeypatch.setattr("verif.cli.generate.executor_from", lambda *_: InProcess())


def listed(cli, *words):
    finished = cli(*words, "--list")
    assert finished.status == 0, finished
    return finished.out.split()


def test_a_graph_depends_on_the_seed_and_its_index_and_all_fit_the_type(cli):
    four = listed(cli, *AROUND, 4)
    assert [each.rpartition("_")[2] for each in four] == [f"random{at}" for at in range(4)]
    assert all("_relu_" in each for each in four)
    assert listed(cli, *AROUND, 2) == four[:2]
    assert listed(cli, *AROUND, 1, "--seed", 1) != four[:1]
    floats = listed(cli, *AROUND, 4, "--dtype", "f32")
    assert [each.split("_")[2] for each in floats] == ["f32"] * 4
    assert [each for each in four if each in floats] == [each for each in four if "_f32_" in each]


def test_workers_compose_the_same_graphs_and_shards_merge_to_them(cli, tmp_path, monkeypatch):
    whole, words = tmp_path / "whole", (*AROUND, 4, *QUICKLY)
    assert cli(*words, "-o", whole).status == 0
    manifest = read_json(whole / "graph/manifest.json")
    assert [entry["tags"] for entry in manifest["cases"]] == [["graph", "random"]] * 4
    assert "--op relu" in narrowing_options(manifest)
    assert "--random-graphs 4" in unusual_options(manifest)

    monkeypatch.setattr("verif.generate.random_graphs._BATCH", 3)
    for shard in "12":
        cli(*words, "--shard", f"{shard}/2", "-o", tmp_path / shard)
    assert cli("merge", *tmp_path.glob("[12]"), "-o", tmp_path / "merged").status == 0
    assert snapshot(tmp_path / "merged") == snapshot(whole)


def test_a_run_with_fewer_or_other_graphs_does_not_replace_a_suite(cli, tmp_path):
    def generate(*words):
        return cli(*AROUND, *words, *QUICKLY, "-o", tmp_path)

    assert generate(1).status == generate(2).status == 0
    generate(1, "--seed", 1).assert_error(2, "would drop 2 of the 2 cases")
    generate(2, "--op", "abs", "--seed", 1).assert_error(2, "would drop 2 of the 2 cases")
    assert generate(2, "--seed", 1).status == 0


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("--op relu --random-graphs 10001", "not between 0 and 10000"),
        ("--op conv2d --random-graphs 1 --dtype bool", "contains conv2d and has the type bool"),
        ("--cases a.toml --random-graphs 1", "cannot go with --cases"),
        ("--from-model a.onnx --random-graphs 1", "cannot go with --from-model"),
    ],
)
def test_bad_requests_get_one_line(cli, words, text):
    cli(*words.split(), "--list").assert_error(2, text)
