"""Judging each night of one suite on one GPU model against the nights before it."""

import math
import statistics
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from bench.analysis import verdicts
from bench.analysis.changepoints import change_points
from bench.analysis.comparison import identity
from bench.analysis.table import Analysis
from bench.model.interval import Interval
from bench.model.point import point_id
from bench.model.records import Result, Run, Segment

COLUMNS = (
    *("verdict", "base_us", "time_us", "change_pct", "change_low_pct", "change_high_pct", "noise_pct", "nights"),
    *("reason", "commits", "also_changed", "change_points", "point"),
)
LEVEL_NIGHTS = 5
NOISE_NIGHTS = 30
# How many nights' worth of trust a point's own interval gets.
PRIOR_NIGHTS = 4


@dataclass(frozen=True)
class Night:
    """One point on one night."""

    result: Result
    segment: Segment


@dataclass
class Expected:
    """The time that a point is expected to keep. Red nights never enter it, so a regression stays red.

    The level is the best that it has held for several nights, so a slow creep adds up until it shows.
    """

    good: Night
    level: float = 0
    nights: int = 0
    logs: deque[float] = field(default_factory=lambda: deque(maxlen=LEVEL_NIGHTS))
    steps: deque[float] = field(default_factory=lambda: deque(maxlen=NOISE_NIGHTS - 1))
    first_red: Night | None = None

    def admit(self, night: Night, time_us: float) -> None:
        self.good, self.first_red, self.nights = night, None, self.nights + 1
        log = math.log(time_us)
        if self.logs:
            self.steps.append((log - self.logs[-1]) ** 2 / 2)
        self.logs.append(log)
        recent = statistics.median(self.logs)
        self.level = recent if self.nights <= LEVEL_NIGHTS else min(self.level, recent)

    def noise(self, prior: float) -> float:
        """From the steps between nights, without the largest tenth: those may be real."""
        steps = sorted(self.steps)
        steps = steps[: len(steps) - len(steps) // 10]
        if math.isinf(prior):
            return math.sqrt(statistics.fmean(steps)) if len(steps) >= PRIOR_NIGHTS else prior
        return math.sqrt((PRIOR_NIGHTS * prior**2 + sum(steps)) / (PRIOR_NIGHTS + len(steps)))


class History:
    """Feed it nights in order. `rows` judges the latest; `series` holds each point's (night, time)."""

    def __init__(self, floor: float = verdicts.FLOOR) -> None:
        self.floor = floor
        self.started: list[str] = []
        self.series: dict[str, list[tuple[int, float]]] = {}
        self.judged: dict[str, tuple[Result, dict[str, Any]]] = {}
        self.latest: Run | None = None
        self._expected: dict[str, Expected] = {}
        self._steps: dict[str, list[int]] = {}

    def judge(self, run: Run) -> dict[str, tuple[Result, dict[str, Any]]]:
        """A night's verdicts by key, without taking it in."""
        z = verdicts.z_for(len(run.results))
        points = zip(run.results, Analysis(run).intervals, strict=True)
        judged = {r.key: (r, self._verdict(Night(r, run.segment_of(r)), interval, z)) for r, interval in points}
        absent = {"verdict": "missing", "reason": "the suite no longer has this point"}
        return judged | {key: (held.good.result, absent) for key, held in self._expected.items() if key not in judged}

    def add(self, run: Run, accepted: Collection[str] = ()) -> None:
        """`accepted` holds the keys whose expected time starts afresh from this night."""
        self.judged, self.latest = self.judge(run), run
        self._steps.clear()
        present = {r.key for r in run.results}
        for key, (result, row) in self.judged.items():
            if key in accepted and key in self._expected:
                del self._expected[key]
                self.judged[key] = result, row | {"verdict": "new", "reason": f"accepted, having been {row['verdict']}"}
            if key not in present or run.segment_of(result).profiler:
                continue
            night, expected = Night(result, run.segment_of(result)), self._expected.get(key)
            if result.time_us:
                self.series.setdefault(key, []).append((len(self.started), result.time_us))
            if expected and row["verdict"] in verdicts.RED_IN_A_NIGHTLY:
                expected.first_red = expected.first_red or night
            elif result.time_us:
                self._expected.setdefault(key, expected or Expected(night)).admit(night, result.time_us)
        self.started.append(run.header.started)

    def _verdict(self, tonight: Night, interval: Interval | None, z: float) -> dict[str, Any]:
        result, expected = tonight.result, self._expected.get(tonight.result.key)
        row: dict[str, Any] = {"time_us": result.time_us}
        if tonight.segment.profiler:
            return row | {"verdict": "incomparable", "reason": f"the run was made under {tonight.segment.profiler}"}
        if not result.time_us:
            row |= {
                "verdict": verdicts.untimed_verdict(bool(expected), result),
                "reason": f"{result.status}: {result.reason}",
            }
        elif not expected:
            row["verdict"] = "new"
        elif reason := verdicts.why_incomparable(expected.good.result, result):
            row |= {"verdict": "incomparable", "reason": reason}
        else:
            change = math.log(result.time_us) - expected.level
            noise = expected.noise(verdicts.noise_of(result.time_us, interval))
            deviation = noise * math.sqrt(1 + 1 / min(expected.nights, LEVEL_NIGHTS))
            row |= verdicts.change_columns(change, deviation)
            row["verdict"] = verdicts.verdict_of(change, deviation, z, self.floor)
            row["noise_pct"] = 100 * noise if math.isfinite(noise) else None
        if expected:
            row |= {"base_us": math.exp(expected.level), "nights": expected.nights}
            if row["verdict"] in (*verdicts.RED_IN_A_NIGHTLY, "faster"):
                row |= _between(expected.good, expected.first_red or tonight)
        return row

    def steps(self, key: str) -> list[int]:
        """Positions in the key's series at which a new level starts."""
        if key not in self._steps:
            self._steps[key] = change_points([time_us for _, time_us in self.series.get(key, ())], self.floor)
        return self._steps[key]

    @property
    def red(self) -> list[str]:
        return [key for key, (_, row) in self.judged.items() if row["verdict"] in verdicts.RED_IN_A_NIGHTLY]

    def rows(self) -> list[dict[str, Any]]:
        assert self.latest
        analysis, rows = Analysis(self.latest), []
        for key, (result, row) in self.judged.items():
            dates = " ".join(self.started[self.series[key][step][0]][:10] for step in self.steps(key))
            rows.append(
                identity(analysis, result, COLUMNS) | row | {"change_points": dates or None, "point": point_id(key)}
            )
        return rows


def _between(good: Night, bad: Night) -> dict[str, str | None]:
    old, new = good.segment, bad.segment
    changed = [
        f"{name} {old.versions.get(name)} to {new.versions.get(name)}"
        for name in old.versions | new.versions
        if old.versions.get(name) != new.versions.get(name)
    ]
    if not good.result.same_code(bad.result):
        changed.append("source")
    if old.card_id != new.card_id:
        changed.append("another card")
    before, after = good.result.sm_clock_mhz, bad.result.sm_clock_mhz
    if before and after and abs(after / before - 1) > verdicts.CLOCK_NOISE:
        changed.append(f"clock {before:.0f} to {after:.0f} MHz")
    if new.other_processes:
        changed.append("other processes on the GPU")
    commits = f"{old.git_commit[:12]}..{new.git_commit[:12]}" if old.git_commit and new.git_commit else None
    return {"commits": commits, "also_changed": ", ".join(changed) or None}
