"""Keeps a worker alive, and turns its death or its silence into one point's failure."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Self

from bench.devices.choice import Target
from bench.engine.points import Outcome
from bench.errors import BenchError
from bench.records import Conditions
from bench.runner.activity import Activity
from bench.runner.messages import Task

# For starting, filling inputs and making a reference: none of that counts against a point's own timeout.
PREPARATION_LIMIT_S = 900
EXIT_LIMIT_S = 30
POLL_S = 0.05
STDERR = 2
# Blocking launches would put the host inside every sample. The others would change what fp32 and TF32 mean.
IGNORED_VARIABLES = ("CUDA_LAUNCH_BLOCKING", "CUPY_TF32", "NVIDIA_TF32_OVERRIDE", "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE")
SIGNAL_CAUSES = {
    signal.SIGSEGV: "an illegal address",
    signal.SIGBUS: "an illegal address",
    signal.SIGFPE: "an integer division by zero",
    signal.SIGABRT: "a failed assert or an abort",
    signal.SIGKILL: "perhaps the host ran out of memory",
}


def python_path() -> dict[str, str]:
    """The variable that lets another Python process import whatever this one can."""
    return {"PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)}


class Worker:
    def __init__(self, target: Target, wrapper: Sequence[str]) -> None:
        self.connection, theirs = Pipe()
        lifeline, self._lifeline = os.pipe()
        environment = {name: value for name, value in os.environ.items() if name not in IGNORED_VARIABLES}
        # Precompiled headers halve the time of the dozens of small kernels that CuPy builds on a first run.
        environment = {"CUPY_NVRTC_USE_PCH": "1"} | environment | python_path()
        if target.emulated:
            environment["CUDA_VISIBLE_DEVICES"] = ""  # A callable must not hand the emulator's arrays to a real GPU.
        self.activity = Activity()
        descriptors = (theirs.fileno(), lifeline, self.activity.descriptor)
        # Its own process group keeps Ctrl-C for the supervisor. What kernels print is not data, so it goes to stderr.
        self.process = subprocess.Popen(
            [*wrapper, sys.executable, "-P", "-m", "bench.runner.worker", *map(str, descriptors)],
            stdin=subprocess.DEVNULL,
            stdout=STDERR,
            pass_fds=descriptors,
            env=environment,
            process_group=0,
        )
        theirs.close()
        os.close(lifeline)
        os.close(self.activity.descriptor)
        self.connection.send(target)

    def stop(self, gently: bool) -> None:
        """A gentle stop lets a profiler write out what it has."""
        if gently:
            with suppress(OSError, subprocess.TimeoutExpired):
                self.connection.send(None)
                self.process.wait(EXIT_LIMIT_S)
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(EXIT_LIMIT_S)
        self.connection.close()
        os.close(self._lifeline)

    def lost(self, status: str, cause: str) -> Outcome:
        """Names the inputs that the kernel was running on, unless they were the declared ones."""
        return Outcome(status, "; ".join(filter(None, [cause, self.activity.read()[2]])))

    def cause_of_death(self) -> str:
        code = self.process.wait()
        if code >= 0:
            return f"the worker exited with code {code}"
        name = signal.Signals(-code)
        return f"the worker died of {name.name}" + (f": {SIGNAL_CAUSES[name]}" if name in SIGNAL_CAUSES else "")


class Supervisor:
    """The worker starts at once, so that it loads while the caller does something else.

    `wrapper` is the command of a tool that the worker runs under.
    """

    def __init__(self, target: Target, wrapper: Sequence[str] = ()) -> None:
        self.target = target
        self._wrapper = wrapper
        self._worker: Worker | None = Worker(target, wrapper)
        self._conditions: Conditions | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self.stop(gently=failure is None)

    @property
    def conditions(self) -> Conditions:
        """As of the last point."""
        return self._conditions or self._ready()[1]

    def stop(self, gently: bool) -> None:
        """The next point starts a new worker."""
        worker, self._worker = self._worker, None
        if worker:
            worker.stop(gently and bool(self._conditions and self._conditions.profiler))

    def _ready(self) -> tuple[Worker, Conditions]:
        if self._worker is None:
            self._worker, self._conditions = Worker(self.target, self._wrapper), None
        if self._conditions is None:
            try:
                if not self._worker.connection.poll(PREPARATION_LIMIT_S):
                    raise BenchError(f"The device did not answer within {PREPARATION_LIMIT_S} s. Check nvidia-smi.")
                message = self._worker.connection.recv()
            except (EOFError, ConnectionError):
                raise BenchError(f"The device cannot be opened: {self._worker.cause_of_death()}.") from None
            if isinstance(message, BenchError):
                raise message
            self._conditions = message
        return self._worker, self._conditions

    def run(self, task: Task, retry: bool = True) -> Outcome:
        worker, _ = self._ready()
        worker.activity.mark(running=False)
        try:
            worker.connection.send(task)
            outcome = self._await(worker, task)
        except (EOFError, ConnectionError):
            outcome = worker.lost("crashed", worker.cause_of_death())
            if retry and -worker.process.returncode in (signal.SIGKILL, signal.SIGTERM):
                # No kernel sends these. If a scheduler is ending the whole job, the point must not be blamed.
                self.stop(gently=False)
                return self.run(task, retry=False)
        except BaseException:
            self.stop(gently=False)
            raise
        if outcome.status in ("crashed", "timeout"):
            self.stop(gently=outcome.status == "crashed")  # A CUDA context does not recover.
        return outcome

    def _await(self, worker: Worker, task: Task) -> Outcome:
        timing = task.point.timing
        while True:
            while not worker.connection.poll(POLL_S):
                elapsed_s, running, _ = worker.activity.read()
                if running and elapsed_s > timing.timeout + timing.sustain:
                    return worker.lost(
                        "timeout", f"still running after {timing.timeout:g} s; `timing.timeout` allows more"
                    )
                if not running and elapsed_s > PREPARATION_LIMIT_S:
                    return Outcome("timeout", f"its inputs and reference took over {PREPARATION_LIMIT_S} s to make")
            match worker.connection.recv():
                case Conditions() as conditions:
                    self._conditions = conditions
                case BenchError() as error:
                    raise error
                case Outcome() as outcome:
                    return outcome
