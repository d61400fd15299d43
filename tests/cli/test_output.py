"""What a run shows on a terminal and in a log."""

import os
import pty
import re
import subprocess
from contextlib import suppress

from tests.support import COMMAND, SMALL, read_json, run_process


def test_a_log_has_plain_progress_a_summary_and_no_framework_noise(tmp_path):
    status, out, err = run_process("--op", "resize", "--filter", SMALL, "-o", tmp_path)
    assert status == 0
    lines = [line for line in err.splitlines() if not line.startswith("note: no tosa")]
    assert lines == [f"generating: {done}/8 cases" for done in range(1, 9)]

    first, *formats, last = out.splitlines()
    assert first == f"{tmp_path / 'resize'}: 8 cases"
    names = read_json(tmp_path / "resize/manifest.json")["selection"]["formats"]
    assert [line.split()[0] for line in formats] == names
    assert formats[1].split(maxsplit=1)[1] == "8 models; witness litert: agrees 6, refuses 2"
    size = sum(path.stat().st_size for path in tmp_path.glob("resize/*/*"))
    assert re.fullmatch(rf"wrote 8 cases, {size / 1e6:.1f} MB, in [\d.]+ s", last)


def test_a_terminal_has_a_bar(tmp_path):
    screen, terminal = pty.openpty()
    process = subprocess.Popen(
        [*COMMAND, "--op", "resize", "--format", "tflite", "--filter", SMALL, "-o", tmp_path],
        stdout=terminal,
        stderr=terminal,
        env={"TERM": "xterm", "COLUMNS": "100", "PYTHONUTF8": "1"},
    )
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # How Linux ends a terminal's output.
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    text = shown.decode()
    assert process.wait() == 0
    assert "━" in text and "8/8" in text and "wrote 8 cases" in text
    assert "generating:" not in text


def test_a_closed_pipe_is_not_an_error_message():
    reader, writer = os.pipe()
    os.close(reader)
    words = [*COMMAND, "--op", "resize", "--format", "tf", "--list"]
    done = subprocess.run(words, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
