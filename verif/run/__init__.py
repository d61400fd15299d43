"""Running a device on a suite. The names here are the public API (docs/devices.md)."""

from verif.core.errors import Refusal
from verif.run.job import Job
from verif.run.single import check_case, load_cases

__all__ = ["Job", "Refusal", "check_case", "load_cases"]
