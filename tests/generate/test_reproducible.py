import os

from tests.support import CASE, generate_here, run_process, snapshot

PATTERN = r"_1x4x4x4_.*half1_scale2|_f16_.*half1.*_special$|_f32_bilinear_align0_half0_.*_random0$"


def test_case_folders_depend_on_no_option_but_seed_and_formats(tmp_path):
    def generate(name, hash_seed, *options):
        words = ("--op", "resize", "-q", "-o", tmp_path / name, *options)
        finished = run_process(*words, env=os.environ | {"PYTHONHASHSEED": hash_seed})
        assert finished.status == 0, finished
        files = snapshot(tmp_path / name / "resize")
        return files.pop("manifest.json"), files

    options = ("--filter", PATTERN, "--random-shapes", 1)
    manifest, whole = generate("a", "1", *options, "-j", 1)
    assert generate("other folder é", "2", *options, "-j", 2) == (manifest, whole)

    quick = ("-j1", "--no-witness")
    first, second = (generate(i, "3", *options, *quick, "--shard", f"{i}/2")[1] for i in "12")
    assert not first.keys() & second.keys()
    assert first | second == whole

    _, few = generate("b", "4", "--filter", f"{CASE}$|_random0$", "--random-shapes", 2, *quick)
    shared = few.keys() & whole.keys()
    assert f"{CASE}/model.onnx" in shared and any("random0" in name for name in shared)
    assert all(few[name] == whole[name] for name in shared)


def test_the_seed_changes_the_data(tmp_path, small_suite):
    name = f"resize/{CASE}/input_0.npy"
    assert snapshot(generate_here(tmp_path, seed=-1))[name] != snapshot(small_suite)[name]
