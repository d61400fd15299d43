"""The two hardware examples, on part of their cases. `.ci/run` runs all of them."""

import shlex

import pytest

from tests.support import COMMAND, ROOT, run_process, system_tool

FEW = (
    "--no-witness -j 1 --filter '^resize_(1x5x9x1_f32|1x3x4x2_qi8|2x4x3x2_i8)_|_tosa_(rank3|level)'"
)


@pytest.mark.parametrize(
    ("example", "tool", "fault"),
    [
        ("c_kernel", "gcc", "negative_coordinate_truncated"),
        ("verilog_unit", "iverilog", "signed_read_as_unsigned"),
    ],
)
def test_it_passes_and_its_planted_bug_is_named(example, tool, fault, tmp_path):
    system_tool(tool)
    pytest.importorskip("tosa_tools")
    make = [system_tool("make"), "--silent", "-C", ROOT / "examples" / example]
    settings = [f"BUILD={tmp_path}", f"OPVERIF={shlex.join(COMMAND)}", f"ARGS={FEW}"]
    right = run_process(*settings, command=make)
    assert right.status == 0 and "\nPASS: " in right.out, right
    buggy = run_process(*settings, "BUG=1", command=make)
    assert buggy.status != 0 and f"fault: {fault}" in buggy.out, buggy
    if example == "c_kernel":
        on_device = buggy.out.split()[3]
        assert "on the device: 0 of" in right.out and f", {on_device} fail" in buggy.out
