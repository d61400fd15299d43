"""The commands that a report offers for one case."""

import shlex
from dataclasses import dataclass


@dataclass(frozen=True)
class Commands:
    program: tuple[str, ...] = ("opverif",)
    judging: tuple[str, ...] = ()
    """The `check` or `run` that made the report, without its selection and its reports."""
    shrinking: tuple[str, ...] = ()
    """The suite, and the options that name the device. It is empty without a live device."""

    def rerun(self, case_id: str) -> str:
        return shlex.join([*self.program, *self.judging, "--filter", only(case_id)])

    def shrink(self, case_id: str) -> str | None:
        if not self.shrinking:
            return None
        suite, *device = self.shrinking
        words = ["shrink", suite, case_id, *device, "-o", f"shrunk/{case_id}"]
        return shlex.join([*self.program, *words])


def only(case_id: str) -> str:
    """A filter for that case alone."""
    return f"^{case_id.replace('.', '[.]')}$"
