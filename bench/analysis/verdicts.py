"""What comparing two runs and judging a history have in common."""

import math
from statistics import NormalDist
from typing import Literal

from bench.errors import BenchError
from bench.model.interval import Interval
from bench.model.records import Result, Run
from bench.model.status import FAILURES

Verdict = Literal["same", "faster", "slower", "unsure", "new", "missing", "broken", "incomparable"]

# A smaller change is never called one, however sure it is.
FLOOR = 0.01
Z_95 = 1.96
# The chance that a run of unchanged code has any point past its threshold.
FALSE_ALARMS = 0.01
# Clocks closer than this are the same clock.
CLOCK_NOISE = 0.02
RED: tuple[Verdict, ...] = ("slower", "broken")
RED_IN_A_NIGHTLY: tuple[Verdict, ...] = (*RED, "missing", "incomparable")


def require_timings(run: Run, name: object) -> Run:
    if not run.timed or (run.passed and not any(result.time_us for result in run.results)):
        raise BenchError(f"{name} holds no timings, so there is nothing to compare. `bench run` on a GPU makes them.")
    return run


def z_for(points: int) -> float:
    """The more points are judged, the further each must move: one of many will always look odd."""
    return NormalDist().inv_cdf(1 - FALSE_ALARMS / max(points, 1))


def noise_of(time_us: float, interval: Interval | None) -> float:
    """The standard deviation of one run's log time, by its own interval. Infinite from a single sample."""
    return (interval.high_us / time_us - 1) / Z_95 / math.sqrt(2) if interval else math.inf


def verdict_of(change: float, deviation: float, z: float, floor: float) -> Verdict:
    """`change` is a log ratio. `same` means that a change of twice the floor would have shown."""
    if abs(change) > max(z * deviation, floor):
        return "slower" if change > 0 else "faster"
    return "same" if not change or abs(change) + Z_95 * deviation <= 2 * floor else "unsure"


def change_columns(change: float, deviation: float) -> dict[str, float]:
    ends = {"change_pct": 0.0} | ({"change_low_pct": -1, "change_high_pct": 1} if math.isfinite(deviation) else {})
    return {name: 100 * math.expm1(change + (side and side * Z_95 * deviation)) for name, side in ends.items()}


def why_incomparable(before: Result, after: Result) -> str | None:
    if before.cache != after.cache:
        return f"the cache state changed from {before.cache} to {after.cache}"
    if not before.same_problem(after):
        return "its shapes, dtypes, fills or launch mode changed"
    if before.method and after.method and before.method != after.method:
        return f"the timing method changed from '{before.method}' to '{after.method}'"
    return None


def untimed_verdict(worked_before: bool, after: Result) -> Verdict:
    return "broken" if worked_before or after.status in FAILURES else "same"


def clock_explains(before: Result, after: Result, change: float, floor: float) -> str | None:
    """The clocks, if they differ by enough to account for the change."""
    if not before.sm_clock_mhz or not after.sm_clock_mhz:
        return None
    slowing = math.log(before.sm_clock_mhz / after.sm_clock_mhz)
    explains = abs(slowing) > CLOCK_NOISE and slowing * change > 0 and abs(change) <= abs(slowing) + floor
    return f"the clock went from {before.sm_clock_mhz:.0f} to {after.sm_clock_mhz:.0f} MHz" if explains else None
