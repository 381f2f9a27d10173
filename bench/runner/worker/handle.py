"""The supervisor's end of one worker process."""

import os
import pickle
import signal
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing import Pipe

from bench.devices.choice import Target
from bench.engine.task import FileRead, Outcome, Task
from bench.errors import BenchError
from bench.model.status import Status
from bench.runner.worker.activity import Activity
from bench.runner.worker.processes import Clone, Forked, ForkServer, Tool, kill_group, spawn_worker

# For starting, filling inputs and making a reference: none of that counts against a point's own timeout.
PREPARATION_LIMIT_S = 900
EXIT_LIMIT_S = 30
POLL_S = 0.05
AHEAD_BYTES = 2**15
SIGNAL_CAUSES = {
    signal.SIGSEGV: "an illegal address",
    signal.SIGBUS: "an illegal address",
    signal.SIGFPE: "an integer division by zero",
    signal.SIGABRT: "a failed assert or an abort",
    signal.SIGKILL: "perhaps the host ran out of memory",
}


class Worker:
    """`reads` are the files that it has reported reading."""

    def __init__(
        self,
        target: Target,
        environment: Mapping[str, str],
        tool: Tool | None,
        server: ForkServer | None,
        clone: bool = False,
    ) -> None:
        self.connection, theirs = Pipe()
        lifeline, self._lifeline = os.pipe()
        self.activity = Activity()
        self.reads: list[FileRead] = []
        descriptors = (theirs.fileno(), lifeline, self.activity.descriptor)
        forked: Forked | Clone | None = server.fork(descriptors) if server else None
        if clone:
            forked = Clone(descriptors, environment, (self.connection.fileno(), self._lifeline))
        self.process = forked or spawn_worker(descriptors, environment, tool)
        theirs.close()
        os.close(lifeline)
        os.close(self.activity.descriptor)
        with suppress(ConnectionError):  # Waiting for its answer will show why it has ended.
            self.connection.send((target, environment))

    def send_ahead(self, task: Task) -> bool:
        """Only what fits the connection's buffer, since the worker may hang and never read it."""
        data = pickle.dumps(task)
        with suppress(ConnectionError):  # Waiting for the task before it will show why the worker has ended.
            if len(data) <= AHEAD_BYTES:
                self.connection.send_bytes(data)
                return True
        return False

    def answer(self, timeout_s: float) -> object:
        """Its next answer, or None if there is none in time. Raises EOFError if it has ended."""
        deadline = time.monotonic() + timeout_s
        while time.monotonic() < deadline:
            if not self.connection.poll(POLL_S):
                # A tool's helpers may keep the connection open.
                if self.process.poll() is not None and not self.connection.poll():
                    raise EOFError
                continue
            match message := self.connection.recv():
                case FileRead(path, digest=None):
                    self.reads[:] = [read for read in self.reads if read.path != path]
                case FileRead():
                    self.reads.append(message)
                case BenchError():
                    raise message
                case _:
                    return message
        return None

    def stop(self, gently: bool) -> None:
        """A gentle stop lets a profiler write out what it has."""
        if gently:
            with suppress(OSError):
                self.connection.send("exit")
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(PREPARATION_LIMIT_S)
        kill_group(self.process.pid)
        os.close(self._lifeline)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(EXIT_LIMIT_S)
        self.connection.close()

    def lost(self, status: Status, cause: str) -> Outcome:
        """Names the inputs that the kernel was running on, unless they were the declared ones."""
        return Outcome(status, "; ".join(filter(None, [cause, self.activity.read()[2]])))

    def cause_of_death(self) -> str:
        code = self.process.wait()
        if code >= 0:
            return f"the worker exited with code {code}"
        name = signal.Signals(-code)
        return f"the worker died of {name.name}" + (f": {SIGNAL_CAUSES[name]}" if name in SIGNAL_CAUSES else "")
