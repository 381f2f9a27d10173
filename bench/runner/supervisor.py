"""Keeps a worker alive, and turns its death or its silence into one point's failure."""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Self

from bench.compiler.sources import stamp_of
from bench.devices.choice import Target, driver_initialised
from bench.devices.profilers import profiler
from bench.engine.task import ENERGY_S, Outcome, Question, Task
from bench.errors import BenchError, SuiteError
from bench.model.records import Conditions
from bench.runner.worker.environment import worker_environment
from bench.runner.worker.handle import EXIT_LIMIT_S, POLL_S, PREPARATION_LIMIT_S, Worker
from bench.runner.worker.processes import ForkServer, Tool


class Supervisor:
    """An Executor. Its worker starts at once, so that it loads while the caller does something else."""

    def __init__(self, target: Target, tool: Tool | None = None, young: bool = False) -> None:
        """`young` says that this process has done little but start, so that a fork of it may be the first worker."""
        clone = young and not (tool or profiler() or driver_initialised()) and threading.active_count() == 1
        self.target = target
        self._tool = tool
        self._environment = worker_environment(target)
        self._server: ForkServer | None = None
        self._worker: Worker | None = Worker(target, self._environment, tool, None, clone)
        self._conditions: Conditions | None = None
        self._ahead: Task | None = None
        self._resting = False
        self.reads = self._worker.reads

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self.close(gently=failure is None)

    @property
    def conditions(self) -> Conditions:
        if self._conditions is None:
            self._ready()
        assert self._conditions
        return self._conditions

    def refresh(self) -> None:
        """Python cannot be relied on to load a module twice, so an edit takes a new worker.

        The worker itself sees to a folder that has other files.
        """
        if changed := [read for read in self.reads if stamp_of(read.path) != read.stamp and not read.path.is_dir()]:
            self.stop(gently=False)
            if any(read.package for read in changed):
                self._stop_server()
            self._start()
        elif self._ahead:
            self._finish_ahead()
            self.refresh()  # That task may have read more.
        elif self._worker and self._resting:
            if isinstance(answer := self._ask(self._worker, "wake"), Conditions):
                self._conditions = answer
            else:
                self.stop(gently=False)
                self._start()
        self._resting = False

    def rest(self) -> None:
        """Give back the GPU's memory until the next run. A card that takes one process at a time is let go."""
        self._finish_ahead()
        if self._worker and not (self._conditions and self._ask(self._worker, "rest")):
            self.stop(gently=False)
        self._resting = True

    def stop(self, gently: bool) -> None:
        """The next point starts a new worker."""
        worker, self._worker, self._ahead = self._worker, None, None
        if worker:
            worker.stop(gently and bool(self._conditions and self._conditions.profiler))

    def restart(self) -> None:
        self.stop(gently=False)

    def close(self, gently: bool = False) -> None:
        self.stop(gently)
        self._stop_server()

    def run(self, task: Task, then: Task | None = None, retry: bool = True) -> Outcome:
        if self._ahead and self._ahead.point is not task.point:
            self._finish_ahead()
        worker = self._ready()
        # NVIDIA's tools do not follow a fork.
        if not (self._server or self._tool or profiler()) and _needs_torch(task):
            self._server = ForkServer(self._environment)
        try:
            if not self._ahead:
                worker.activity.mark(running=False)
                worker.connection.send(task)
            self._ahead = then if then and worker.send_ahead(then) else None
            outcome = self._await(worker, task)
        except (EOFError, ConnectionError):
            outcome = worker.lost("crashed", worker.cause_of_death())
            if retry and -worker.process.wait() in (signal.SIGKILL, signal.SIGTERM):
                # No kernel sends these. If a scheduler is ending the whole job, the point must not be blamed.
                self.stop(gently=False)
                return self.run(task, retry=False)
        except BaseException:
            self.stop(gently=False)
            raise
        if outcome.status in ("crashed", "timeout"):
            self.stop(gently=outcome.status == "crashed")  # A CUDA context does not recover.
        return outcome

    def describe(self, question: Question) -> bytes:
        self.refresh()
        # What an earlier file has registered may be in this one's way.
        for last in (not self.reads, True):
            worker = self._ready()
            try:
                worker.connection.send(question)
                if isinstance(answer := worker.answer(PREPARATION_LIMIT_S), bytes):
                    return answer
                cause = f"it took over {PREPARATION_LIMIT_S} s"
            except SuiteError:
                if last:
                    raise
                cause = ""
            except (EOFError, ConnectionError):
                cause = worker.cause_of_death()
            self.stop(gently=False)
            self._conditions = None
            if cause:
                break
        raise SuiteError(f"{question.path.name} cannot be loaded: {cause}.")

    def _finish_ahead(self) -> None:
        """The worker is already running a task that is no longer wanted."""
        if self._ahead:
            self.run(self._ahead)

    def _start(self) -> Worker:
        self._worker, self._conditions = Worker(self.target, self._environment, self._tool, self._server), None
        self.reads = self._worker.reads
        return self._worker

    def _stop_server(self) -> None:
        server, self._server = self._server, None
        if server:
            server.stop()

    def _ready(self) -> Worker:
        worker = self._worker or self._start()
        if self._conditions is None:
            try:
                self._conditions = _opened(worker)
            except BenchError:
                self.stop(gently=False)  # The cause may pass, as a lack of memory does.
                raise
        return worker

    def _ask(self, worker: Worker, request: str) -> object:
        """None if the worker is gone."""
        with suppress(EOFError, ConnectionError):
            worker.connection.send(request)
            return worker.answer(EXIT_LIMIT_S)
        return None

    def _await(self, worker: Worker, task: Task) -> Outcome:
        timing = task.point.timing
        while True:
            match worker.answer(POLL_S):
                case Outcome() as outcome:
                    return outcome
                case Conditions() as conditions:
                    self._conditions = conditions
            elapsed_s, running, _ = worker.activity.read()
            if running and elapsed_s > timing.timeout + timing.sustain + task.energy * ENERGY_S:
                return worker.lost("timeout", f"still running after {timing.timeout:g} s; `timing.timeout` allows more")
            if not running and elapsed_s > PREPARATION_LIMIT_S:
                return Outcome("timeout", f"its inputs and reference took over {PREPARATION_LIMIT_S} s to make")


def _opened(worker: Worker) -> Conditions:
    try:
        answer = worker.answer(PREPARATION_LIMIT_S)
    except (EOFError, ConnectionError):
        raise BenchError(f"The device cannot be opened: {worker.cause_of_death()}.") from None
    if not isinstance(answer, Conditions):
        raise BenchError(f"The device did not answer within {PREPARATION_LIMIT_S} s. Check nvidia-smi.")
    return answer


def _needs_torch(task: Task) -> bool:
    return any(call.function.framework == "torch" for call in task.point.calls)


@contextmanager
def supervising(targets: Sequence[Target], young: bool = False) -> Iterator[list[Supervisor]]:
    with ExitStack() as stack:
        yield [stack.enter_context(Supervisor(target, young=young and len(targets) == 1)) for target in targets]
