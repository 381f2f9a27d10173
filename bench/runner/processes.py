"""Starting and ending the processes that a supervisor keeps: workers, and the server that forks them."""

import fcntl
import os
import re
import signal
import socket
import struct
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bench.children import python_path, spawn
from bench.devices.choice import Target

WORKER = "bench.runner.worker"
NUMBER = struct.Struct("i")
# Blocking launches would put the host inside every sample. The others would change what fp32 and TF32 mean.
IGNORED_VARIABLES = ("CUDA_LAUNCH_BLOCKING", "CUPY_TF32", "NVIDIA_TF32_OVERRIDE", "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE")
# All that it takes to start Python and to open a GPU. NVIDIA's tools copy the environment into their reports.
SHOWN_TO_TOOLS = re.compile(
    r"PATH|HOME|TMPDIR|LANG|LC_ALL|LC_CTYPE|CONDA_PREFIX|XDG_CACHE_HOME|BENCH_CACHE|LD_(LIBRARY_PATH|PRELOAD)"
    r"|PYTHON(PATH|HOME|USERBASE|NOUSERSITE|UTF8|DONTWRITEBYTECODE|PYCACHEPREFIX)|CUPY_(CACHE_DIR|NVRTC_USE_PCH)"
    r"|CUDA_(HOME|PATH|VISIBLE_DEVICES|DEVICE_ORDER|DEVICE_MAX_CONNECTIONS|MODULE_LOADING|CACHE_PATH|MPS_PIPE_DIRECTORY)"
)


@dataclass(frozen=True)
class Tool:
    """A profiler or a sanitizer that a worker runs under. What both print goes to `log`, if there is one."""

    command: Sequence[str]
    log: Path | None = None


def worker_environment(target: Target) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in IGNORED_VARIABLES}
    # Precompiled headers halve the time of the dozens of small kernels that CuPy builds on a first run.
    environment = {"CUPY_NVRTC_USE_PCH": "1"} | inherited | python_path()
    if target.emulated:
        environment["CUDA_VISIBLE_DEVICES"] = ""  # A callable must not hand the emulator's arrays to a real GPU.
    return environment


def spawn_worker(
    descriptors: Sequence[int], environment: Mapping[str, str], tool: Tool | None
) -> subprocess.Popen[bytes]:
    """What kernels print is not data, so it goes to standard error."""
    if not tool:
        return spawn(WORKER, descriptors, environment)
    shown = {name: value for name, value in environment.items() if SHOWN_TO_TOOLS.fullmatch(name)}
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
            self._process = spawn("bench.runner.fork_server", (theirs.fileno(), lifeline), environment)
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
