"""The interval in which a rerun's time will fall. Tables, verdicts and `bench.time` all use this one."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

from bench.model.records import Measurement

# What a point's time depends on most: the SMs' clock, the bandwidth of L2, or that of DRAM or the host link.
Limit = Literal["clock", "l2", "memory"]

# Student's t at 97.5% for 1 to 12 degrees of freedom. Beyond that the last value errs on the wide side.
STUDENT_T = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179)

# What differs between processes and cannot be seen from inside one, as 95% half-widths.
PROCESS_SHARE = 0.006
PROCESS_US = 0.05
# One process's allocations tend to err in the same direction, so more of them narrow the interval only this far.
LEAST_DEVIATIONS = 2
# A card's clock moves in steps of 15 MHz.
CLOCK_STEP = 0.0076
# A point that is limited by L2's bandwidth settles at one of two speeds, this far apart, for a whole process.
L2_STEP = 0.03
# The host's part of a time differs by this much with its load: launches on a stream have read 52% higher in a rerun.
HOST_SHARE = 0.5
# A call that waits for the GPU has that wait in its host time. This much of it at most is taken for the host's own.
WAITING_HOST_US = 50


class Interval(NamedTuple):
    low_us: float
    high_us: float


def rerun_interval(measurement: Measurement, rated_mhz: float, limit: Limit = "clock") -> Interval | None:
    """A 95% prediction interval for the same point in another process. None with fewer than two samples."""
    time_us, spread = measurement.time_us, _spread(measurement.samples_us, measurement.sample_allocations)
    if not time_us or not spread:
        return None
    sampling = max(_half_width(*spread), LEAST_DEVIATIONS * spread[0])
    step = {"clock": _clock_step(measurement.sm_clock_mhz, rated_mhz), "l2": L2_STEP, "memory": 0}[limit]
    half = math.hypot(
        sampling, PROCESS_SHARE * time_us, PROCESS_US, step * time_us, HOST_SHARE * host_part_us(measurement)
    )
    return Interval(max(time_us - half, 0.0), time_us + half)


def host_part_us(measurement: Measurement) -> float:
    """How much of a time the host decides. Most methods keep it out."""
    time_us, host_us = measurement.time_us or 0, measurement.host_us or 0
    if measurement.method == "synchronous":
        return min(time_us, WAITING_HOST_US)
    # A host that launches in under half the time stays ahead of the GPU, even when it is loaded.
    return time_us if measurement.host_delayed or (measurement.method == "stream" and 2 * host_us > time_us) else 0


def sampling_half_width(samples_us: Sequence[float], allocations: Sequence[int]) -> float | None:
    """The part of the interval that more allocations would shrink."""
    return _half_width(*spread) if (spread := _spread(samples_us, allocations)) else None


def _spread(samples_us: Sequence[float], allocations: Sequence[int]) -> tuple[float, int] | None:
    """The standard deviation between allocations, and their number. Samples from one allocation agree too well."""
    groups: dict[int, list[float]] = defaultdict(list)
    for sample, allocation in zip(samples_us, allocations, strict=True):
        groups[allocation].append(sample)
    values = [statistics.median(group) for group in groups.values()] if len(groups) > 1 else samples_us
    if len(values) < 2:
        return None
    mean = math.fsum(values) / len(values)
    return math.sqrt(math.fsum((value - mean) ** 2 for value in values) / (len(values) - 1)), len(values)


def _half_width(deviation: float, count: int) -> float:
    # A median's variance is pi/2 times a mean's, and the rerun has as much again.
    return STUDENT_T[min(count - 1, len(STUDENT_T)) - 1] * deviation * math.sqrt(math.pi / count)


def _clock_step(clock_mhz: float | None, rated_mhz: float) -> float:
    """A card that is off its rated clock may well be a step away from here in the next run."""
    return CLOCK_STEP if clock_mhz and abs(clock_mhz / rated_mhz - 1) > CLOCK_STEP / 2 else 0
