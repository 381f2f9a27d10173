"""Timing one verified point."""

import statistics
import time
from collections.abc import Iterable
from dataclasses import replace

from bench.devices.interface import Action, Batch, Device, Timer
from bench.engine.jobs import Job
from bench.engine.memory import Arenas, Buffers, replicate
from bench.engine.ranges import nvtx_range
from bench.engine.sampling import VERY_LONG_SAMPLE_US, Sampler
from bench.engine.schedule import EVENT_US, MAX_LAUNCHES, SAMPLE_US, Layout, gentler, lay_out, renewing
from bench.engine.spent import changed, counters
from bench.records import Measurement
from bench.suite.plan import Array, Point

GATE_US = 60
GATE_TRIES = 3
MAX_GATE_US = 200_000
# The driver's queue holds about a thousand launches, and a library call may make several.
MAX_GATED_LAUNCHES = 32
# Long work that a graph slows by this factor is not the same work: a 1 GiB memcpy node takes a quarter longer.
GRAPH_PENALTY = 1.1
# Host time that one sample of a callable may take.
HOST_BUDGET_US = 5000
# A launch on its own output is different work if the two times are this far apart, as a factor and then in µs.
STALE_FACTOR = 1.1
STALE_US = 2
# The share of free memory that one allocation's copies may take.
MEMORY_SHARE = 0.125


class Stopwatch:
    """One point's timing. `method` says how its work reaches the GPU; docs/timing.md describes each."""

    def __init__(
        self, device: Device, timer: Timer, arenas: Arenas, point: Point, job: Job, originals: Buffers, working: Buffers
    ) -> None:
        self.device = device
        self.timer = timer
        self.arenas = arenas
        self.point = point
        self.job = job
        self.originals = originals
        self.working = working
        self.cold = point.timing.cache == "cold"
        self.method = point.timing.launch
        self.layout = Layout(1, 1, evict=False)
        self.host_us = 0.0
        self._held = 0
        self._replacements = arenas.replacements
        self._stays_finite = False

    def measure(self, sampler: Sampler) -> Measurement:
        started = time.perf_counter()
        with nvtx_range("warmup"):
            pilot_us = self._pilot()
            self._sustain()
        with nvtx_range("measure"):
            samples = sampler.sample(self._take, self.point.timing, max(pilot_us - EVENT_US, 1) * self.layout.launches)
        wall_s = time.perf_counter() - started
        samples_us = tuple(round(time_us / self.layout.launches, 4) for time_us in samples.times_us)
        waited = self.method in ("graph", "gated") and any(batch.late for batch in samples.batches)
        return Measurement(
            time_us=round(statistics.median(samples_us), 4),
            samples_us=samples_us,
            sample_allocations=tuple(samples.allocations),
            method=f"{self.method}, with host delays" if waited else self.method,
            launches_per_sample=self.layout.launches,
            renewed=self.layout.renewed,
            host_us=round(self.host_us, 1),
            timing_wall_s=round(wall_s, 4),
            sm_clock_mhz=round(statistics.median(batch.sm_clock_mhz for batch in samples.batches)) or None,
            empty_kernel_us=round(self.timer.empty_kernel_us(), 3),
        )

    def _pilot(self) -> float:
        """Choose the method and the layout from single launches."""
        launch = self.job.bind(self.working, 1)
        changing = changed(self.device, self.point, self.working, self.originals)
        spent = counters(self.point, changing)

        def once() -> None:
            self._restore(self.working, spent)
            launch(0)

        self.timer.await_quiet()
        pilot = self.timer.run(
            once, before=None, warmups=int(self.job.opaque or not self.cold), samples=1, gate_us=GATE_US
        )
        most_launches = MAX_LAUNCHES
        if self.job.opaque:
            pilot = self._pilot_callable(once, pilot)
            most_launches = MAX_GATED_LAUNCHES if self.method == "gated" else MAX_LAUNCHES
            most_launches = max(min(most_launches, int(HOST_BUDGET_US / max(self.host_us, 1))), 1)
        else:
            self.host_us = pilot.host_us
        pilot_us = pilot.times_us[0]
        # For long work, renewing costs less than finding out.
        if pilot_us > VERY_LONG_SAMPLE_US:
            spent = changing
        elif changing != spent and (fresh_us := self._fresh_us(spent, changing)):
            spent, pilot_us = changing, fresh_us
        self._lay_out(pilot_us, most_launches, spent)
        return pilot_us

    def _lay_out(self, pilot_us: float, most_launches: int, spent: tuple[str, ...]) -> None:
        footprint, l2_bytes = self.point.footprint_bytes, self.device.gpu.l2_bytes
        room, touched = int(MEMORY_SHARE * self.device.free_bytes()), min(self.point.bytes or footprint, footprint)
        self.layout = lay_out(pilot_us, self.cold, touched, l2_bytes, max(room // max(footprint, 1), 1), most_launches)
        if spent:
            sizes = {name: self.working[name].array.nbytes for name in spent}
            self.layout = renewing(self.layout, sizes, self.cold, l2_bytes, room)

    def _fresh_us(self, spent: tuple[str, ...], changing: tuple[str, ...]) -> float | None:
        """The time of a launch on fresh inputs, if one on its own output takes another, as in an in-place sort."""

        def times_us(renewed: tuple[str, ...], warmups: int, samples: int) -> list[float]:
            self.layout = Layout(1, 1, evict=True, renewed=renewed)
            return self._batch(self.working, warmups, samples).times_us

        def apart(*times: float) -> bool:
            return max(times) > STALE_FACTOR * min(times) + STALE_US

        if not apart(*times_us(spent, 0, 2)):
            return None
        fresh_us, stale_us = (min(times_us(renewed, 1, 4)) for renewed in (changing, spent))
        return fresh_us if apart(fresh_us, stale_us) else None

    def _pilot_callable(self, once: Action, on_stream: Batch) -> Batch:
        self.host_us = host_us = on_stream.host_us
        pageable = any(array.memory == "pageable" for array in self.point.arrays)
        if pageable or self.timer.leaves_stream(once):
            self.method = "synchronous"
        elif self.method == "graph":
            if graph := self.timer.capture(once):
                pilot = self._gated(graph, None, 0, 1, host_us=0)
                limit_us = GRAPH_PENALTY * max(on_stream.times_us[0], SAMPLE_US)
                if pilot.times_us[0] < limit_us or min(self._gated(graph, None, 0, 3, host_us=0).times_us) < limit_us:
                    return pilot
            self.method = "gated"
            pilot = self._gated(once, None, 0, 1, host_us)
            # Work that takes no time on our stream must be on another.
            if not pilot.late and pilot.times_us[0] > self._idle_us() + self.timer.empty_kernel_us():
                self.host_us = min(host_us, pilot.host_us)
                return pilot
            self.method = "synchronous"
        return self.timer.run(self._finishing(once), before=None, warmups=0, samples=1, gate_us=0)

    def _idle_us(self) -> float:
        return min(self._gated(lambda: None, None, 0, 3, host_us=0).times_us)

    def _finishing(self, work: Action) -> Action:
        def work_and_wait() -> None:
            work()
            self.device.synchronize()

        return work_and_wait

    def _sustain(self) -> None:
        deadline = time.monotonic() + self.point.timing.sustain
        while time.monotonic() < deadline:
            self._take(0, 16, 1)

    def _take(self, turn: int, warmups: int, samples: int) -> tuple[int, Batch]:
        allocation, buffers = self._allocation(turn)
        batch = self._batch(buffers, warmups, samples)
        while not self._stays_finite and self._overflowed(buffers) and (layout := gentler(self.layout, self.cold)):
            self.layout = layout
            batch = self._batch(buffers, warmups, samples)
        self._stays_finite = True
        return allocation, batch

    def _allocation(self, turn: int) -> tuple[int, Buffers]:
        """A new allocation while memory lasts, and after that the earlier ones in turn."""
        if turn <= self._held:
            try:
                buffers = self.arenas.get(self._copies(), turn)
                self._held = max(self._held, turn + 1)
                return turn, buffers
            except MemoryError:
                if not self._held:
                    launches = 1 if self.layout.renewed else self.layout.launches
                    self.layout = replace(self.layout, copies=1, launches=launches)
        if not self._held:
            return 0, self.working
        return turn % self._held, self.arenas.get(self._copies(), turn % self._held)

    def _copies(self) -> dict[Array, int]:
        layout = self.layout
        return {
            array: layout.launches if array.name in layout.renewed else layout.copies for array in self.point.arrays
        }

    def _restore(self, buffers: Buffers, names: Iterable[str]) -> None:
        for name in names:
            replicate(self.device, buffers[name], self.originals[name])

    def _batch(self, buffers: Buffers, warmups: int, samples: int) -> Batch:
        layout = self.layout
        distinct = layout.launches if layout.renewed else layout.copies
        launch = self.job.bind(buffers, distinct)
        refreshed = [name for name, role in self.point.roles.items() if layout.refresh and role not in ("in", "out")]
        stale = dict.fromkeys([*refreshed, *layout.renewed])

        def before() -> None:
            self._restore(buffers, stale)
            if layout.evict:
                self.timer.evict()

        def work() -> None:
            for index in range(layout.launches):
                launch(index % distinct)
                if self.method == "synchronous":
                    self.device.synchronize()

        # Since the pilot, only a callable or a growing arena can have freed memory.
        if (self.job.opaque or self._replacements != self.arenas.replacements) and not self.point.timing.sustain:
            self._replacements = self.arenas.replacements
            self.timer.await_quiet()
        self._restore(buffers, buffers)
        if self.method == "graph":
            if graph := self.timer.capture(work):
                return self._gated(graph, before, warmups, samples, host_us=100 * bool(stale))
            self.method = "gated"
        if self.method == "gated":
            return self._gated(work, before, warmups, samples, self.host_us * layout.launches)
        prepare = self._finishing(before) if layout.evict or stale else None
        self.device.synchronize()
        return self._run(work, prepare, warmups, samples, gate_us=0)

    def _gated(self, work: Action, before: Action | None, warmups: int, samples: int, host_us: float) -> Batch:
        """Hold the GPU back until the host has queued everything, with a longer gate if the host was late."""
        gate_us = GATE_US + 1.5 * host_us * (warmups + samples)
        for attempt in range(GATE_TRIES):
            wait_us = min(gate_us * 4**attempt, MAX_GATE_US)
            batch = self._run(work, before, warmups, samples, wait_us)
            if not batch.late:
                break
        return batch

    def _run(self, work: Action, before: Action | None, warmups: int, samples: int, gate_us: float) -> Batch:
        with nvtx_range("launches", payload=(warmups + samples) * self.layout.launches):
            return self.timer.run(work, before=before, warmups=warmups, samples=samples, gate_us=gate_us)

    def _overflowed(self, buffers: Buffers) -> bool:
        def non_finite(buffers: Buffers, name: str) -> int:
            return self.device.find(~self.device.xp.isfinite(self.device.xp.asarray(buffers[name].values())))[0]

        changing = [name for name, role in self.point.roles.items() if role in ("inout", None)]
        floats = [name for name in changing if buffers[name].array.dtype.kind == "f"]
        return any((count := non_finite(buffers, name)) and count > non_finite(self.originals, name) for name in floats)
