"""What goes to a device and what comes back. Both are plain data, so no disk need be shared."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from verif.check.messages import reason_for_death
from verif.check.results import CRASH_FILE, REFUSAL_FILE
from verif.core.case import Case, output_name
from verif.core.dtypes import Array
from verif.core.errors import InputError, Refusal, one_line
from verif.suite import npy
from verif.suite.case_file import CASE_FILE, operand_entries
from verif.suite.read import StoredCase

Files = dict[str, bytes]
"""The content of a case's folder, by file name."""


class _NoFormat(InputError):
    pass


@dataclass(frozen=True)
class Job:
    """One case as a device sees it: without the expected values."""

    case: Case
    format: str | None
    files: Files
    model_file: str | None
    operand_files: tuple[str, ...]

    @property
    def model(self) -> bytes:
        if self.model_file is None:
            raise _NoFormat("the device reads job.model: name its format with --format")
        return self.files[self.model_file]

    @property
    def operands(self) -> list[Array]:
        """Inputs and embedded constants, in the operator's order."""
        return [npy.load(self.files[name], name).copy() for name in self.operand_files]

    @property
    def inputs(self) -> list[Array]:
        """What the model is fed, in graph order, one invocation after another."""
        return self.case.feeds(self.operands)

    @property
    def invocations(self) -> list[list[Array]]:
        """The inputs of each run of the one loaded model. Most cases have one."""
        return self.case.in_turns(self.inputs)


def job_for(stored: StoredCase, format_name: str | None) -> Job:
    operands = tuple(entry["file"] for entry in operand_entries(stored.document))
    model = stored.document["models"][format_name] if format_name else None
    files = {name: stored.read(name) for name in (CASE_FILE, model, *operands) if name}
    return Job(stored.case, format_name, files, model, operands)


def outputs_of(function: Callable[[Job], Any], job: Job) -> list[Array]:
    returned = function(job)
    outputs = list(returned) if isinstance(returned, list | tuple) else [returned]
    arrays = [np.asarray(values) for values in outputs]
    if not arrays or any(values.dtype.hasobject for values in arrays):
        raise TypeError(f"a device must return arrays, not {one_line(repr(returned), 80)}")
    return arrays


def files_from(function: Callable[[Job], Any], job: Job) -> Files:
    try:
        outputs = outputs_of(function, job)
    except Refusal as refusal:
        return note(REFUSAL_FILE, str(refusal))
    except _NoFormat:  # The command's mistake, and no failure of the device.
        raise
    except (Exception, SystemExit) as error:
        summary = f"{type(error).__name__}: {one_line(error)}"
        return note(CRASH_FILE, summary, traceback.format_exc())
    return {f"{output_name(index)}.npy": npy.dump(values) for index, values in enumerate(outputs)}


def crash_note(death: str, printed: str) -> Files:
    summary = ": ".join(filter(None, [death, reason_for_death(printed)]))
    return note(CRASH_FILE, summary, printed)


def note(name: str, summary: str, detail: str = "") -> Files:
    """A text file in place of outputs. Reports show the summary."""
    return {name: f"{summary}\n{detail}".encode(errors="replace")}
