"""The change between two versions of a point that were timed in turns. The timer stops by it, and verdicts use it."""

import math
import statistics
from dataclasses import dataclass
from typing import Literal

from bench.model.interval import host_part_us
from bench.model.records import Measurement

# The least change that counts by default. `same` rules out twice as much.
FLOOR = 0.0025
# Nor does less than this count, which is the floor of a 5 µs point.
LEAST_US = 0.0125
# Nor this share of the host's part of a time, which depends on where each side's objects lie in its memory.
LEAST_HOST_SHARE = 0.1
# The rounds are looked at many times, for each of hundreds of points, so both bars are above the usual 1.96.
Z_CHANGED = 4.5
Z_SAME = 3.3
# Stopping when the verdict is clear favours rounds that happen to agree, so a 95% interval needs more than 1.96 too.
Z_INTERVAL = 2.2
# The share of rounds left out at each end, so that a disturbed one neither moves the change nor hides it.
TRIMMED = 0.2


@dataclass(frozen=True)
class Change:
    """A log ratio, with its standard error and that error's degrees of freedom. No smaller one than `least` counts."""

    log: float
    error: float
    degrees: int
    least: float

    def half_width(self, z: float) -> float:
        return student_t(z, self.degrees) * self.error if self.degrees > 2 else math.inf

    def verdict(self, floor: float) -> Literal["same", "faster", "slower", "unsure"]:
        floor = max(floor, self.least)
        if abs(self.log) > max(self.half_width(Z_CHANGED), floor):
            return "slower" if self.log > 0 else "faster"
        return "same" if abs(self.log) <= min(floor, 2 * floor - self.half_width(Z_SAME)) else "unsure"


def change_between(before: Measurement, after: Measurement, rounds: int) -> Change:
    """The trimmed mean of the rounds' log ratios, with Yuen's standard error."""
    logs = sorted(math.log(b / a) for a, b in zip(_medians(before, rounds), _medians(after, rounds), strict=True))
    cut = int(TRIMMED * rounds)
    kept = logs[cut : rounds - cut]
    winsorised = [kept[0]] * cut + kept + [kept[-1]] * cut
    centre, degrees = statistics.fmean(winsorised), len(kept) - 1
    error = math.sqrt(math.fsum((log - centre) ** 2 for log in winsorised) / len(kept) / max(degrees, 1))
    least_us = max(LEAST_US, LEAST_HOST_SHARE * min(host_part_us(before), host_part_us(after)))
    return Change(statistics.fmean(kept), error, degrees, math.log1p(least_us / statistics.median(before.samples_us)))


def student_t(z: float, degrees: int) -> float:
    """Student's t with the same tail as `z`, in a closed form. From 3 degrees on, it is 3% low at most."""
    return math.sqrt(degrees * math.expm1(z**2 * (degrees - 1.5) / (degrees - 1) ** 2))


def _medians(side: Measurement, rounds: int) -> list[float]:
    count = len(side.samples_us) // rounds
    return [statistics.median(side.samples_us[start : start + count]) for start in range(0, count * rounds, count)]
