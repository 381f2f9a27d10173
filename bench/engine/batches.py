"""How a point's work reaches the GPU while it is timed. docs/timing.md describes each method."""

from collections.abc import Callable

from bench.devices.interface import Action, Batch, Device, Timer
from bench.engine.ranges import nvtx_range
from bench.engine.schedule import MAX_LAUNCHES, SAMPLE_US

GATE_US = 60
GATE_TRIES = 3
MAX_GATE_US = 200_000
# The driver's queue holds about a thousand launches, and a library call may make several.
MAX_GATED_LAUNCHES = 32
# Long work that a graph slows by this factor is not the same work: a 1 GiB memcpy node takes a quarter longer.
GRAPH_PENALTY = 1.1
# Host time that one sample of a callable may take.
HOST_BUDGET_US = 5000
# Host time to queue what comes before a sample: an eviction, or the copies that restore its inputs.
PREPARING_US = 40


class Batches:
    """`method` starts as the one asked for, and gives way if the work does not allow it."""

    def __init__(self, device: Device, timer: Timer, method: str) -> None:
        self._device = device
        self._timer = timer
        self.method = method
        self.host_us = 0.0
        self.most_launches = MAX_LAUNCHES

    def pilot_us(self, once: Action, *, opaque: bool, pageable: bool, warm: bool) -> float:
        """The time of one launch between events. Finding it settles the method."""
        self._timer.await_quiet()
        pilot = self._timer.run(once, before=None, warmups=int(opaque or warm), samples=1, gate_us=GATE_US)
        self.host_us = pilot.host_us
        if opaque:
            if pageable or self._timer.leaves_stream(once):
                self.method = "synchronous"
            pilot = self._pilot_callable(once, pilot)
            limit = MAX_GATED_LAUNCHES if self.method == "gated" else MAX_LAUNCHES
            self.most_launches = max(min(limit, int(HOST_BUDGET_US / max(self.host_us, 1))), 1)
        return pilot.times_us[0]

    def _pilot_callable(self, once: Action, on_stream: Batch) -> Batch:
        if self.method == "graph":
            if graph := self._timer.capture(once):
                pilot, limit_us = self._gated(graph), GRAPH_PENALTY * max(on_stream.times_us[0], SAMPLE_US)
                if pilot.times_us[0] < limit_us or min(self._gated(graph, samples=3).times_us) < limit_us:
                    return pilot
            self.method = "gated"
            pilot = self._gated(once, host_us=self.host_us)
            idle_us = min(self._gated(lambda: None, samples=3).times_us)
            # Work that takes no time on our stream must be on another.
            if not pilot.late and pilot.times_us[0] > idle_us + self._timer.empty_kernel_us():
                self.host_us = min(self.host_us, pilot.host_us)
                return pilot
            self.method = "synchronous"
        return self._timer.run(self._finishing(once), before=None, warmups=0, samples=1, gate_us=0)

    def take(
        self, launch: Callable[[int], object], launches: int, before: Action | None, warmups: int, samples: int
    ) -> Batch:
        """Samples of launch(0) to launch(launches - 1), each after an untimed `before`."""

        def work() -> None:
            for index in range(launches):
                launch(index)
                if self.method == "synchronous":
                    self._device.synchronize()

        preparing_us = PREPARING_US if before else 0
        if self.method == "graph":
            if graph := self._timer.capture(work):
                return self._gated(graph, before, warmups, samples, preparing_us, launches)
            self.method = "gated"
        if self.method == "gated":
            return self._gated(work, before, warmups, samples, preparing_us + self.host_us * launches, launches)
        self._device.synchronize()
        return self._run(work, before and self._finishing(before), warmups, samples, 0, launches)

    def _gated(
        self,
        work: Action,
        before: Action | None = None,
        warmups: int = 0,
        samples: int = 1,
        host_us: float = 0,
        launches: int = 1,
    ) -> Batch:
        """Hold the GPU back until the host has queued everything, with a longer gate if the host was late."""
        gate_us = GATE_US + 1.5 * host_us * (warmups + samples)
        for attempt in range(GATE_TRIES):
            batch = self._run(work, before, warmups, samples, min(gate_us * 4**attempt, MAX_GATE_US), launches)
            if not batch.late:
                break
        return batch

    def _run(
        self, work: Action, before: Action | None, warmups: int, samples: int, gate_us: float, launches: int
    ) -> Batch:
        with nvtx_range("launches", payload=(warmups + samples) * launches):
            return self._timer.run(work, before=before, warmups=warmups, samples=samples, gate_us=gate_us)

    def _finishing(self, work: Action) -> Action:
        def work_and_wait() -> None:
            work()
            self._device.synchronize()

        return work_and_wait
