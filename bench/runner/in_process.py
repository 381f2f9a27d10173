"""Running tasks in this process, where a debugger can reach them. There is no timeout, and a crash ends the context."""

from collections.abc import Collection
from contextlib import nullcontext

from bench.devices.choice import Target, open_device
from bench.engine.engine import Engine
from bench.engine.task import FileRead, Outcome, Task
from bench.model.records import Conditions


class InProcess:
    """It serves one run, and stores nothing, so it keeps no track of files."""

    reads: Collection[FileRead] = ()

    def __init__(self, target: Target) -> None:
        self.target = target
        self.device = open_device(target)
        self.engine = Engine(self.device, nullcontext)

    @property
    def conditions(self) -> Conditions:
        return self.device.conditions()

    def refresh(self) -> None:
        pass

    def restart(self) -> None:
        pass

    def run(self, task: Task, then: Task | None = None) -> Outcome:
        return self.engine.run(task)
