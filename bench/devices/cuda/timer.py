"""CUDA events, graphs and the gate."""

import math
import statistics
import time
import weakref
from typing import Any

import cupy
import numpy as np
from cuda.bindings import driver as cu

from bench.devices.cuda.driver import check
from bench.devices.cuda.support import Support
from bench.devices.interface import Action, Batch, NDArray
from bench.hardware.architectures import L2_TURNOVERS
from bench.model.records import Gpu

CLOCK_PROBE_NS = 20_000
# From about its ninth stream on, a process pays 0.18 µs extra for each graph launch, for good. Libraries make
# streams of their own, so only the slower state can be held from the first point to the last.
STREAMS_TO_SETTLE = 16
EMPTY_LAUNCHES = 128
EMPTY_TIME_LIFE_S = 2.0
# Several times what the host takes to queue a launch between two events.
GATE_US_PER_SAMPLE = 60
# An idle device answers a synchronise well within this.
IDLE_SYNC_S = 30e-6
RELAXED = cu.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
STRICT = cu.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
UNJOINED = cu.CUresult.CUDA_ERROR_STREAM_CAPTURE_UNJOINED
WAKE_LIMIT_S = 0.5
QUIET_LIMIT_S = 1.0
QUIET_SLACK = 1.06


class Graph:
    """Owns the memory that the captured work took from CuPy, which its replays go on using."""

    def __init__(self, executable: Any, stream: Any, pool: Any) -> None:
        self._executable = executable
        self._stream = stream
        self._pool = pool
        weakref.finalize(self, cu.cuGraphExecDestroy, executable)

    def __call__(self) -> None:
        check(cu.cuGraphLaunch(self._executable, self._stream))


class CudaTimer:
    def __init__(self, gpu: Gpu, stream: Any, support: Support) -> None:
        self._stream = stream
        self._support = support
        self._events: list[Any] = []
        self._mhz = cupy.zeros(1, cupy.float64)
        self._mhz_on_host = np.frombuffer(cupy.cuda.alloc_pinned_memory(self._mhz.nbytes), np.float64, 1)
        self._evictor = cupy.zeros(max(L2_TURNOVERS * gpu.l2_bytes, 16), cupy.uint8)
        self._recent: dict[tuple[Action, bool], tuple[float, float]] = {}
        self._quiet_read_us = math.inf
        self._streams = [cupy.cuda.Stream(non_blocking=True) for _ in range(STREAMS_TO_SETTLE)]
        for other in self._streams:
            with other:
                support.launch("empty", 1)
        self._wake(gpu)
        self.await_quiet()

    def _wake(self, gpu: Gpu) -> None:
        """An idle card has dropped its clock."""
        deadline = time.monotonic() + WAKE_LIMIT_S
        while time.monotonic() < deadline:
            batch = self.run(self.evict, before=None, warmups=32, samples=1, gate_us=0)
            if batch.sm_clock_mhz >= 0.99 * gpu.sm_clock_mhz:
                break

    def _event(self, index: int) -> Any:
        while index >= len(self._events):
            self._events.append(check(cu.cuEventCreate(0)))
        return self._events[index]

    def _recorded(self, work: Action, mode: Any) -> tuple[Any, Any | None]:
        """The status of the capture, and its graph if that holds the work."""
        check(cu.cuStreamBeginCapture(self._stream, mode))
        try:
            work()
            refused = False
        except Exception:  # The work has run before, so it is the capture that its library objects to.
            refused = True
        finally:
            status, graph = cu.cuStreamEndCapture(self._stream)
        if status:
            return status, None
        if refused or not check(cu.cuGraphGetNodes(graph, 0))[1]:
            cu.cuGraphDestroy(graph)
            return status, None
        return status, graph

    def capture(self, work: Action) -> Action | None:
        pool = cupy.cuda.MemoryPool()
        with cupy.cuda.using_allocator(pool.malloc):
            _, graph = self._recorded(work, RELAXED)
        if graph is None:
            return None
        try:
            executable = check(cu.cuGraphInstantiate(graph, 0))
        finally:
            cu.cuGraphDestroy(graph)
        check(cu.cuGraphUpload(executable, self._stream))
        return Graph(executable, self._stream, pool)

    def run(self, work: Action, *, before: Action | None, warmups: int, samples: int, gate_us: float) -> Batch:
        pairs = [(self._event(2 * index), self._event(2 * index + 1)) for index in range(samples)]
        if gate_us:
            self._support.launch("spin", 1, int(gate_us * 1e3), self._mhz)
        late, host_s = False, []
        for pair in [None] * warmups + pairs:
            if before:
                before()
            if pair:
                check(cu.cuEventRecord(pair[0], self._stream))
            started = time.perf_counter()
            work()
            host_s.append(time.perf_counter() - started)
            if pair:
                check(cu.cuEventRecord(pair[1], self._stream))
                late |= cu.cuEventQuery(pair[0])[0] != cu.CUresult.CUDA_ERROR_NOT_READY
        self._support.launch("spin", 1, CLOCK_PROBE_NS, self._mhz)
        check(cu.cuMemcpyAsync(self._mhz_on_host.ctypes.data, self._mhz.data.ptr, self._mhz.nbytes, self._stream))
        check(cu.cuStreamSynchronize(self._stream))
        times_us = [1e3 * check(cu.cuEventElapsedTime(start, end)) for start, end in pairs]
        return Batch(times_us, 1e6 * min(host_s), late, float(self._mhz_on_host[0]))

    def leaves_stream(self, work: Action) -> bool:
        def still_busy() -> bool:
            work()
            check(cu.cuStreamSynchronize(self._stream))
            started = time.perf_counter()
            check(cu.cuCtxSynchronize())
            return time.perf_counter() - started > IDLE_SYNC_S

        def captures(mode: Any) -> bool | None:
            """None if the work branches off to another stream, and does not come back."""
            status, graph = self._recorded(work, mode)
            if graph is not None:
                cu.cuGraphDestroy(graph)
            return None if status == UNJOINED else graph is not None

        if all(still_busy() for _ in range(3)):
            return True
        # Work that waits for a stream of its own leaves the device idle. But only a relaxed capture allows the wait.
        return not captures(STRICT) and captures(RELAXED) is not False

    def empty(self) -> None:
        self._support.launch("empty", 1)

    def touch(self, data: NDArray) -> None:
        if vectors := data.size // 16:
            self._support.launch("read", vectors, data, vectors, self._mhz)

    def evict(self) -> None:
        """By reading: writing would leave dirty lines for the next kernel to pay for."""
        self.touch(self._evictor)

    def await_quiet(self) -> None:
        """The driver wipes freed memory in the background, which takes a sixth of DRAM's bandwidth while it lasts."""
        deadline = time.monotonic() + QUIET_LIMIT_S
        while True:
            read_us = min(self.run(self.evict, before=None, warmups=1, samples=2, gate_us=0).times_us)
            if read_us <= QUIET_SLACK * self._quiet_read_us:
                self._quiet_read_us = min(self._quiet_read_us, read_us)
                return
            if time.monotonic() > deadline:
                self._quiet_read_us = read_us  # Whatever it is, it stays. Do not wait for it again.
                return

    def _launch_empties(self) -> None:
        for _ in range(EMPTY_LAUNCHES):
            self.empty()

    def _lately(self, work: Action, in_graph: bool, samples: int) -> float:
        """The median time of some work of our own, measured again when the last has grown old."""
        measured, time_us = self._recent.get((work, in_graph), (-math.inf, 0.0))
        if time.monotonic() - measured > EMPTY_TIME_LIFE_S:
            timed = self.capture(work) if in_graph else work
            assert timed
            batch = self.run(timed, before=None, warmups=1, samples=samples, gate_us=GATE_US_PER_SAMPLE * (samples + 1))
            time_us = statistics.median(batch.times_us)
            self._recent[work, in_graph] = time.monotonic(), time_us
        return time_us

    def empty_sample_us(self, in_graph: bool) -> float:
        return self._lately(self.empty, in_graph, samples=31)

    def empty_kernel_us(self) -> float:
        return (self._lately(self._launch_empties, True, samples=3) - self.empty_sample_us(True)) / (EMPTY_LAUNCHES - 1)
