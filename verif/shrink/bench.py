"""Building one case, running it on the device, and judging it as `run` would."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from verif.check.compare import Mismatch
from verif.check.examination import Terms, verdict_on
from verif.check.judge import Outcome, Verdict
from verif.check.results import read_outcome
from verif.core.case import Case
from verif.generate.build import build_case
from verif.run.job import Files, Job, job_for
from verif.suite.disk import write_new
from verif.suite.read import StoredCase


@dataclass(frozen=True)
class Unwritten(StoredCase):
    """A case whose files are in memory."""

    contents: Files = field(default_factory=dict)

    @classmethod
    def of(cls, case: Case, formats: Sequence[str], contents: Files) -> "Unwritten":
        witnesses = {name: {"status": "skipped"} for name in formats}
        return cls(
            Path(), case.op, case.id, case.dtype, list(case.tags), {}, witnesses, contents=contents
        )

    def read(self, name: str) -> bytes:
        return self.contents[name]


@dataclass(frozen=True)
class Trial:
    case: Case
    stored: StoredCase
    outcome: Outcome | None
    """None if the device left none that can be read, as after a crash."""
    verdict: Verdict

    @property
    def has_wrong_values(self) -> bool:
        return bool(self.verdict.mismatches)

    @property
    def worst(self) -> Mismatch | None:
        return max(self.verdict.mismatches, key=lambda each: each.relative, default=None)


@dataclass
class Bench:
    terms: Terms
    build: Callable[[Case], StoredCase | None]
    """Gives None for a case that cannot be built."""
    execute: Callable[[Job], Files]
    restart: Callable[[], None] = lambda: None
    """Gives the next run a new process."""
    runs: int = 0

    def run(self, stored: StoredCase, case: Case) -> Trial:
        self.runs += 1
        files = self.execute(job_for(stored, self.terms.format))
        with TemporaryDirectory(prefix="opverif-") as results:
            Path(results, stored.id).mkdir()
            for name, content in files.items():
                write_new(Path(results, stored.id, name), content)
            outcome = read_outcome(stored, Path(results))
        if isinstance(outcome, Verdict):
            return Trial(case, stored, None, outcome)
        return Trial(case, stored, outcome, verdict_on(stored, outcome, self.terms))


def built_in_memory(seed: int, formats: Sequence[str], case: Case) -> Unwritten:
    """It loads the formats' libraries, and so belongs in a worker."""
    built = build_case(case, seed, formats)
    return Unwritten.of(case, list(built.models), built.files())
