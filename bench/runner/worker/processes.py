"""Starting and ending the processes that a supervisor keeps: workers, and the server that forks them."""

import fcntl
import gc
import importlib
import multiprocessing
import os
import signal
import socket
import struct
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bench.children import STDERR, spawn
from bench.runner.worker.environment import shown_to_tools

WORKER = "bench.runner.worker.main"
STDIN, STDOUT = 0, 1
# Python's defaults, which the command line changes.
SWITCH_INTERVAL_S, GC_THRESHOLD = 0.005, 700
NUMBER = struct.Struct("i")


@dataclass(frozen=True)
class Tool:
    """A profiler or a sanitizer that a worker runs under. What both print goes to `log`, if there is one."""

    command: Sequence[str]
    log: Path | None = None


def spawn_worker(
    descriptors: Sequence[int], environment: Mapping[str, str], tool: Tool | None
) -> subprocess.Popen[bytes]:
    """What kernels print is not data, so it goes to standard error."""
    if not tool:
        return spawn(WORKER, descriptors, environment)
    shown = shown_to_tools(environment)
    if not tool.log:
        return spawn(WORKER, descriptors, shown, tool.command)
    with tool.log.open("ab") as log:
        return spawn(WORKER, descriptors, shown, tool.command, log.fileno())


def die_with_supervisor(lifeline: int) -> None:
    """The kernel sends the signal when the pipe closes, so it arrives whatever holds the interpreter."""
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def kill_group(pid: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)


class Clone:
    """A worker that is a fork of this process, with as much of Popen's interface as a supervisor needs.

    It saves starting Python and importing the model again. This process must be young: no threads, and no CUDA.
    """

    def __init__(self, descriptors: Sequence[int], environment: Mapping[str, str], parents: Sequence[int]) -> None:
        """`parents` are the other ends of the descriptors, which the worker must not hold."""
        self._process = multiprocessing.get_context("fork").Process(
            target=_as_worker, args=(descriptors, environment, parents)
        )
        self._process.start()
        assert self._process.pid
        self.pid = self._process.pid
        os.setpgid(self.pid, self.pid)

    def poll(self) -> int | None:
        return self._process.exitcode

    def wait(self, timeout: float | None = None) -> int:
        self._process.join(timeout)
        if (code := self._process.exitcode) is None:
            raise subprocess.TimeoutExpired("worker", timeout or 0)
        return code


def _as_worker(descriptors: Sequence[int], environment: Mapping[str, str], parents: Sequence[int]) -> None:
    """Become what `spawn_worker` would have started."""
    for descriptor in parents:
        os.close(descriptor)
    os.dup2(os.open(os.devnull, os.O_RDONLY), STDIN)
    os.dup2(STDERR, STDOUT)
    os.environ.clear()
    os.environ.update(environment)
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    gc.set_threshold(GC_THRESHOLD)
    importlib.import_module(WORKER).main(*descriptors)


class Forked:
    """A worker that the fork server has started, with as much of Popen's interface as a supervisor needs."""

    def __init__(self, pid: int, server: socket.socket) -> None:
        self.pid = pid
        self.returncode: int | None = None
        self._server = server

    def poll(self) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def wait(self, timeout: float | None = None) -> int:
        if self.returncode is None:
            self._server.settimeout(timeout)
            try:
                answer = self._server.recv(NUMBER.size)
            except (TimeoutError, BlockingIOError):
                raise subprocess.TimeoutExpired("worker", timeout or 0) from None
            self.returncode = NUMBER.unpack(answer)[0] if answer else -signal.SIGKILL
        return self.returncode


class ForkServer:
    """A process that imports PyTorch once and never touches the GPU, so that a fork of it is a worker at once."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._channel, theirs = socket.socketpair()
        lifeline, self._lifeline = os.pipe()
        with theirs:
            self._process = spawn("bench.runner.worker.fork_server", (theirs.fileno(), lifeline), environment)
        os.close(lifeline)

    def fork(self, descriptors: Sequence[int]) -> Forked | None:
        """None if the server is gone. It has one worker at a time."""
        self._channel.settimeout(None)
        with suppress(OSError):
            socket.send_fds(self._channel, [b"f"], descriptors)
            if answer := self._channel.recv(NUMBER.size):
                return Forked(NUMBER.unpack(answer)[0], self._channel)
        return None

    def stop(self) -> None:
        kill_group(self._process.pid)
        self._process.wait()
        self._channel.close()
        os.close(self._lifeline)
