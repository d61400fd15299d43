"""Running tasks in other processes, because native runtimes print, hang and abort."""

from verif.workers.batches import in_batches
from verif.workers.executor import Executor, Lost
from verif.workers.local import LocalExecutor, available_cores
from verif.workers.process import activity
from verif.workers.resident import Resident

__all__ = [
    "Executor",
    "LocalExecutor",
    "Lost",
    "Resident",
    "activity",
    "available_cores",
    "in_batches",
]
