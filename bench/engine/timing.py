"""Timing one verified point."""

import statistics
import time
from collections.abc import Iterable
from dataclasses import replace

from bench.devices.interface import Batch, Device, Timer
from bench.engine.batches import Batches
from bench.engine.jobs import Job
from bench.engine.memory import Arenas, Buffers, replicate
from bench.engine.ranges import nvtx_range
from bench.engine.sampling import VERY_LONG_SAMPLE_US, Sampler
from bench.engine.schedule import EVENT_US, Layout, gentler, lay_out, renewing
from bench.engine.spent import changed, counters
from bench.records import Measurement
from bench.suite.plan import Array, Point

# A launch on its own output is different work if the two times are this far apart, as a factor and then in µs.
STALE_FACTOR = 1.1
STALE_US = 2
# The share of free memory that one allocation's copies may take.
MEMORY_SHARE = 0.125


class Stopwatch:
    """One point's timing: on which copies of its arrays, and how many launches to a sample."""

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
        self.batches = Batches(device, timer, point.timing.launch)
        self.layout = Layout(1, 1, evict=False)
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
        method = self.batches.method
        waited = method in ("graph", "gated") and any(batch.late for batch in samples.batches)
        return Measurement(
            time_us=round(statistics.median(samples_us), 4),
            samples_us=samples_us,
            sample_allocations=tuple(samples.allocations),
            method=f"{method}, with host delays" if waited else method,
            launches_per_sample=self.layout.launches,
            renewed=self.layout.renewed,
            host_us=round(self.batches.host_us, 1),
            timing_wall_s=round(wall_s, 4),
            sm_clock_mhz=round(statistics.median(batch.sm_clock_mhz for batch in samples.batches)) or None,
            empty_kernel_us=round(self.timer.empty_kernel_us(), 3),
        )

    def _pilot(self) -> float:
        """Choose the layout from single launches."""
        launch = self.job.bind(self.working, 1)
        changing = changed(self.device, self.point, self.working, self.originals)
        spent = counters(self.point, changing)

        def once() -> None:
            self._restore(self.working, spent)
            launch(0)

        pageable = any(array.memory == "pageable" for array in self.point.arrays)
        pilot_us = self.batches.pilot_us(once, opaque=self.job.opaque, pageable=pageable, warm=not self.cold)
        # For long work, renewing costs less than finding out.
        if pilot_us > VERY_LONG_SAMPLE_US:
            spent = changing
        elif changing != spent and (fresh_us := self._fresh_us(spent, changing)):
            spent, pilot_us = changing, fresh_us
        self._lay_out(pilot_us, spent)
        return pilot_us

    def _lay_out(self, pilot_us: float, spent: tuple[str, ...]) -> None:
        footprint, l2_bytes = self.point.footprint_bytes, self.device.gpu.l2_bytes
        room, touched = int(MEMORY_SHARE * self.device.free_bytes()), min(self.point.bytes or footprint, footprint)
        most_copies = max(room // max(footprint, 1), 1)
        self.layout = lay_out(pilot_us, self.cold, touched, l2_bytes, most_copies, self.batches.most_launches)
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

        # Since the pilot, only a callable or a growing arena can have freed memory.
        if (self.job.opaque or self._replacements != self.arenas.replacements) and not self.point.timing.sustain:
            self._replacements = self.arenas.replacements
            self.timer.await_quiet()
        self._restore(buffers, buffers)
        prepare = before if layout.evict or stale else None
        return self.batches.take(lambda index: launch(index % distinct), layout.launches, prepare, warmups, samples)

    def _overflowed(self, buffers: Buffers) -> bool:
        def non_finite(buffers: Buffers, name: str) -> int:
            return self.device.find(~self.device.xp.isfinite(self.device.xp.asarray(buffers[name].values())))[0]

        changing = [name for name, role in self.point.roles.items() if role in ("inout", None)]
        floats = [name for name in changing if buffers[name].array.dtype.kind == "f"]
        return any((count := non_finite(buffers, name)) and count > non_finite(self.originals, name) for name in floats)
