"""How a point's work reaches the GPU while it is timed. docs/timing.md describes each method."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from bench.devices.interface import Action, Batch, Device, Timer
from bench.engine.nvtx_ranges import nvtx_range
from bench.engine.timing import schedules
from bench.engine.timing.layout import MAX_LAUNCHES, SAMPLE_US, Layout
from bench.engine.timing.schedules import Schedule, Times

Method = Literal["graph", "gated", "stream", "synchronous"]

# Warm-ups, and samples.
Count = tuple[int, int]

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
PREPARING_US = 30
# Host time to queue one part of a schedule with its event, beside any calls.
PART_US = 10
# The same in a graph, which takes the host longer to launch with events in it than with kernels alone.
GRAPH_PART_US = 3
# Further flushed samples replay the same launches, which is quicker than capturing more.
MAX_FLUSHED = 7
# The resolution of events. A difference of two times is never reported as less.
TICK_US = 0.032


def in_turn(actions: Sequence[Action]) -> Action:
    return lambda: [action() for action in actions]


class Batches:
    """`method` starts as the one asked for, and gives way if the work does not allow it."""

    def __init__(self, device: Device, timer: Timer, method: Method) -> None:
        self._device = device
        self._timer = timer
        self.method: Method = method
        self.host_us = 0.0
        self._opaque = False
        self._renewals_us: dict[int, float] = {}
        self._sample: tuple[Action, float] = (lambda: None, 0)

    @property
    def queued(self) -> bool:
        """Whether all launches wait in the GPU's queue, so that the host is in no interval."""
        return self.method in ("graph", "gated")

    @property
    def most_launches(self) -> int:
        if not self._opaque:
            return MAX_LAUNCHES
        limit = MAX_GATED_LAUNCHES if self.method == "gated" else MAX_LAUNCHES
        return max(min(limit, int(HOST_BUDGET_US / max(self.host_us, 1))), 2)

    def pilot_us(self, once: Action, before: Action, *, opaque: bool, pageable: bool) -> float:
        """The time of one launch between events. Finding it settles the method."""
        self._opaque = opaque
        self._renewals_us.clear()
        self._timer.await_quiet()
        run = partial(self._timer.run, once, before=before, samples=1, gate_us=GATE_US + PREPARING_US)
        pilot = run(warmups=int(opaque))
        if not opaque and pilot.times_us[0] < SAMPLE_US:
            # One disturbed launch would give a short kernel another layout, and so a slightly other time.
            pilot = min(pilot, run(warmups=0), key=lambda batch: batch.times_us)
        self.host_us = pilot.host_us
        if opaque:
            if pageable or self._timer.leaves_stream(in_turn([before, once])):
                self.method = "synchronous"
            pilot = self._pilot_callable(once, before, pilot)
        return pilot.times_us[0]

    def _pilot_callable(self, once: Action, before: Action, on_stream: Batch) -> Batch:
        if self.method == "graph":
            if graph := self._timer.capture(once):
                pilot, limit_us = self._gated(graph, before), GRAPH_PENALTY * max(on_stream.times_us[0], SAMPLE_US)
                if pilot.times_us[0] < limit_us or min(self._gated(graph, before, samples=3).times_us) < limit_us:
                    return pilot
            self.method = "gated"
            pilot = self._gated(once, before, host_us=self.host_us)
            idle_us = min(self._gated(lambda: None, before, samples=3).times_us)
            # Work that takes no time on our stream must be on another.
            if not pilot.late and pilot.times_us[0] > idle_us + self._timer.empty_kernel_us():
                self.host_us = min(self.host_us, pilot.host_us)
                return pilot
            self.method = "synchronous"
        return self._timer.run(self._finishing(once), before=self._finishing(before), warmups=0, samples=1, gate_us=0)

    def single_us(self, once: Action) -> float:
        """One cold launch between events. It is never taken again, since a second would not find what the first did."""
        self._device.synchronize()
        if self.method == "synchronous":
            once, before, gate_us = self._finishing(once), self._finishing(self._timer.evict), 0.0
        else:
            before, gate_us = self._timer.evict, min(GATE_US + 3 * (PREPARING_US + self.host_us), MAX_GATE_US)
        return self._timer.run(once, before=before, warmups=0, samples=1, gate_us=gate_us).times_us[0]

    def take(
        self, launch: Callable[[int], object], layout: Layout, before: Action | None, count: Count, allocation: int
    ) -> Batch:
        """Samples of the layout's launches, each after `before` and the lead. Queued, an empty kernel is first.

        A flushed layout does its own evicting, so `before` only renews.
        """

        def lead() -> None:
            for index in range(layout.lead):
                launch(index)

        def launches() -> None:
            for index in range(layout.lead, layout.total):
                launch(index)
                if self.method == "synchronous":
                    self._device.synchronize()

        work = in_turn([self._timer.empty, launches]) if self.queued else launches
        if layout.groups > 1 and layout.fits_l2:
            assert before
            return self._take_difference(launches, layout, before, count, allocation)
        if layout.scheduled:
            return self._take_scheduled(work, layout, before, count)
        parts, host_us = self._captured([lead, work] if layout.lead else [work], self.host_us * layout.total)
        self._sample = in_turn(parts), host_us
        prepare, calls = in_turn([before, *parts[:-1]]) if before else None, sum(count) * layout.total
        if not self.queued:
            self._device.synchronize()
            return self._run(work, prepare and self._finishing(prepare), *count, 0, calls)
        # An eviction keeps the GPU busy for longer than the host takes to queue what follows.
        return self._gated(parts[-1], prepare, *count, host_us + (0 if layout.cold else PREPARING_US), calls)

    def _captured(self, parts: list[Action], host_us: float) -> tuple[list[Action], float]:
        """As graphs, if the method allows; and the host's time to queue them, which is `host_us` if not."""
        if self.method == "graph":
            if all(graphs := [self._timer.capture(part) for part in parts]):
                return list(filter(None, graphs)), 0
            self.method = "gated"
        return parts, host_us

    def _take_difference(self, launches: Action, layout: Layout, renew: Action, count: Count, allocation: int) -> Batch:
        """The groups with their renewals, less the renewals alone. Events between them would add their own noise."""

        def timed(parts: list[Action], calls: int) -> Batch:
            host_us = (PREPARING_US + self.host_us * calls) * layout.groups
            (work,), host_us = self._captured([in_turn(parts * layout.groups)], host_us)
            self._sample = work, host_us
            return self._gated(work, None, *count, host_us + PREPARING_US, sum(count) * calls * layout.groups)

        if allocation not in self._renewals_us:
            self._renewals_us[allocation] = statistics.median(timed([renew], 0).times_us)
        batch, renewals_us = timed([renew, launches], layout.launches), self._renewals_us[allocation]
        return replace(batch, times_us=[(time_us - renewals_us) / layout.groups for time_us in batch.times_us])

    def _take_scheduled(self, work: Action, layout: Layout, renew: Action | None, count: Count) -> Batch:
        timer, (warmups, samples) = self._timer, count
        if layout.flushed:
            each = min(samples, MAX_FLUSHED, self.most_launches // 2)
            schedule, calls = schedules.flushing(renew, timer.evict, work, timer.empty, each), 2 * each
        else:
            assert renew
            each, schedule, calls = 1, schedules.renewing(renew, work, timer.empty, layout.groups), layout.groups + 1
        batch, times = self._run_whole(schedule, calls * layout.launches, warmups, math.ceil(samples / each))
        found_us = schedules.read_flushing(times) if layout.flushed else schedules.read_renewing(times, layout.groups)
        return replace(batch, times_us=found_us[:samples])

    def shares_data(self, launch: Callable[[int], object], prepare: Action) -> bool:
        """Whether launches on two copies of the arrays still find something of each other's in L2."""
        first, second = (in_turn([self._timer.empty, partial(launch, copy)]) for copy in (0, 1))
        schedule = schedules.sharing(prepare, first, second)
        return schedules.shares_data(self._run_whole(schedule, 2 * schedules.SHARING_TRIES, 0, 1)[1])

    def _run_whole(self, schedule: Schedule, calls: int, warmups: int, replays: int) -> tuple[Batch, Times]:
        def marked() -> None:
            for index, (_, action) in enumerate(schedule):
                self._timer.mark(index)
                action()
            self._timer.mark(len(schedule))

        (work,), host_us = self._captured([marked], self.host_us * calls + PART_US * len(schedule))
        self._sample = work, (host_us := host_us or GRAPH_PART_US * len(schedule))
        times, late = defaultdict(list), False
        for before in [warmups] + [0] * (replays - 1):
            batch = self._gated(work, None, before, 1, host_us, (before + 1) * calls)
            late |= batch.late
            for (name, _), time_us in zip(schedule, self._timer.marked_us(len(schedule)), strict=True):
                times[name].append(time_us)
        return replace(batch, late=late), times

    def share_renewals(self, other: "Batches") -> None:
        self._renewals_us = other._renewals_us

    def forget_sample(self) -> None:
        self._sample = lambda: None, 0

    def net_us(self, times_us: Sequence[float], layout: Layout) -> list[float]:
        """Samples without their empty kernel, and so without what the events cost. A scheduled one has lost that."""
        if not self.queued:
            return list(times_us)
        empty_us = 0 if layout.scheduled else self._timer.empty_sample_us(in_graph=self.method == "graph")
        return [max(time_us - empty_us, TICK_US) for time_us in times_us]

    def replay(self, before: Action, after: Action) -> None:
        """The last sample's work once more. `before` waits behind the gate too, and `after` follows with no pause."""
        sample, host_us = self._sample
        work = in_turn([sample, after])
        if self.method == "synchronous":
            self._finishing(before)()
            work()
        else:
            self._gated(work, before, host_us=host_us + 8 * PREPARING_US)
        self._device.synchronize()

    def _gated(
        self,
        work: Action,
        before: Action | None,
        warmups: int = 0,
        samples: int = 1,
        host_us: float = 0,
        launches: int = 0,
    ) -> Batch:
        """Hold the GPU back until the host is sure to stay ahead of it, with a longer gate if the host was late."""
        gate_us = GATE_US + 1.5 * ((PREPARING_US if before else 0) + host_us * (warmups + samples))
        for attempt in range(GATE_TRIES):
            batch = self._run(work, before, warmups, samples, min(gate_us * 4**attempt, MAX_GATE_US), launches)
            if not batch.late:
                break
        return batch

    def _run(
        self, work: Action, before: Action | None, warmups: int, samples: int, gate_us: float, launches: int
    ) -> Batch:
        with nvtx_range("launches", payload=launches):
            return self._timer.run(work, before=before, warmups=warmups, samples=samples, gate_us=gate_us)

    def _finishing(self, work: Action) -> Action:
        return in_turn([work, self._device.synchronize])
