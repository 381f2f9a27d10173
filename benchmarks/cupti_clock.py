"""The reference clock: CUPTI's own durations of kernels launched on a plain stream, with no graph and no events.

Each kind of tracing adds to some durations: the concurrent one to kernels with many blocks, and the serial one to
those with few. Neither takes any away, so the lower of the two counts. A cold point rotates through three times L2.
"""

import math
import statistics
from collections.abc import Callable
from pathlib import Path

import cupy
from cupti_trace import traced
from plain_launch import launcher, load, random_arrays

from bench.engine.job import rotating
from bench.model.point import Point
from bench.model.records import Gpu
from bench.model.work import Call, Variant

ALLOCATIONS = 5
# Fewer launches than the driver's queue holds, so that all can wait behind the spin kernel.
MOST_LAUNCHES = 500
BATCH_US = 10_000
HOST_NS_PER_LAUNCH = 50_000


def kernels_of(point: Point) -> int:
    return 1 if isinstance(point.work, Call) else len(point.work)


class CuptiClock:
    def __init__(self, gpu: Gpu) -> None:
        self.gpu = gpu
        self.spin, _ = load(Variant(Path(__file__).parents[1] / "kernels/launch_probe/spin.cu", "spin"))

    def duration_us(self, point: Point, roughly_us: float) -> float:
        """Of a point with several kernels, their sum."""
        cold, kernels = point.timing.cache == "cold" and point.arrays, kernels_of(point)
        copies = math.ceil(3 * self.gpu.l2_bytes / point.footprint_bytes) if cold else 1
        timed = max(min(MOST_LAUNCHES // (2 * kernels), int(BATCH_US / roughly_us)), 3)
        # All are kept, so that each lies on other pages.
        held = [rotating([launcher(point, each) for each in random_arrays(point, copies)]) for _ in range(ALLOCATIONS)]

        def median_us(launch: Callable[[int], object], serial: bool) -> float:
            def batch() -> None:
                self.spin((1,), (1,), (cupy.int32(2 * timed * kernels * HOST_NS_PER_LAUNCH),))
                for index in range(2 * timed):
                    launch(index % copies)

            # A whole turn through the copies comes first, untimed.
            for index in range(copies):
                launch(index)
            cupy.cuda.Device().synchronize()
            times = [each.time_us for each in traced(batch, serial)[-timed * kernels :]]
            return statistics.median(sum(times[first : first + kernels]) for first in range(0, len(times), kernels))

        return min(statistics.median(median_us(each.launch, serial) for each in held) for serial in (False, True))
