"""Where tasks are run: in a worker process (supervisor.py), or in this one (in_process.py)."""

from collections.abc import Collection
from typing import Protocol

from bench.devices.choice import Target
from bench.engine.task import FileRead, Outcome, Question, Task
from bench.model.records import Conditions


class Executor(Protocol):
    target: Target

    @property
    def conditions(self) -> Conditions:
        """As of the last task."""

    @property
    def reads(self) -> Collection[FileRead]:
        """What users' Python code had read by the end of the last task."""

    def refresh(self) -> None:
        """Before a run: forget all that came from a file which has changed since."""

    def restart(self) -> None:
        """Run the next task in a new process, where there is one to be had."""

    def describe(self, question: Question) -> bytes:
        """Import a Python suite's file, and give its Description, pickled. Raises SuiteError."""

    def run(self, task: Task, then: Task | None = None) -> Outcome:
        """`then` is the task that will be asked for next. It may start at once, so that the GPU does not wait."""
