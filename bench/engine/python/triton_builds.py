"""Compiling the Triton kernels of the next points on all cores, while this one is measured.

Only a call shows what it will compile. So each is made up to its first kernel that is not compiled yet, and is broken
off there. Forks of this process then compile into Triton's own cache, where the real call finds the result.
"""

import gc
import os
import struct
import sys
import threading
import warnings
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from bench.devices.interface import Action

NICENESS = 5
NUMBER = struct.Struct("I")
# So many numbers fit in any pipe.
MOST_BUILDS = 1024


class NotCompiled(BaseException):
    """Not an Exception, which the user's code might catch."""

    def __init__(self, key: str, build: Action) -> None:
        self.key = key
        self.build = build


class Forks:
    """They end by themselves when no build is left. Each reports the number of every build that it has been through."""

    def __init__(self, builds: Sequence[Action]) -> None:
        todo, feed = os.pipe()
        done, report = os.pipe()
        os.write(feed, b"".join(map(NUMBER.pack, range(len(builds)))))
        os.close(feed)
        count = min(len(builds), len(os.sched_getaffinity(0)))
        # The child uses neither CUDA nor any other thread's locks.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            if not (pid := os.fork()):
                _build_all(builds, todo, report, count)
        os.close(todo)
        os.close(report)
        self._finished: set[int] = set()
        self._ended = False
        self._news = threading.Condition()
        threading.Thread(target=self._listen, args=(done, pid), daemon=True).start()

    def _listen(self, done: int, pid: int) -> None:
        while not self._ended:
            data = os.read(done, NUMBER.size)
            with self._news:
                self._finished.update(NUMBER.unpack(data) if data else ())
                self._ended = not data
                self._news.notify_all()
        os.close(done)
        with suppress(ChildProcessError):
            os.waitpid(pid, 0)

    def wait(self, number: int) -> None:
        with self._news:
            self._news.wait_for(lambda: self._ended or number in self._finished)


def _build_all(builds: Sequence[Action], todo: int, report: int, count: int) -> None:
    """Never returns. A build that fails is met again by the real call, which reports it."""
    try:
        gc.disable()  # What it would free is the parent's.
        os.nice(NICENESS)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        first = all(os.fork() for _ in range(count - 1))
        while data := os.read(todo, NUMBER.size):
            with suppress(Exception):
                builds[NUMBER.unpack(data)[0]]()
            os.write(report, data)
        os.close(report)
        while first:
            os.wait()
    finally:
        os._exit(0)


def _first_missing(call: Action) -> NotCompiled | None:
    """Errors are left for the real call too."""
    from triton.runtime._async_compile import AsyncCompileMode

    class BreakingOff(AsyncCompileMode):  # type: ignore[misc]
        def submit(self, key: str, build: Action, _: Any) -> None:
            raise NotCompiled(key, build)

    try:
        with suppress(Exception), BreakingOff(None):
            call()
    except NotCompiled as missing:
        return missing.with_traceback(None)
    return None


def compiles_ahead() -> bool:
    """Whether Triton is in use, in a version that lets a compilation be taken out of a call."""
    return "triton.runtime._async_compile" in sys.modules


class TritonBuilds:
    def __init__(self) -> None:
        self._started: dict[str, tuple[Forks, int]] = {}
        self._keys: dict[Hashable, str] = {}

    def start(self, calls: Iterable[Hashable], launch: Callable[[Any], object]) -> None:
        """The first call is the one that is due. If it has nothing to compile, the others are taken to have nothing."""
        builds: dict[str, Action] = {}
        for number, call in enumerate(calls):
            if missing := _first_missing(lambda call=call: launch(call)):  # type: ignore[misc]
                self._keys[call] = missing.key
                if missing.key not in self._started and len(builds) < MOST_BUILDS:
                    builds[missing.key] = missing.build
            elif not number:
                return
        if len(builds) > 1:
            forks = Forks(list(builds.values()))
            self._started |= {key: (forks, number) for number, key in enumerate(builds)}

    def wait(self, call: Hashable) -> None:
        if started := self._started.get(self._keys.pop(call, "")):
            started[0].wait(started[1])
