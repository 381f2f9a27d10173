"""Timing two versions of a point in turns, on the same arrays, until it is clear how they compare."""

import random
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from bench.devices.interface import Batch
from bench.engine.nvtx_ranges import nvtx_range
from bench.engine.timing.energy import Energy, energy_of, with_energy
from bench.engine.timing.sampler import MAX_ALLOCATIONS, Samples, samples_for, warmups_for
from bench.engine.timing.stopwatch import Stopwatch
from bench.model.records import Measurement
from bench.model.turns import change_between

# A round is one of these on one allocation. Each cancels a steady drift, and the two cancel each other's order.
ORDERS = ((0, 1, 1, 0), (1, 0, 0, 1))
MIN_ROUNDS = 6
MAX_ROUNDS = 400
# A verdict that is still unclear after this many rounds and this long stays so.
PATIENT_ROUNDS = 12
PATIENCE_S = 4.0
# Within this factor of each other, the sides get one layout, so that its errors cancel.
ALIKE = 4
# A pilot may be disturbed. Sides that seem unlike get this many in all.
PILOTS = 3


class Turns:
    """The two stopwatches are the new version's and the base's. A side's launches are made within its `acting`."""

    def __init__(self, watches: Sequence[Stopwatch], acting: Callable[[int], AbstractContextManager[object]]) -> None:
        self._watches = watches
        self._acting = acting
        self._sample_us = 0.0

    def sample(self, floor: float) -> tuple[list[Measurement], int]:
        """Each side's measurement, and the number of rounds."""
        self._sample_us = self._start()
        samples, rounds, deadline = (Samples(), Samples()), 0, time.monotonic() + PATIENCE_S
        chance = random.Random(0)
        with nvtx_range("measure"):
            while True:
                # Where the driver puts a graph changes its time, and repeats. A fixed order could fall in step.
                for order in chance.sample(ORDERS, len(ORDERS)):
                    for side in order:
                        samples[side].add(*self._take(side, rounds % MAX_ALLOCATIONS))
                    rounds += 1
                if rounds < MIN_ROUNDS:
                    continue
                new, base = (self._measurement(side, samples[side]) for side in (0, 1))
                spent = rounds >= MAX_ROUNDS or (rounds >= PATIENT_ROUNDS and time.monotonic() > deadline)
                if spent or change_between(base, new, rounds).verdict(floor) != "unsure":
                    return [new, base], rounds

    def with_energies(self, measurements: Sequence[Measurement]) -> list[Measurement]:
        """Measured in turns too, since a card draws more as it warms."""
        energies: tuple[list[Energy], ...] = [], []
        for side in ORDERS[0]:
            with self._acting(side):
                energies[side].append(energy_of(self._watches[side]))
        return list(map(with_energy, measurements, energies))

    def sample_once_more(self, side: int) -> None:
        """So that the side's stopwatch holds a sample that can be replayed."""
        self._take(side, 0)

    def _take(self, side: int, allocation: int) -> tuple[int, Batch]:
        """What the other side's callable returned is freed first, so that this one's outputs land in the same place."""
        watch = self._watches[side]
        self._watches[1 - side].close()
        warmups = warmups_for(watch.point.timing, self._sample_us, watch.needs_warm_up)
        with self._acting(side):
            return watch.take(allocation, warmups, samples_for(self._sample_us))

    def _start(self) -> float:
        """The expected time of the longer sample."""
        for _ in range(PILOTS):
            for side, watch in enumerate(self._watches):
                with self._acting(side):
                    watch.start()
            leader, follower = sorted(
                self._watches, key=lambda watch: (not watch.layout.flushed, watch.layout.launches)
            )
            if max(leader.kernel_us, follower.kernel_us) < ALIKE * min(leader.kernel_us, follower.kernel_us):
                follower.follow(leader)
                break
        return max(watch.sample_us for watch in self._watches)

    def _measurement(self, side: int, samples: Samples) -> Measurement:
        with self._acting(side):
            return self._watches[side].measurement(samples)
