"""CUDA events, the gate, and what is done to L2."""

import math
import statistics
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from cuda.bindings import driver as cu

from bench.devices.cuda.driver import check
from bench.devices.cuda.graphs import Recorder
from bench.devices.cuda.monitor import Monitor
from bench.devices.cuda.power import updates_of, watts_of
from bench.devices.cuda.support import Support
from bench.devices.interface import Action, Batch, Load, NDArray
from bench.errors import BenchError
from bench.hardware.architectures import L2_TURNOVERS
from bench.model.records import Gpu

CLOCK_PROBE_NS = 20_000
EMPTY_LAUNCHES = 128
EMPTY_TIME_LIFE_S = 2.0
# Several times what the host takes to queue a launch between two events.
GATE_US_PER_SAMPLE = 60
# An idle device answers a synchronise well within this.
IDLE_SYNC_S = 30e-6
EXTERNAL = cu.CUevent_record_flags.CU_EVENT_RECORD_EXTERNAL.value
WAKE_LIMIT_S = 0.5
AWAKE_SHARE = 0.99
QUIET_LIMIT_S = 1.0
QUIET_SLACK = 1.06
# Under a load, this much work is queued behind what is running, so that the card never waits for the host.
BURST_US = 20_000
# A counter that has not moved in this long never will.
COUNTER_LIMIT_S = 2.0
NO_COUNTER = "This card or its driver has no energy counter, so energy cannot be measured here. Leave it out."


def _event(events: list[Any], index: int) -> Any:
    while index >= len(events):
        events.append(check(cu.cuEventCreate(0)))
    return events[index]


class CudaTimer:
    def __init__(
        self,
        gpu: Gpu,
        stream: Any,
        support: Support,
        recorder: Recorder,
        allocate: Callable[[int, str], NDArray],
        monitor: Monitor,
    ) -> None:
        self._support = support
        self._recorder = recorder
        self._monitor = monitor
        self._events: list[Any] = []
        self._marks: list[Any] = []
        self._mhz = allocate(8, "device")
        self._mhz_on_host = allocate(8, "pinned").view(np.float64)
        self._allocate_evictor = partial(allocate, max(L2_TURNOVERS * gpu.l2_bytes, 16), "device")
        self._evictor: NDArray | None = None
        self._recent: dict[tuple[Action, bool], tuple[float, float]] = {}
        self._quiet_read_us = math.inf
        self._awake_mhz = gpu.sm_clock_mhz
        self.move_to(stream)
        self.await_quiet()

    def move_to(self, stream: Any) -> None:
        """Get ready to time on this stream. An idle card has dropped its clock, and is kept busy until that is back."""
        self._stream = stream
        if self._evictor is None:
            self._evictor = self._allocate_evictor()
        deadline, warmups = time.monotonic() + WAKE_LIMIT_S, 0
        while True:
            mhz = self.run(self.evict, before=None, warmups=warmups, samples=1, gate_us=0).sm_clock_mhz
            if time.monotonic() > deadline:
                self._awake_mhz = mhz  # It holds no more than this. Do not wait for more again.
            if mhz >= AWAKE_SHARE * self._awake_mhz:
                return
            warmups = 32

    def release(self) -> None:
        """Free its memory, until `move_to`."""
        self._evictor = None

    def capture(self, work: Action) -> Action | None:
        return self._recorder.graph(work, self._stream)

    def mark(self, index: int) -> None:
        event, recorder = _event(self._marks, index), self._recorder
        if recorder.capturing:
            check(cu.cuEventRecordWithFlags(event, recorder.stream, EXTERNAL))
        else:
            check(cu.cuEventRecord(event, self._stream))

    def marked_us(self, count: int) -> list[float]:
        return [1e3 * check(cu.cuEventElapsedTime(*pair)) for pair in pairwise(self._marks[: count + 1])]

    def run(self, work: Action, *, before: Action | None, warmups: int, samples: int, gate_us: float) -> Batch:
        pairs = [(_event(self._events, 2 * index), _event(self._events, 2 * index + 1)) for index in range(samples)]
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

    def load(self, work: Action, window_s: float) -> Load:
        if self._monitor.millijoules() is None:
            raise BenchError(NO_COUNTER)
        count = math.ceil(BURST_US / self.run(work, before=None, warmups=0, samples=1, gate_us=0).times_us[0])
        deadline, ends = time.monotonic() + COUNTER_LIMIT_S, list[Any]()
        with updates_of(self._monitor.millijoules) as updates:
            settled = 0
            while len(ends) < settled + 2 or len(updates) < 2 or updates[-1][0] - updates[0][0] < window_s:
                if not updates:
                    if time.monotonic() > deadline:
                        raise BenchError(NO_COUNTER)
                    settled = len(ends)
                for _ in range(count):
                    work()
                ends.append(_event(self._events, len(ends)))
                check(cu.cuEventRecord(ends[-1], self._stream))
                if len(ends) > 1:
                    check(cu.cuEventSynchronize(ends[-2]))
        check(cu.cuStreamSynchronize(self._stream))
        repeats = count * (len(ends) - 1 - settled)
        return Load(watts_of(updates), 1e3 * check(cu.cuEventElapsedTime(ends[settled], ends[-1])) / repeats)

    def leaves_stream(self, work: Action) -> bool:
        def still_busy() -> bool:
            work()
            check(cu.cuStreamSynchronize(self._stream))
            started = time.perf_counter()
            check(cu.cuCtxSynchronize())
            return time.perf_counter() - started > IDLE_SYNC_S

        return all(still_busy() for _ in range(3)) or self._recorder.branches_off(work)

    def empty(self) -> None:
        self._support.launch("empty", 1)

    def touch(self, data: NDArray) -> None:
        if vectors := data.size // 16:
            self._support.launch("read", vectors, data, vectors, self._mhz)

    def evict(self, dirty: bool = False) -> None:
        assert self._evictor is not None
        if dirty:
            self._support.launch("write", vectors := self._evictor.size // 16, self._evictor, vectors)
        else:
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
