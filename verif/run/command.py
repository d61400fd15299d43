"""Any executable as a device. It works on copies, in a temporary folder, and without a shell."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from verif.check.results import ANY_RESULT, CRASH_FILE, REFUSAL_FILE, TIMEOUT_FILE, result_files
from verif.core.case import input_name, output_name
from verif.core.errors import InputError, one_line, require_known
from verif.run.device import file_digest
from verif.run.job import Files, Job, crash_note, note
from verif.suite.case_file import CASE_FILE
from verif.suite.disk import write_new
from verif.suite.folder import Folder
from verif.suite.read import FILE_SIZE_LIMIT
from verif.workers.transcript import tail

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{(\w+)\}")
_NAMES = ("id", "case", "case_dir", "model", "format", "output_dir", "input_0", "output_0")
_LISTS = ("inputs", "outputs")
_SHELL_WORDS = {"|", "||", "&&", "<", ">", ">>", "2>&1"}
HIGHEST_ORDINARY_STATUS = 125
"""A shell's higher ones mean that a program did not start, or died of a signal."""


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    format: str | None
    timeout: float
    refusal_status: int | None
    folder: str
    """Where it runs."""

    @property
    def name(self) -> str:
        return shlex.join(self.words)

    def revision(self) -> str:
        return " ".join([*self._digests(), str(self.refusal_status)])

    def version(self) -> str | None:
        return f"sha256 {' '.join(digests)}" if (digests := self._digests()) else None

    def _digests(self) -> list[str]:
        """Of the program and, for an interpreter, its script."""
        paths = filter(None, (shutil.which(self.words[0]), *self.words[1:2]))
        readable = [path for path in paths if os.path.isfile(path) and os.access(path, os.R_OK)]
        return list(map(file_digest, readable))

    def __call__(self, job: Job) -> Files:
        with TemporaryDirectory(prefix="opverif-", ignore_cleanup_errors=True) as scratch:
            given, made, log = (Path(scratch, name) for name in ("case", "output", "log"))
            given.mkdir()
            made.mkdir()
            for name, content in job.files.items():
                write_new(given / name, content)
            try:
                words = filled_words(self.words, job, given, made)
            except KeyError as absent:
                return note(CRASH_FILE, f"the case has no {absent.args[0]} for the command")
            status = self._execute(words, log)
            with log.open("rb") as printed:
                return self._collect(status, Folder(made), tail(printed))

    def _execute(self, words: list[str], log: Path) -> int | None:
        """The exit status, or None after a time-out."""
        with log.open("wb") as stream, _process_group() as group:
            try:
                return subprocess.run(
                    words,
                    cwd=self.folder,
                    stdin=subprocess.DEVNULL,
                    stdout=stream,
                    stderr=stream,
                    process_group=group,
                    timeout=self.timeout,
                ).returncode
            except subprocess.TimeoutExpired:
                return None
            except OSError as error:
                raise InputError(f"cannot start {words[0]}: {error.strerror}") from None

    def _collect(self, status: int | None, made: Folder, log: str) -> Files:
        if status is None:
            return note(TIMEOUT_FILE, f"no result after {self.timeout:g} s", log)
        if status == self.refusal_status:
            return note(REFUSAL_FILE, log.strip())
        try:
            names = result_files(made)
            files = {key: made.read(name, FILE_SIZE_LIMIT) for key, name in names.items()}
        except (InputError, OSError) as error:
            return note(CRASH_FILE, one_line(error), log)
        refused = REFUSAL_FILE in files and 0 <= status <= HIGHEST_ORDINARY_STATUS
        if refused or (files and status == 0):
            return files
        if status < 0:
            summary = f"the command died: {signal.strsignal(-status)}"
        elif status:
            summary = f"the command exited with status {status}"
        else:
            summary = f"the command wrote no {ANY_RESULT}"
        return crash_note(summary, log)


def parse_command(
    text: str, format_name: str | None, timeout: float, refusal_status: int | None
) -> Command:
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InputError(f"cannot split --command into words: {error}") from None
    if not words or not shutil.which(words[0]):
        raise InputError(f"--command must begin with a program: cannot run {''.join(words[:1])!r}")
    for word in words:
        if word in _SHELL_WORDS:
            raise InputError(f"--command is run without a shell: put {word!r} in a script")
        for name in filter(None, _PLACEHOLDER.findall(word)):
            require_known("placeholder", re.sub(r"_(0|[1-9]\d*)$", "_0", name), _NAMES + _LISTS)
            if name in _LISTS and word != f"{{{name}}}":
                raise InputError(f"{{{name}}} stands for several words, so it must stand alone")
            if name in ("model", "format") and format_name is None:
                raise InputError(f"{{{name}}} needs --format")
    return Command(tuple(words), format_name, timeout, refusal_status, os.getcwd())


def filled_words(words: tuple[str, ...], job: Job, given: Path, made: Path) -> list[str]:
    pairs = zip(job.operand_files, job.case.operands, strict=True)
    fed = [name for name, spec in pairs if not spec.constant]
    inputs = {input_name(index): given / name for index, name in enumerate(fed)}
    outputs = {
        name: made / f"{name}.npy" for name in map(output_name, range(len(job.case.outputs)))
    }
    values = {
        "id": job.case.id,
        "case": given / CASE_FILE,
        "case_dir": given,
        "model": given / (job.model_file or ""),
        "format": job.format,
        "output_dir": made,
        **inputs,
        **outputs,
    }
    lists = {"{inputs}": inputs, "{outputs}": outputs}
    filled: list[str] = []
    for word in words:
        if word in lists:
            filled += map(str, lists[word].values())
        else:
            filled.append(_PLACEHOLDER.sub(lambda m: str(values[m[1]]) if m[1] else m[0][0], word))
    return filled


@contextmanager
def _process_group() -> Iterator[int]:
    """A group that is killed when the block ends, even by this process being killed.

    Its leader waits for the pipe from this process to close.
    """
    watch = "import os; os.read(0, 1); os.killpg(0, 9)"
    words = [sys.executable, "-IS", "-c", watch]
    with subprocess.Popen(words, stdin=subprocess.PIPE, process_group=0) as leader:
        try:
            yield leader.pid
        finally:
            os.killpg(leader.pid, signal.SIGKILL)
