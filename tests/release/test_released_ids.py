"""Users' waivers and filters name cases by id, so a released id stays."""

import lzma
import sys

from tests.ops.support import cases_of
from tests.release.selections import LONE_CASE, write_suite
from tools import keep_ids
from verif.ops import operator_names


def test_the_tables_have_every_released_id():
    released = keep_ids.released_ids()
    assert LONE_CASE in released
    lost = sorted(released.difference(*map(cases_of, operator_names())))
    assert not lost, "\n".join([f"the tables have lost {len(lost)} released ids:", *lost])


def test_a_release_adds_its_ids_and_removes_none(tmp_path, monkeypatch):
    suite = write_suite(
        tmp_path / "out",
        random_shapes=1,
        ops=("split",),
        pattern="^split_9x2_f32_count3_opset13$|_f32.*_random0$",
    )
    assert any(suite.glob("split/*_random0"))
    file = tmp_path / "ids.txt.xz"
    file.write_bytes(lzma.compress(b"tile_of_an_earlier_release\n"))
    monkeypatch.setattr(keep_ids, "IDS_FILE", file)
    monkeypatch.setattr(sys, "argv", ["keep_ids", str(suite)])
    assert keep_ids.main() == 0
    assert keep_ids.released_ids() == {LONE_CASE, "tile_of_an_earlier_release"}
