"""Capturing work into CUDA graphs."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cupy
from cuda.bindings import driver as cu

from bench.devices.cuda.driver import check
from bench.devices.interface import Action

RELAXED = cu.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
STRICT = cu.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
UNJOINED = cu.CUresult.CUDA_ERROR_STREAM_CAPTURE_UNJOINED


class Graph:
    """Owns the memory that the captured work took from CuPy, which its replays go on using."""

    def __init__(self, executable: Any, stream: Any, pool: Any) -> None:
        self._executable = executable
        self._stream = stream
        self._pool = pool
        weakref.finalize(self, cu.cuGraphExecDestroy, executable)

    def __call__(self) -> None:
        check(cu.cuGraphLaunch(self._executable, self._stream))


class Recorder:
    """Captures on `stream`, which is the current one."""

    def __init__(self, stream: Any) -> None:
        self.stream = stream
        self.capturing = False

    def graph(self, work: Action, replay_stream: Any) -> Graph | None:
        pool = cupy.cuda.MemoryPool()
        with cupy.cuda.using_allocator(pool.malloc):
            _, graph = self._recorded(work, RELAXED)
        if graph is None:
            return None
        try:
            executable = check(cu.cuGraphInstantiate(graph, 0))
        finally:
            cu.cuGraphDestroy(graph)
        check(cu.cuGraphUpload(executable, replay_stream))
        return Graph(executable, replay_stream, pool)

    def branches_off(self, work: Action) -> bool:
        """Whether work goes to another stream and does not come back, or comes back only by waiting on the host."""
        status, graph = self._recorded(work, RELAXED)
        if graph is None:
            return bool(status == UNJOINED)
        cu.cuGraphDestroy(graph)
        # Only a relaxed capture allows the wait.
        if (graph := self._recorded(work, STRICT)[1]) is not None:
            cu.cuGraphDestroy(graph)
        return graph is None

    @contextmanager
    def _prepared(self) -> Iterator[None]:
        """Surrounds each capture."""
        yield

    def _recover(self, work: Action) -> None:
        """Follows a capture that the driver has refused."""

    def _recorded(self, work: Action, mode: Any) -> tuple[Any, Any | None]:
        """The status of the capture, and its graph if that holds the work."""
        with self._prepared():
            check(cu.cuStreamBeginCapture(self.stream, mode))
            self.capturing = True
            try:
                work()
                refused = False
            except Exception:  # The work has run before, so it is the capture that its library objects to.
                refused = True
            finally:
                self.capturing = False
                status, graph = cu.cuStreamEndCapture(self.stream)
        if status:
            self._recover(work)
            return status, None
        if refused or not check(cu.cuGraphGetNodes(graph, 0))[1]:
            cu.cuGraphDestroy(graph)
            return status, None
        return status, graph
