"""One run: which earlier results stand, and getting the rest from the device."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from verif.check.results import TIMEOUT_FILE
from verif.check.run_record import Record
from verif.core.errors import InputError
from verif.run.command import Command
from verif.run.device import Device
from verif.run.job import Files, crash_note, job_for, note
from verif.run.store import Store
from verif.suite.read import StoredCase
from verif.suite.signals import uninterrupted
from verif.workers import Executor, Lost

_COMMAND_GRACE = 60.0
"""A command keeps its own time, and must be left to clean up and save its log."""


@dataclass(frozen=True)
class Session:
    store: Store
    device: Device
    record: Record
    case_ids: frozenset[str]
    waiting: Sequence[StoredCase]
    outdated: frozenset[str]
    """The cases whose earlier results must go."""
    remark: str | None

    def execute(self, executor: Executor, timeout: float, advance: Callable[[], None]) -> None:
        timeout = worker_timeout(self.device, timeout)
        jobs = (job_for(stored, self.device.format) for stored in self.waiting)
        begun = False
        with closing(executor.map(self.device, jobs, timeout)) as finished:
            for job, files in finished:
                if isinstance(files, Lost):
                    files = breakdown(files)
                with uninterrupted():
                    # Not sooner: a device that cannot even be loaded costs no earlier result.
                    if not begun:
                        self._begin()
                        begun = True
                    self.store.save(job.case.id, files)
                advance()
        if not begun:
            self._begin()
        self._record(set(self.record.unfinished) - self.case_ids)

    def _begin(self) -> None:
        self.store.discard(self.outdated)
        self._record(set(self.record.unfinished) | self.case_ids)

    def _record(self, unfinished: set[str]) -> None:
        self.store.write_record(replace(self.record, unfinished=sorted(unfinished)))


def worker_timeout(device: Device, timeout: float) -> float:
    return timeout + _COMMAND_GRACE if isinstance(device, Command) else timeout


def breakdown(lost: Lost) -> Files:
    """The result of a case whose worker was lost."""
    if lost.timed_out:
        return note(TIMEOUT_FILE, lost.reason, lost.printed)
    return crash_note(lost.reason, lost.printed)


def plan_session(
    store: Store,
    device: Device,
    digests: Mapping[str, str],
    cases: Sequence[StoredCase],
    restart: bool,
) -> Session:
    """Changes nothing on disk."""
    record = Record(device.name, device.format, dict(digests), device.revision())
    earlier, remark = store.read_record(), None
    case_ids = frozenset(stored.id for stored in cases)
    touched = case_ids
    conflict = earlier.conflict(record) if earlier else store.case_ids() and "an unknown run"
    if conflict and not restart:
        raise InputError(
            f"{store.path} holds results of {conflict}: "
            "choose another folder with -o, or discard them with --restart"
        )
    if conflict:
        touched |= store.case_ids()
    elif earlier:
        record.digests = earlier.digests | record.digests
        record.inputs, record.models = earlier.inputs, earlier.models
        if earlier.revision == record.revision:
            record.unfinished = earlier.unfinished
        elif not restart and case_ids.intersection(earlier.unfinished):
            remark = "starting over: the device has changed since the interrupted run"
    record.note_given(cases)
    for case_id in sorted(touched):
        store.require_ours(case_id)

    kept = set() if restart else set(filter(store.is_settled, case_ids & set(record.unfinished)))
    if kept == case_ids:
        kept = set()  # Nothing is left to resume, so these cases are being asked for again.
    if kept:
        remark = f"resuming: {len(kept)} of {len(cases)} results are kept; --restart discards them"
    waiting = [stored for stored in cases if stored.id not in kept]
    return Session(store, device, record, case_ids, waiting, touched - kept, remark)
