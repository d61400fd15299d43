"""What callers may expect, wherever their tasks run."""

from collections.abc import Callable, Generator, Hashable, Iterable
from dataclasses import dataclass
from typing import Protocol, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Lost:
    """Stands for the result of a task whose process died or ran out of time."""

    reason: str
    timed_out: bool = False
    activity: str | None = None
    """What the task was doing, if it had said so with `activity`."""
    printed: str = ""
    """The end of what the process printed during the task."""


class Executor(Hashable, Protocol):
    def map(
        self, function: Callable[[Task], Result], tasks: Iterable[Task], timeout: float
    ) -> Generator[tuple[Task, Result | Lost], None, None]:
        """Yield each task with its result as it finishes. A task's exception is raised here.

        Closing the generator stops all work. Unpickling `function` is not part of any task's time.
        """
        ...
