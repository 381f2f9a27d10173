"""Running tasks in this process, where a debugger can reach them. There is no timeout, and a crash ends the context."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext

from bench.devices.choice import Target, open_device
from bench.engine.engine import Engine
from bench.engine.task import FileRead, Outcome, Question, Task
from bench.errors import BenchError
from bench.model.records import Conditions
from bench.model.status import PointError
from bench.runner.worker.describing import answer

LOST = (
    "a kernel has crashed, and this process cannot use the GPU again. Restart Python; "
    "or put the suite in a file, since `bench run FILE` goes on after a crash"
)


class InProcess:
    """It keeps no track of files, so what it has measured is never resumed."""

    reads: Collection[FileRead] = ()

    def __init__(self, target: Target) -> None:
        self.target = target
        self.device = open_device(target)
        self.engine = Engine(self.device, nullcontext)
        self.lost = False

    @property
    def conditions(self) -> Conditions:
        return self.device.conditions()

    def refresh(self) -> None:
        pass

    def restart(self) -> None:
        pass

    def describe(self, question: Question) -> bytes:
        return answer(question)

    def run(self, task: Task, then: Task | None = None) -> Outcome:
        if self.lost:
            return Outcome("skipped", LOST)
        outcome = self.engine.run(task)
        try:
            self.device.synchronize()
        except PointError:
            self.lost = True
        return outcome


_kept: dict[str, InProcess] = {}


@contextmanager
def executor_here(target: Target) -> Iterator[InProcess]:
    """The same for each run on a device. It holds no arrays in between."""
    executor = _kept.get(repr(target)) or _kept.setdefault(repr(target), InProcess(target))
    if executor.lost:
        raise BenchError(f"Nothing can be run: {LOST}.")
    try:
        yield executor
    finally:
        if not executor.lost:
            executor.engine.release()
            executor.device.trim(everything=True)
